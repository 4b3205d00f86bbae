#include "ops/window.h"

static const WindowAxis unit_axis = {.size = 1, .stride = 1, .dilation = 1};

Window window_default(void) {
  return (Window){.axes = {unit_axis, unit_axis, unit_axis}};
}

int32_t window_fit_filter(Window *window, const Shape *filter, int first_spatial) {
  int rank = filter->rank - 2;
  require(rank >= 1, "the filter needs at least 3 dimensions");
  if (rank > MAX_SPATIAL_RANK) fail_unsupported("filters have at most 3 spatial dimensions");
  if (shape_count(filter) == 0) fail_unsupported("the filter is empty");
  for (int i = 0; i < rank; i++) window->axes[i].size = filter->dims[first_spatial + i];
  return (int32_t)shape_product(filter, first_spatial, first_spatial + rank);
}

int window_check(const Window *window, const Shape *input) {
  int rank = input->rank - 2;
  require(rank >= 1, "the input needs a batch, channels and at least one spatial dimension");
  if (rank > MAX_SPATIAL_RANK) fail_unsupported("windows have at most 3 dimensions, not %d", rank);
  for (int i = 0; i < rank; i++) {
    const WindowAxis *axis = &window->axes[i];
    require(axis->size > 0 && axis->stride > 0 && axis->dilation > 0,
            "window sizes, strides and dilations must be positive");
    require(axis->pad_begin >= 0 && axis->pad_end >= 0, "pads must not be negative");
    checked_dim(window_extent(axis));
  }
  return rank;
}

static void pad_to_same(WindowAxis *axis, Padding padding, int64_t length) {
  int64_t outputs = (length + axis->stride - 1) / axis->stride;
  int32_t total = checked_dim(MAX(0, (outputs - 1) * axis->stride + window_extent(axis) - length));
  axis->pad_begin = padding == PADDING_SAME_UPPER ? total / 2 : total - total / 2;
  axis->pad_end = total - axis->pad_begin;
}

Shape window_resolve(Window *window, const Shape *input) {
  int rank = window_check(window, input);
  Shape output = *input;
  for (int i = 0; i < rank; i++) {
    WindowAxis *axis = &window->axes[i];
    int64_t length = input->dims[i + 1];
    if (window->padding != PADDING_EXPLICIT) pad_to_same(axis, window->padding, length);
    int64_t padded = checked_dim(length + axis->pad_begin + axis->pad_end);
    int64_t travel = padded - window_extent(axis) + (window->ceil_mode ? axis->stride - 1 : 0);
    require(travel >= -axis->stride, "the window is larger than the padded input");
    int64_t outputs = (travel + axis->stride) / axis->stride;
    // A window that rounding up would start in the end padding is dropped.
    if (window->ceil_mode && outputs > 0 &&
        (outputs - 1) * axis->stride >= length + axis->pad_begin)
      outputs--;
    output.dims[i + 1] = checked_dim(outputs);
  }
  window->padding = PADDING_EXPLICIT;
  return output;
}

WindowGeometry window_geometry(const Window *window, const Shape *input, const Shape *output) {
  WindowGeometry geometry;
  int missing = MAX_SPATIAL_RANK - (input->rank - 2);
  for (int i = 0; i < MAX_SPATIAL_RANK; i++) {
    bool exists = i >= missing;
    geometry.axes[i] = exists ? window->axes[i - missing] : unit_axis;
    geometry.input[i] = exists ? input->dims[i - missing + 1] : 1;
    geometry.output[i] = exists ? output->dims[i - missing + 1] : 1;
  }
  return geometry;
}
