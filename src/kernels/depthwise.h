// Depthwise convolution over one or two axes, channels-last. An item is part of an output row.
#pragma once

#include "kernels/product.h"

typedef struct DepthwiseAxis {
  int32_t input, output, size, stride, dilation, pad;
} DepthwiseAxis;

typedef struct Depthwise {
  Type input_type;
  DepthwiseAxis y, x;
  size_t channels;
  size_t input_stride, output_stride; // Bytes from pixel to pixel.
  size_t chunk_width;                 // Output pixels an item.
  Panels weights;                     // A column for each channel, a row for each cell.
  DotScheme scheme;
  char *table;       // The weights as the kernel reads them.
  const char *zeros; // For float32: as long as an input row.

  const char *input;
  char *output;
  InputQuantization quantization;
  Epilogue epilogue;
} Depthwise;

// Where an item is.
typedef struct DepthwiseSpan {
  size_t image;
  int32_t y, first, end;
  const char *input; // The image.
  char *output;      // Pixel 0 of the row.
} DepthwiseSpan;

static inline DepthwiseSpan depthwise_span(const Depthwise *conv, size_t item) {
  size_t width = (size_t)conv->x.output, chunks = divide_up(width, conv->chunk_width);
  size_t row = item / chunks, first = item % chunks * conv->chunk_width;
  size_t image = row / (size_t)conv->y.output;
  return (DepthwiseSpan){image,
                         (int32_t)(row % (size_t)conv->y.output),
                         (int32_t)first,
                         (int32_t)MIN(first + conv->chunk_width, width),
                         conv->input + image * (size_t)conv->y.input * (size_t)conv->x.input *
                                           conv->input_stride,
                         conv->output + row * width * conv->output_stride};
}

// The input row under row `cell` of the window, or NULL in the padding.
static inline const char *depthwise_row(const Depthwise *conv, const DepthwiseSpan *span,
                                        int32_t cell) {
  int32_t y = span->y * conv->y.stride - conv->y.pad + cell * conv->y.dilation;
  bool exists = cell < conv->y.size && y >= 0 && y < conv->y.input;
  return exists ? span->input + (size_t)y * (size_t)conv->x.input * conv->input_stride : NULL;
}

typedef struct DepthwiseNeeds {
  uint64_t table_bytes, scratch_bytes;
  double item_cycles;
} DepthwiseNeeds;

// One for float32 inputs and one for 8-bit ones.
typedef struct DepthwiseKernel {
  DepthwiseNeeds (*plan)(Depthwise *conv); // Sets the chunk width, and may change the scheme.
  void (*fill_table)(const Depthwise *conv, void *scratch);
  void (*run)(const Depthwise *conv, size_t begin, size_t end, void *scratch);
} DepthwiseKernel;

extern const DepthwiseKernel depthwise_floats, depthwise_integers;
