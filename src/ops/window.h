// The sliding window of convolution and pooling, over a channels-last tensor.
#pragma once

#include "graph/graph.h"

enum { MAX_SPATIAL_RANK = 3 };

typedef enum Padding {
  PADDING_EXPLICIT,
  PADDING_SAME_UPPER, // An odd cell goes at the end.
  PADDING_SAME_LOWER,
} Padding;

typedef struct WindowAxis {
  int32_t size, stride, dilation, pad_begin, pad_end;
} WindowAxis;

// The first (input rank - 2) axes count; window_default() fills them all.
typedef struct Window {
  WindowAxis axes[MAX_SPATIAL_RANK];
  Padding padding;
  bool ceil_mode;
} Window;

// Sizes, strides and dilations of 1, and no padding.
Window window_default(void);

// From the first cell of the window to the last.
static inline int64_t window_extent(const WindowAxis *axis) {
  return (int64_t)(axis->size - 1) * axis->dilation + 1;
}

// Validates a filter's shape, whose spatial axes start at `first_spatial`, and takes the window's
// sizes from them. Returns the number of cells.
int32_t window_fit_filter(Window *window, const Shape *filter, int first_spatial);

// Validates the window's numbers and the input's rank, and returns the spatial rank.
int window_check(const Window *window, const Shape *input);

// Makes the padding explicit, and returns the input's shape with the output's spatial dimensions.
Shape window_resolve(Window *window, const Shape *input);

// A resolved window as three axes, the missing ones leading and of length 1.
typedef struct WindowGeometry {
  WindowAxis axes[MAX_SPATIAL_RANK];
  int32_t input[MAX_SPATIAL_RANK], output[MAX_SPATIAL_RANK];
} WindowGeometry;

WindowGeometry window_geometry(const Window *window, const Shape *input, const Shape *output);
