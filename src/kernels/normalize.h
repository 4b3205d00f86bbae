// Statistics and normalization of float32 matrices. Deviations are squared only after the mean has
// been taken away, so a large mean costs no accuracy. With `keeps_mean`, the mean counts as zero.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// (x - mean) / sqrt(variance + epsilon) * scale + bias for each row. `scale` and `bias` are rows or
// NULL, and `output` may be `input`.
void normalize_rows(size_t rows, size_t length, float *output, const float *input,
                    const float *scale, const float *bias, float epsilon, bool keeps_mean);

// Each column's mean, and the sum of its squared deviations from that.
void column_moments(size_t rows, size_t columns, size_t stride, float *means, float *squares,
                    const float *input, bool keeps_mean);

// Joins the moments of adjacent columns of `length` elements, taken in segments of `segment_length`
// and stored `stride` apart. Gives each column the mean of them all, and 1 / sqrt(variance +
// epsilon).
void join_moments(size_t columns, size_t length, size_t segment_length, size_t stride,
                  const float *means, const float *squares, float epsilon, float *mean,
                  float *reciprocal_deviation);

typedef struct ResponseWindow {
  size_t before, after;
  float bias, alpha, beta;
} ResponseWindow;

// x / (bias + alpha * sum of squares in the window) ^ beta, along one row. `scratch` has room for
// before + length + after floats.
void local_response(size_t length, float *output, const float *input, const ResponseWindow *window,
                    float *scratch);
