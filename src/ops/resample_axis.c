// Where each output of a resized axis reads. The arithmetic is float32, as in the runtimes that
// models are checked with, because the rounding decides which neighbour is nearest.
#include <float.h>
#include <math.h>

#include "ops/remap.h"
#include "ops/resample.h"

enum { TAP_ALIGNMENT = 4 };

static float source_coordinate(const ResizeParams *mode, const ResampledAxis *axis,
                               int32_t input_length, int32_t output) {
  float x = (float)output, from = (float)input_length, to = (float)axis->length;
  float scale = axis->scale, centred = (x + 0.5f) / scale - 0.5f;
  switch (mode->coordinates) {
  case COORDINATES_HALF_PIXEL: return centred;
  case COORDINATES_HALF_PIXEL_SYMMETRIC:
    return (float)(from / 2 * (1 - to / (scale * from)) + (x + 0.5) / scale - 0.5);
  case COORDINATES_PYTORCH_HALF_PIXEL: return to > 1 ? centred : 0;
  case COORDINATES_HALF_PIXEL_FOR_NEAREST: return (x + 0.5f) / scale;
  case COORDINATES_ASYMMETRIC: return x / scale;
  case COORDINATES_ALIGN_CORNERS:
    if (to <= 1) return 0;
    // Shrinking by a given scale aligns with the length before it was rounded down.
    if (scale < 1 && scale != to / from) to = scale * from;
    return x * (from - 1) / (to - 1);
  default:
    if (to <= 1) return (axis->start + axis->end) / 2 * (from - 1);
    return axis->start * (from - 1) + x * (axis->end - axis->start) * (from - 1) / (to - 1);
  }
}

bool is_extrapolated(const ResizeParams *mode, const ResampledAxis *axis, int32_t input_length,
                     int32_t output) {
  if (mode->coordinates != COORDINATES_CROP) return false;
  float x = source_coordinate(mode, axis, input_length, output);
  return !(x >= 0 && x <= (float)(input_length - 1));
}

static int32_t clamp_to_axis(double position, int32_t length) {
  return position > 0 ? (int32_t)MIN(position, length - 1) : 0;
}

static double round_to_nearest(Nearest nearest, double x) {
  // A scale such as 6/20 is not exact in float32, and that must not break a tie.
  double slack = MIN((fabs(x) + 0.5) * 2 * FLT_EPSILON, 1e-3);
  switch (nearest) {
  case NEAREST_TIES_DOWN: return ceil(x - 0.5 - slack);
  case NEAREST_TIES_UP: return floor(x + 0.5 + slack);
  case NEAREST_FLOOR: return floor(x);
  default: return ceil(x);
  }
}

int32_t *nearest_positions(Arena *arena, const ResizeParams *mode, const ResampledAxis *axis,
                           int32_t input_length) {
  int32_t *positions = arena_array(arena, int32_t, (size_t)axis->length);
  for (int32_t i = 0; i < axis->length; i++) {
    double x = round_to_nearest(mode->nearest, source_coordinate(mode, axis, input_length, i));
    positions[i] = is_extrapolated(mode, axis, input_length, i) ? REMAP_OUTSIDE
                                                                : clamp_to_axis(x, input_length);
  }
  return positions;
}

Taps interpolation_taps(Arena *arena, const ResizeParams *mode, const ResampledAxis *axis,
                        int32_t input_length) {
  // Antialiasing stretches the filter over all that an output covers.
  float stretch = mode->antialias ? MIN(axis->scale, 1) : 1;
  bool is_cubic = mode->interpolation == INTERPOLATE_CUBIC;
  double reach = ceil((is_cubic ? 2.0 : 1.0) / stretch);
  bool is_resampled = axis_is_resampled(axis, input_length);
  Taps taps = {.outputs = (size_t)axis->length,
               .count = is_resampled ? (size_t)MIN(2 * reach, INT32_MAX) : 1};
  taps.pitch = round_up(taps.outputs, TAP_ALIGNMENT);
  size_t entries = checked_multiply(taps.count, taps.pitch);
  taps.positions = arena_array(arena, int32_t, entries);
  taps.weights = arena_array(arena, float, entries);

  for (size_t i = 0; i < taps.outputs; i++) {
    double x = is_resampled ? source_coordinate(mode, axis, input_length, (int32_t)i) : (double)i;
    double position = is_resampled ? floor(x) - reach + 1 : x;
    float total = 0;
    for (size_t at = i; at < entries; at += taps.pitch, position++) {
      taps.positions[at] = clamp_to_axis(position, input_length);
      if (mode->exclude_outside && taps.positions[at] != position) continue;
      float distance = (float)(position - x) * stretch;
      taps.weights[at] =
          is_cubic ? cubic_weight(mode->cubic_coefficient, distance) : linear_weight(distance);
      total += taps.weights[at];
    }
    if (total != 0 && (mode->antialias || mode->exclude_outside))
      for (size_t at = i; at < entries; at += taps.pitch) taps.weights[at] /= total;
  }
  return taps;
}
