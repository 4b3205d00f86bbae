// Pooling, interpolation and sampling, against plain loops at every channel count.
#include <math.h>

#include "base/sizes.h"
#include "base/types.h"
#include "check.h"
#include "kernels/interpolate.h"
#include "kernels/pool.h"
#include "kernels/sample.h"

static double element_at(Type type, const char *data) {
  if (type == LW_FLOAT32) return *(const float *)data;
  return type == LW_INT8 ? *(const int8_t *)data : *(const uint8_t *)data;
}

static double pool_plainly(const PoolRun *run, Type type, bool averages, const char *first) {
  double sum = 0, maximum = -INFINITY;
  for (size_t z = 0; z < run->cells[0]; z++)
    for (size_t y = 0; y < run->cells[1]; y++)
      for (size_t x = 0; x < run->cells[2]; x++) {
        double value = element_at(type, first + z * run->cell_strides[0] +
                                            y * run->cell_strides[1] + x * run->cell_strides[2]);
        sum += value;
        if (value > maximum || isnan(value)) maximum = value;
      }
  return averages ? sum * run->scale : maximum;
}

static void check_pooling(PoolKernel *kernel, Type type) {
  enum { PIXELS = 3, WIDTH = 12, HEIGHT = 5, DEPTH = 2 };
  static const size_t windows[][3] = {{1, 1, 1}, {1, 2, 2}, {1, 3, 3}, {1, 2, 3},
                                      {1, 5, 5}, {2, 2, 2}, {1, 1, 8}};
  size_t size = type_size(type);
  for (size_t channels = 1; channels * size <= 150; channels++) {
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
      describe_case("%zu channels, window %zu", channels, i);
      size_t pixel = channels * size, count = DEPTH * HEIGHT * WIDTH * channels;
      char *input = size == 1 ? random_bytes(count) : (char *)random_floats(count, -2, 1);
      for (int j = 0; j < 8 && size > 1; j++)
        ((float *)input)[random_int(0, (int32_t)count - 1)] = j % 2 ? NAN : -INFINITY;
      PoolRun run = {PIXELS,
                     pixel,
                     pixel + i % 2 * size,
                     2 * pixel,
                     {windows[i][0], windows[i][1], windows[i][2]},
                     {HEIGHT * WIDTH * pixel, WIDTH * pixel, pixel},
                     0.3f};
      char *output = guarded((PIXELS - 1) * run.output_stride + pixel);
      kernel(&run, output, input);
      for (size_t x = 0; x < PIXELS; x++)
        for (size_t at = 0; at < pixel; at += size)
          CHECK_NEAR(element_at(type, output + x * run.output_stride + at),
                     pool_plainly(&run, type, kernel == pool_average_float,
                                  input + x * run.window_stride + at),
                     kernel == pool_average_float ? 1e-5 : 0);
      if (run.output_stride > pixel) CHECK_EQUAL((uint8_t)output[pixel], 0xff);
      release_buffers();
    }
  }
}

TEST(average_pooling) {
  check_pooling(pool_average_float, LW_FLOAT32);
}

TEST(max_pooling_of_each_type) {
  check_pooling(pool_max_float, LW_FLOAT32);
  check_pooling(pool_max_int8, LW_INT8);
  check_pooling(pool_max_uint8, LW_UINT8);
}

static void check_row(size_t outputs, size_t count, size_t channels) {
  enum { LENGTH = 7 };
  Taps taps = {outputs, count, round_up(outputs, 4)};
  taps.weights = random_floats(count * taps.pitch, -1, 1);
  taps.positions = guarded(count * taps.pitch * sizeof(int32_t));
  for (size_t i = 0; i < count * taps.pitch; i++) taps.positions[i] = random_int(0, LENGTH - 1);
  size_t stride = channels + outputs % 2;
  const float *input = random_floats((LENGTH - 1) * stride + channels, -1, 1);
  float *output = guarded((outputs * channels + 3) * sizeof(float));
  interpolate_row(&taps, channels, output, input, stride);
  for (size_t i = 0; i < outputs * channels; i++) {
    double sum = 0;
    for (size_t at = i / channels; at < count * taps.pitch; at += taps.pitch)
      sum += taps.weights[at] * input[(size_t)taps.positions[at] * stride + i % channels];
    CHECK_NEAR(output[i], sum, 1e-5);
  }
}

static void check_blend(size_t pixels, size_t count, size_t channels) {
  const float *rows[5];
  for (size_t i = 0; i < count; i++) rows[i] = random_floats(pixels * channels, -1, 1);
  Blend blend = {count, rows, random_floats(count, -1, 1)};
  size_t stride = channels + pixels % 2, floats = (pixels - 1) * stride + channels;
  float *output = guarded(floats * sizeof(float));
  blend_rows(&blend, pixels, channels, output, stride);
  for (size_t i = 0; i < floats; i++) {
    double sum = i % stride < channels ? 0 : NAN;
    for (size_t row = 0; row < count && !isnan(sum); row++)
      sum += blend.weights[row] * rows[row][i / stride * channels + i % stride];
    CHECK_NEAR(output[i], sum, 1e-5);
  }
}

TEST(interpolation_along_and_across_rows) {
  for (size_t channels = 1; channels <= 21; channels++)
    for (size_t pixels = 1; pixels <= 9; pixels++)
      for (size_t taps = 1; taps <= 5; taps++) {
        describe_case("%zu channels, %zu pixels, %zu taps", channels, pixels, taps);
        check_row(pixels, taps, channels);
        check_blend(pixels, taps, channels);
        release_buffers();
      }
}

enum { ROWS = 4, COLUMNS = 5 };

// Every pixel weighs in by its distance, which leaves zeros outside the image.
static double bilinear(const float *image, size_t channels, double y, double x) {
  double sum = 0;
  for (int i = 0; i < ROWS * COLUMNS; i++)
    sum += fmax(0, 1 - fabs(y - (double)(i / COLUMNS))) * fmax(0, 1 - fabs(x - i % COLUMNS)) *
           image[(size_t)i * channels];
  return sum;
}

TEST(bilinear_sampling) {
  enum { PIXELS = 20 };
  for (size_t channels = 1; channels <= 13; channels++) {
    describe_case("%zu channels", channels);
    const float *image = random_floats(ROWS * COLUMNS * channels, -1, 1);
    float *grid = random_floats(2 * PIXELS, -2, 2);
    grid[0] = NAN;
    grid[3] = -INFINITY;
    float *output = guarded(PIXELS * channels * sizeof(float));
    GridSampler sampler = {2, channels, {COLUMNS, ROWS}, .taps = 2, .align_corners = true};
    sample_grid(&sampler, PIXELS, output, image, grid);
    for (size_t i = 0; i < PIXELS * channels; i++) {
      const float *at = &grid[i / channels * 2];
      double y = (at[1] + 1.0) / 2 * (ROWS - 1), x = (at[0] + 1.0) / 2 * (COLUMNS - 1);
      CHECK_NEAR(output[i], isnan(x) ? NAN : bilinear(image + i % channels, channels, y, x), 1e-5);
    }

    float *bin = guarded_with_slack(channels * sizeof(float), OVERREAD_BYTES);
    sample_bin(&(SampleLine){0.25f, 2, 1, ROWS}, &(SampleLine){0.5f, 3, 2, COLUMNS}, channels,
               false, bin, image);
    for (size_t i = 0; i < channels; i++) {
      double left = bilinear(image + i, channels, 1.25, 1.25);
      CHECK_NEAR(bin[i], (left + bilinear(image + i, channels, 1.25, 2.75)) / 2, 1e-5);
    }
    release_buffers();
  }
}
