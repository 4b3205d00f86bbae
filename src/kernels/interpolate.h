// Weighted sums of float32 pixels, for resizing and sampling.
#pragma once

#include <stddef.h>
#include <stdint.h>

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
