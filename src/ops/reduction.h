// Operators that combine the elements along axes.
#pragma once

#include "graph/op.h"

typedef enum Reduction {
  REDUCE_SUM,
  REDUCE_MEAN,
  REDUCE_PRODUCT,
  REDUCE_MINIMUM, // For bool: all.
  REDUCE_MAXIMUM, // For bool: any.
} Reduction;

// (x, axes?). Axes may repeat. In a concrete graph it is (x), with the axes in `mask`.
typedef struct ReduceParams {
  Reduction reduction;
  bool keep_dims;
  bool empty_means_all; // Otherwise no axes reduce nothing.
  uint32_t mask;        // Bit i for axis i, added to `axes`. Bits past the rank are ignored.
} ReduceParams;
extern const Op op_reduce;

// Over one axis, which is kept.
Tensor *emit_reduce(Graph *graph, Reduction reduction, Tensor *x, int axis);

// (x, axis?) -> int64. The input overrides the parameter.
typedef struct ArgExtremeParams {
  int32_t axis;
  bool smallest, keep_dims, last_of_ties;
} ArgExtremeParams;
extern const Op op_arg_extreme;

// (x, k) -> (values, int64 indices), sorted, with ties in their first order.
typedef struct TopKParams {
  int32_t axis;
  bool smallest;
} TopKParams;
extern const Op op_top_k;

// (x, axis)
typedef struct CumulativeParams {
  Reduction reduction; // A sum or a product.
  bool exclusive, reverse;
} CumulativeParams;
extern const Op op_cumulative;

// (x)
typedef struct SoftmaxParams {
  int32_t axis;
  bool logarithm;
} SoftmaxParams;
extern const Op op_softmax;

// (x, scale?, bias?) -> (x - mean) / sqrt(variance + epsilon) * scale + bias. The scale and bias
// broadcast against x. Layer, RMS, instance and group normalization are all this.
typedef struct NormalizeParams {
  int32_t first_axis, last_axis; // Statistics are taken over these and all between.
  float epsilon;
  bool keeps_mean;        // RMS normalization: the mean counts as zero.
  int32_t shared_columns; // From a pass: this many neighbours after the last axis pool their
                          // statistics.
} NormalizeParams;
extern const Op op_normalize;

// (x), across the last axis: x / (bias + alpha * sum of squares in the window) ^ beta.
typedef struct LocalResponseParams {
  int32_t before, after; // The window's reach.
  float bias, alpha, beta;
} LocalResponseParams;
extern const Op op_local_response;
