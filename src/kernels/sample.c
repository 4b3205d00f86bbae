#include "kernels/sample.h"

#include "base/sizes.h"
#include "kernels/bytes.h"
#include "kernels/interpolate.h"

enum { MAX_TAPS = 4, MAX_CORNERS = MAX_TAPS * MAX_TAPS * MAX_TAPS };

static const float CUBIC_COEFFICIENT = -0.75f;

// Further out than any image reaches, and safe to convert to an integer.
static const float FAR_OUTSIDE = 1 << 30;

// The position that stands in for one outside the axis, or -1 for a zero.
static int32_t fold_inside(const GridSampler *sampler, int32_t position, int32_t length) {
  if (!sampler->clamps && !sampler->reflects) return -1;
  if (sampler->clamps || length == 1) return position < 0 ? 0 : length - 1;
  int32_t period = 2 * (length - sampler->align_corners);
  int32_t phase = (position % period + period) % period;
  return phase < length ? phase : period - phase - !sampler->align_corners;
}

// Multiplies the corners found so far by the taps of one more axis. Returns false for a NaN.
ALWAYS_INLINE bool add_axis(const GridSampler *sampler, Blend *corners, float coordinate,
                            int32_t length, size_t stride) {
  float x = sampler->align_corners ? (coordinate + 1) / 2 * (float)(length - 1)
                                   : ((coordinate + 1) * (float)length - 1) / 2;
  if (isnan(x)) return false;
  x = MIN(MAX(x, -FAR_OUTSIDE), FAR_OUTSIDE);
  int32_t taps = sampler->taps, count = 0, positions[MAX_TAPS];
  float weights[MAX_TAPS], base = taps == 1 ? rintf(x) : floorf(x);
  for (int32_t offset = -(taps - 1) / 2; offset <= taps / 2; offset++) {
    int32_t position = (int32_t)base + offset;
    if (position < 0 || position >= length) position = fold_inside(sampler, position, length);
    if (position < 0) continue;
    float distance = x - base - (float)offset;
    positions[count] = position;
    weights[count++] = taps == 1   ? 1
                       : taps == 2 ? linear_weight(distance)
                                   : cubic_weight(CUBIC_COEFFICIENT, distance);
  }
  // Backwards, because the first tap's corners replace those that the others are made from.
  for (size_t tap = (size_t)count; tap--;) {
    for (size_t i = 0, at = tap * corners->count; i < corners->count; i++, at++) {
      corners->rows[at] = corners->rows[i] + (size_t)positions[tap] * stride;
      corners->weights[at] = corners->weights[i] * weights[tap];
    }
  }
  corners->count *= (size_t)count;
  return true;
}

void sample_grid(const GridSampler *sampler, size_t pixels, float *output, const float *image,
                 const float *grid) {
  const float *rows[MAX_CORNERS];
  float weights[MAX_CORNERS];
  size_t channels = sampler->channels;
  for (; pixels; pixels--, output += channels) {
    Blend corners = {1, rows, weights};
    rows[0] = image;
    weights[0] = 1;
    bool is_number = true;
    for (size_t axis = 0, stride = channels; axis < sampler->rank; axis++) {
      is_number &= add_axis(sampler, &corners, *grid++, sampler->dims[axis], stride);
      stride *= (size_t)sampler->dims[axis];
    }
    if (is_number)
      blend_rows(&corners, 1, channels, output, channels);
    else
      fill_run((char *)output, wasm_f32x4_splat(NAN), channels * sizeof(float));
  }
}

// The two positions round a sample, with weights of zero if it is over a pixel outside the image.
typedef struct Neighbours {
  size_t positions[2];
  float weights[2];
} Neighbours;

static Neighbours neighbours_of(const SampleLine *line, int32_t sample) {
  float x = line->start + ((float)sample + 0.5f) * line->extent / (float)line->samples;
  if (isnan(x)) return (Neighbours){.weights = {x, x}};
  if (x < -1 || x > (float)line->length) return (Neighbours){0};
  size_t last = (size_t)line->length - 1, low = MIN((size_t)MAX(x, 0), last);
  float fraction = low == last ? 0 : MAX(x, 0) - (float)low;
  return (Neighbours){{low, MIN(low + 1, last)}, {1 - fraction, fraction}};
}

void sample_bin(const SampleLine *rows, const SampleLine *columns, size_t channels,
                bool takes_maximum, float *output, const float *image) {
  float samples = (float)rows->samples * (float)columns->samples;
  float share = takes_maximum ? 1 : 1 / samples;
  fill_run((char *)output, wasm_f32x4_splat(takes_maximum && samples > 0 ? -INFINITY : 0),
           channels * sizeof(float));
  for (int32_t row = 0; row < rows->samples; row++) {
    Neighbours y = neighbours_of(rows, row);
    for (int32_t column = 0; column < columns->samples; column++) {
      Neighbours x = neighbours_of(columns, column);
      const float *corners[4];
      v128_t weights[4];
      UNROLL for (int i = 0; i < 4; i++) {
        size_t pixel = y.positions[i / 2] * (size_t)columns->length + x.positions[i % 2];
        corners[i] = image + pixel * channels;
        weights[i] = wasm_f32x4_splat(y.weights[i / 2] * x.weights[i % 2] * share);
      }
      for (size_t at = 0; at < channels; at += FLOAT_LANES) {
        v128_t value = wasm_v128_load(output + at);
        UNROLL for (int i = 0; i < 4; i++) {
          v128_t term = wasm_f32x4_mul(wasm_v128_load(corners[i] + at), weights[i]);
          value = takes_maximum ? wasm_f32x4_max(value, term) : wasm_f32x4_add(value, term);
        }
        store_up_to(output + at, value, (channels - at) * sizeof(float));
      }
    }
  }
}
