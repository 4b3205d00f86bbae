// A layer's numbers for each output channel, and their translation into a Finish.
#pragma once

#include "kernels/elementwise.h"
#include "kernels/finish.h"
#include "kernels/panels.h"

// One value for every column, or one for each. `values` is NULL if there is none.
typedef struct PerColumn {
  const float *values;
  bool varies;
} PerColumn;

// y = activation(prelu(clamp(sum * scale + bias + residual))), then perhaps quantized.
typedef struct Epilogue {
  PerColumn scale, bias, slope;
  float low, high;
  ElementKernel *activation; // May be NULL.
  ElementwiseParams activation_params;

  Type output_type;
  float output_scale;
  int32_t output_zero_point;
  bool ties_to_even; // Otherwise ties may go either way.
} Epilogue;

// The four arrays that columns_prepare() may fill, each of `columns` rounded up to a panel.
enum { COLUMN_ARRAYS = 4 };

// What integer sums mean.
typedef struct IntegerSums {
  const Panels *weights;
  float input_scale;
  int32_t input_zero_point;
  bool varies_by_row; // The input's real scale and zero point come with each row.
} IntegerSums;

// Fills in `finish` for `count` columns from `first`, the start of a panel. `integers` is NULL for
// float sums.
void columns_prepare(Finish *finish, const Epilogue *epilogue, size_t first, size_t count,
                     const IntegerSums *integers, float *scratch);

// After columns_prepare(), with the same scratch: float sums are first multiplied by `scales`.
void columns_add_scales(Finish *finish, const float *scales, size_t count, float *scratch);

// Applies the activation, if any, to a block of float32 output.
void epilogue_activate(const Epilogue *epilogue, char *output, size_t stride, size_t rows,
                       size_t columns);
