// Operators that read or write at positions given by data. Indices have any integer type, count
// from the end if negative, and fail the run if out of range.
#pragma once

#include "ops/movement.h"

typedef struct GatherParams {
  int32_t axis; // Not for op_gather_nd.
  int32_t batch_dims;
} GatherParams;

// (data, indices)
extern const Op op_gather, op_gather_elements, op_gather_nd;

Tensor *emit_gather(Graph *graph, Tensor *data, Tensor *indices, int axis);

typedef enum ScatterMode {
  SCATTER_REPLACE,
  SCATTER_ADD,
  SCATTER_MULTIPLY,
  SCATTER_MINIMUM,
  SCATTER_MAXIMUM
} ScatterMode;

typedef struct ScatterParams {
  int32_t axis; // Not for op_scatter_nd.
  ScatterMode mode;
} ScatterParams;

// (data, indices, updates)
extern const Op op_scatter_elements, op_scatter_nd;

// (indices, depth, off_value, on_value). An index out of range gives a row of off_value.
typedef struct OneHotParams {
  int32_t axis;
  bool negative_wraps;
} OneHotParams;
extern const Op op_one_hot;

// (x, lengths)
typedef struct ReverseSequenceParams {
  int32_t batch_axis, time_axis;
} ReverseSequenceParams;
extern const Op op_reverse_sequence;

// The sizes of these results depend on data, so they are for source graphs only.

// The int64 positions [rank, count] of the elements that are not zero.
Tensor *emit_non_zero(Graph *graph, Tensor *x);

// The distinct slices along `axis`, then as int64: where each first occurs, which of them each of
// the input's slices is, and how often each occurs. Unsorted, they are in order of occurrence.
void emit_unique(Graph *graph, Tensor *x, int axis, bool sorted, Tensor *results[4]);
