// Sampling of dense, channels-last float32 images at positions that come from data.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_SAMPLED_AXES = 3 };

typedef struct GridSampler {
  size_t rank, channels;
  int32_t dims[MAX_SAMPLED_AXES]; // Innermost first, as in the grid. None is 0.
  int32_t taps;                   // On each axis: 1 for nearest, 2 for linear, 4 for cubic.
  bool align_corners;
  bool clamps, reflects; // With neither, there are zeros outside the image.
} GridSampler;

// `grid` has `rank` coordinates for each pixel, from -1 to 1 across the image.
void sample_grid(const GridSampler *sampler, size_t pixels, float *output, const float *image,
                 const float *grid);

// Evenly spaced samples along one axis of an image.
typedef struct SampleLine {
  float start, extent;
  int32_t samples, length;
} SampleLine;

// One pixel: the mean of bilinear samples, or the greatest of their weighted corners. The
// output is read back in whole vectors, so OVERREAD_BYTES past it must be readable.
void sample_bin(const SampleLine *rows, const SampleLine *columns, size_t channels,
                bool takes_maximum, float *output, const float *image);
