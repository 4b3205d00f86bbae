// The picture kernels against plain loops, at every edge size.
#include "kernels/image.h"

#include "base/sizes.h"
#include "check.h"

enum { MOST_WIDTH = 13, MOST_TAPS = 6 };

static FilterSpan random_span(int32_t first, int32_t count) {
  int16_t *weights = guarded((size_t)(count + 1) * sizeof *weights);
  int32_t remaining = FILTER_UNIT;
  for (int32_t tap = 0; tap <= count; tap++) {
    weights[tap] = (int16_t)(tap + 1 < count ? random_int(0, remaining) : remaining);
    remaining -= weights[tap];
  }
  return (FilterSpan){first, count, weights};
}

TEST(blends_rows_up_to_the_last) {
  for (size_t width = 1; width <= MOST_WIDTH; width++) {
    for (int32_t taps = 1; taps <= MOST_TAPS; taps++) {
      describe_case("width %zu, %d taps", width, taps);
      const size_t row_bytes = width * RGBA;
      const uint8_t *pixels = random_bytes((size_t)(1 + taps) * row_bytes);
      const FilterSpan span = random_span(1, taps);
      float *output = guarded(round_up(width, 4) * RGBA * sizeof(float));
      blend_image_rows(width, output, pixels, row_bytes, span);
      for (size_t i = 0; i < row_bytes; i++) {
        double sum = 0;
        for (int32_t tap = 0; tap < taps; tap++)
          sum += span.weights[tap] * pixels[(size_t)(1 + tap) * row_bytes + i];
        CHECK_NEAR(output[i], sum / FILTER_UNIT, 0);
      }
      release_buffers();
    }
  }
}

TEST(blends_columns) {
  const float *row = random_floats((size_t)2 * MOST_TAPS * RGBA, 0, 255);
  FilterSpan spans[MOST_TAPS];
  for (int32_t x = 0; x < MOST_TAPS; x++) spans[x] = random_span(x, x + 1);
  float *output = guarded(sizeof(float[MOST_TAPS][RGBA]));
  blend_image_columns(MOST_TAPS, output, row, spans);
  for (int32_t i = 0; i < MOST_TAPS * RGBA; i++) {
    const FilterSpan span = spans[i / RGBA];
    double sum = 0;
    for (int32_t tap = 0; tap < span.count; tap++)
      sum += (double)span.weights[tap] * row[(span.first + tap) * RGBA + i % RGBA];
    CHECK_NEAR(output[i], sum / FILTER_UNIT, 1e-4);
  }
}

static void check_store(size_t width, size_t channels, bool planar, bool blue_first) {
  describe_case("width %zu, %zu channels, planar %d, BGR %d", width, channels, planar, blue_first);
  const PixelFormat format = {
      (int32_t)channels, blue_first, planar ? width : 0, {1, 2, 3, 4}, {5, 6, 7, 8}};
  const float *row = random_floats(round_up(width, 4) * RGBA, 0, 255);
  float *output = guarded(width * channels * sizeof(float));
  store_image_row(width, output, row, &format);
  for (size_t x = 0; x < width; x++) {
    const float *pixel = row + x * RGBA;
    for (size_t c = 0; c < channels; c++) {
      double value = pixel[blue_first && c < 3 ? 2 - c : c];
      if (channels == 1) value = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
      CHECK_NEAR(output[planar ? c * width + x : x * channels + c],
                 value * format.scale[c] + format.bias[c], 1e-3);
    }
  }
  release_buffers();
}

TEST(stores_every_format) {
  static const size_t channel_counts[] = {1, 3, 4};
  for (size_t width = 1; width <= MOST_WIDTH; width++)
    for (size_t i = 0; i < COUNT_OF(channel_counts); i++)
      for (int flags = 0; flags < 4; flags++)
        check_store(width, channel_counts[i], flags & 1, flags & 2);
}
