// Convolutions and matrix products. Weights need not be constants, but are packed at load if they
// are, also from behind a dequantize or a cast from half precision.
#pragma once

#include "graph/op.h"
#include "ops/window.h"

// The order of a filter's axes: O outputs, I inputs (of one group), and S the spatial ones.
typedef enum FilterLayout {
  FILTER_OIS,
  FILTER_OSI,
  FILTER_ISO, // I is 1: a depthwise filter, with one group for each input channel.
  FILTER_IOS, // Transposed convolution: I counts every group's inputs, and O one group's outputs.
} FilterLayout;

// The window's sizes are taken from the filter, and the number of groups from the channels.
typedef struct ConvParams {
  Window window;
  FilterLayout layout;
} ConvParams;

// (x, filter, bias?), channels-last with 1 to 3 spatial axes.
extern const Op op_conv;

// (x, filter, x_zero_point?, filter_zero_point?) -> int32, exactly, from 8-bit integers.
extern const Op op_conv_integer;

// (x, filter, bias?, output_size?). `output_size` ends with the spatial dimensions, or if it has
// the input's rank is a whole channels-last shape. With it or with SAME padding the pads are worked
// out, and an odd cell is cropped from the end for PADDING_SAME_UPPER and from the start otherwise;
// with `crops_only_end`, all is cropped from the end.
typedef struct ConvTransposeParams {
  Window window;
  FilterLayout layout; // FILTER_IOS, or FILTER_OSI with one group.
  int32_t groups;
  int32_t output_padding[MAX_SPATIAL_RANK];
  bool crops_only_end;
} ConvTransposeParams;
extern const Op op_conv_transpose;

// (a, b), as numpy.matmul, for any numeric type. A transpose swaps the last two axes first.
typedef struct MatMulParams {
  bool transpose_a, transpose_b;
} MatMulParams;
extern const Op op_matmul;

Tensor *emit_matmul(Graph *graph, Tensor *a, Tensor *b, bool transpose_b);

// (a, b, a_zero_point?, b_zero_point?) -> int32, exactly, from 8-bit integers.
extern const Op op_matmul_integer;
