// Reductions of a matrix to one value for each row or column. `stride` is in elements.
#pragma once

#include "kernels/elementwise.h"

// `function` is FN_ADD, FN_MULTIPLY, FN_MINIMUM or FN_MAXIMUM.
static inline float reduction_identity(Function function) {
  if (function == FN_ADD || function == FN_MULTIPLY) return function == FN_MULTIPLY;
  return function == FN_MINIMUM ? __builtin_inff() : -__builtin_inff();
}

// Each result is divided by `divisor`.
void reduce_rows(Function function, size_t rows, size_t length, float *output, const float *input,
                 float divisor);
void reduce_columns(Function function, size_t rows, size_t columns, size_t stride, float *output,
                    const float *input, float divisor);

// More rows than this would overflow sum_byte_columns().
enum { MAX_BYTE_ROWS = 256 };

void sum_byte_columns(Type type, size_t rows, size_t columns, size_t stride, float *output,
                      const uint8_t *input);

// Each of `count` elements after the first at `output` becomes the one before it plus an element of
// the input. Elements are float32, float64, int32 or 64-bit integers, and lie `step` bytes apart.
void accumulate_line(Type type, size_t count, ptrdiff_t step, char *output, const char *input);
