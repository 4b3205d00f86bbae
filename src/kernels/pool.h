// Pooling of channels-last pixels, a vector of channels at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A row of output pixels whose windows hold the same cells. Strides are in bytes.
typedef struct PoolRun {
  size_t pixels, channel_bytes;
  size_t output_stride, window_stride; // From one output pixel to the next.
  size_t cells[3], cell_strides[3];    // Depth, height and width. A window may be empty.
  float scale;                         // Of the sum, for the average.
} PoolRun;

// `input` is the first cell of the first window. Writes only `channel_bytes` of each pixel.
typedef void PoolKernel(const PoolRun *run, char *output, const char *input);

// A NaN in a window is its maximum.
PoolKernel pool_average_float, pool_max_float, pool_max_int8, pool_max_uint8;

// `best` holds a pixel of `image` for each channel. Moves it to `pixel` where that has a greater
// value or the first NaN, or everywhere if `is_first`.
void track_maxima(size_t channels, int64_t *best, const float *image, int32_t pixel, bool is_first);
