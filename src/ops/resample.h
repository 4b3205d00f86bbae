// What Resize becomes in a concrete graph, and the geometry of one of its axes.
#pragma once

#include "kernels/interpolate.h"
#include "ops/spatial.h"

typedef struct ResampledAxis {
  int32_t length;   // The output's.
  float scale;      // Not always the ratio of the lengths.
  float start, end; // Of the region, for COORDINATES_CROP.
} ResampledAxis;

// (x)
typedef struct ResampleParams {
  ResizeParams mode;
  ResampledAxis axes[MAX_RANK];
} ResampleParams;
extern const Op op_resample;

// The same resizing, for the input transposed by `order`.
ResampleParams resample_permuted(const ResampleParams *params, const Shape *order);

static inline ResampledAxis unchanged_axis(int32_t length) {
  return (ResampledAxis){length, 1, 0, 1};
}

static inline bool axis_is_resampled(const ResampledAxis *axis, int32_t input_length) {
  return axis->length != input_length || axis->scale != 1 || axis->start != 0 || axis->end != 1;
}

// Whether this output lies off the input, and so takes the extrapolation value.
bool is_extrapolated(const ResizeParams *mode, const ResampledAxis *axis, int32_t input_length,
                     int32_t output);

// The input position that is nearest to each output, or REMAP_OUTSIDE.
int32_t *nearest_positions(Arena *arena, const ResizeParams *mode, const ResampledAxis *axis,
                           int32_t input_length);

// For linear and cubic interpolation.
Taps interpolation_taps(Arena *arena, const ResizeParams *mode, const ResampledAxis *axis,
                        int32_t input_length);
