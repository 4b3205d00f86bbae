// Softmax, or its logarithm, of each row or column of a float32 matrix. `output` may be `input`.
#pragma once

#include <stdbool.h>
#include <stddef.h>

void softmax_rows(size_t rows, size_t length, float *output, const float *input, bool logarithm);

// Leaves a row undivided, with 1 as its greatest element, and returns its sum.
float softmax_numerators(size_t length, float *row);

// `stride` is in elements, for both matrices.
void softmax_columns(size_t rows, size_t columns, size_t stride, float *output, const float *input,
                     bool logarithm);
