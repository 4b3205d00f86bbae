// Weighted sums of float32 pixels, for resizing and sampling.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

static inline float linear_weight(float distance) {
  float x = fabsf(distance);
  return x >= 1 ? 0 : 1 - x;
}

// Keys' filter, with the parameter `a`.
static inline float cubic_weight(float a, float distance) {
  float x = fabsf(distance);
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x >= 2 ? 0 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

// Output i is the sum over t < count of input positions[t * pitch + i] * weights[t * pitch + i].
// `pitch` is the number of outputs rounded up to whole vectors, and the spare positions are 0.
typedef struct Taps {
  size_t outputs, count, pitch;
  int32_t *positions;
  float *weights;
} Taps;

// Along a row whose pixels are `input_stride` floats apart. The output is dense, and up to three
// floats past it are overwritten.
void interpolate_row(const Taps *taps, size_t channels, float *output, const float *input,
                     size_t input_stride);

// The sum of `count` dense rows, each with one weight. Writes exactly `channels` floats of each
// pixel, `output_stride` floats apart.
typedef struct Blend {
  size_t count;
  const float **rows;
  float *weights;
} Blend;
void blend_rows(const Blend *blend, size_t pixels, size_t channels, float *output,
                size_t output_stride);
