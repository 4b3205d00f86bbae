// Resizes RGBA pictures with a triangle filter as wide as the reduction, as Pillow's BILINEAR and
// torchvision's antialiased resize do, and lays them out as a model's input.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RGBA = 4, FILTER_UNIT = 1 << 14 };

// The source pixels that make one resized pixel, along one axis.
typedef struct FilterSpan {
  int32_t first, count;
  const int16_t *weights; // They sum to FILTER_UNIT, and a zero follows them.
} FilterSpan;

// Blends the rows of `span` into `width` RGBA pixels of floats, rounded up to four pixels.
void blend_image_rows(size_t width, float *output, const uint8_t *pixels, size_t row_bytes,
                      FilterSpan span);

// Makes one RGBA pixel from each of `width` spans of `row`.
void blend_image_columns(size_t width, float *output, const float *row, const FilterSpan *spans);

typedef struct PixelFormat {
  int32_t channels; // 1 for luma, 3 to drop alpha, or 4.
  bool blue_first;
  size_t plane_stride; // From one channel to the next; 0 when they are interleaved.
  float scale[RGBA], bias[RGBA];
} PixelFormat;

// Writes `width` RGBA pixels as value * scale + bias, by output channel.
void store_image_row(size_t width, float *output, const float *row, const PixelFormat *format);
