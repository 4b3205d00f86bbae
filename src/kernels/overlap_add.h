// The second half of a transposed convolution: each input pixel has been multiplied out into a
// whole window of outputs, and the windows are added up where they overlap.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct OverlapAxis {
  int32_t input, output, size, stride, dilation;
  int32_t crop; // Output 0 is this far into the uncropped result. May be negative.
} OverlapAxis;

typedef struct Overlap {
  OverlapAxis axes[3];
  size_t groups, group_channels; // An input pixel is [group][window cell][channel].
  size_t chunk_width;            // An item is this many pixels of one output row.
} Overlap;

// `bias` may be NULL.
void overlap_add(const Overlap *overlap, float *output, const float *windows, const float *bias,
                 size_t begin, size_t end);
