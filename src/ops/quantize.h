// Between real numbers and integers. Importers spell every quantized operator as dequantize, the
// float operator, quantize; passes then collapse the groups that have integer kernels.
#pragma once

#include "graph/op.h"

// A scale with one element serves the whole tensor, and a vector runs along `axis`. With a
// block_size it has the tensor's rank, and one element for each block along `axis`. The zero point
// is shaped like the scale, or has one element.
typedef struct QuantizeParams {
  int32_t axis;
  int32_t block_size;
  bool ties_away; // Otherwise to even.
} QuantizeParams;

// (x, scale, zero_point): gives the zero point's type.
extern const Op op_quantize;

// (q, scale, zero_point?): gives float32. `q` and the zero point may be 4-bit constants.
extern const Op op_dequantize;

typedef struct UniformQuantization {
  float scale;
  int32_t zero_point;
} UniformQuantization;

// Whether a concrete quantize or dequantize node has 8-bit or 16-bit integers, and one constant
// scale and zero point for the whole tensor.
bool is_uniformly_quantized(const Node *node, UniformQuantization *quantization);

typedef enum DynamicRange {
  RANGE_TENSOR_UINT8,    // One scalar scale and zero point.
  RANGE_ROWS_SYMMETRIC,  // int8, with a scale and zero point for each index of axis 0.
  RANGE_ROWS_ASYMMETRIC, // Likewise.
} DynamicRange;

// (x) -> (q, scale, zero_point)
typedef struct DynamicQuantizeParams {
  DynamicRange range;
} DynamicQuantizeParams;
extern const Op op_dynamic_quantize;
