#include "kernels/interpolate.h"

#include "kernels/simd.h"

// One tap of four outputs of one channel.
ALWAYS_INLINE v128_t load_at(const float *input, size_t stride, const int32_t *positions) {
  v128_t values = wasm_v128_load32_zero(input + (size_t)positions[0] * stride);
  values = wasm_v128_load32_lane(input + (size_t)positions[1] * stride, values, 1);
  values = wasm_v128_load32_lane(input + (size_t)positions[2] * stride, values, 2);
  return wasm_v128_load32_lane(input + (size_t)positions[3] * stride, values, 3);
}

// One channel: the lanes are four outputs.
ALWAYS_INLINE void interpolate_scalars(Taps taps, float *output, const float *input,
                                       size_t stride) {
  for (size_t i = 0; i < taps.outputs; i += FLOAT_LANES) {
    v128_t sum = wasm_f32x4_splat(0);
    for (size_t at = i; at < taps.count * taps.pitch; at += taps.pitch)
      sum = multiply_add(load_at(input, stride, taps.positions + at),
                         wasm_v128_load(taps.weights + at), sum);
    wasm_v128_store(output + i, sum);
  }
}

// The lanes are channels. What a pixel's last vector writes past it, the next pixel overwrites.
static void interpolate_pixels(Taps taps, size_t channels, float *output, const float *input,
                               size_t stride) {
  for (size_t i = 0; i < taps.outputs; i++, output += channels) {
    for (size_t channel = 0; channel < channels; channel += FLOAT_LANES) {
      v128_t sum = wasm_f32x4_splat(0);
      for (size_t at = i; at < taps.count * taps.pitch; at += taps.pitch)
        sum = multiply_add(wasm_v128_load(input + (size_t)taps.positions[at] * stride + channel),
                           wasm_v128_load32_splat(&taps.weights[at]), sum);
      wasm_v128_store(output + channel, sum);
    }
  }
}

ALWAYS_INLINE v128_t mix(const float *a, v128_t a_weight, const float *b, v128_t b_weight) {
  return multiply_add(wasm_v128_load(b), b_weight, wasm_f32x4_mul(wasm_v128_load(a), a_weight));
}

static void interpolate_between_two(Taps taps, size_t channels, float *output, const float *input,
                                    size_t stride) {
  for (size_t i = 0; i < taps.outputs; i++, output += channels) {
    const float *a = input + (size_t)taps.positions[i] * stride;
    const float *b = input + (size_t)taps.positions[taps.pitch + i] * stride;
    v128_t a_weight = wasm_v128_load32_splat(&taps.weights[i]);
    v128_t b_weight = wasm_v128_load32_splat(&taps.weights[taps.pitch + i]);
    for (size_t channel = 0; channel < channels; channel += FLOAT_LANES)
      wasm_v128_store(output + channel, mix(a + channel, a_weight, b + channel, b_weight));
  }
}

void interpolate_row(const Taps *taps, size_t channels, float *output, const float *input,
                     size_t input_stride) {
  if (channels == 1 && input_stride == 1)
    interpolate_scalars(*taps, output, input, 1);
  else if (channels == 1)
    interpolate_scalars(*taps, output, input, input_stride);
  else if (taps->count == 2)
    interpolate_between_two(*taps, channels, output, input, input_stride);
  else
    interpolate_pixels(*taps, channels, output, input, input_stride);
}

ALWAYS_INLINE v128_t weighted_sum(const float *const *rows, const v128_t *weights, size_t row_count,
                                  size_t at) {
  v128_t sum = wasm_f32x4_mul(wasm_v128_load(rows[0] + at), weights[0]);
  UNROLL for (size_t row = 1; row < row_count; row++) {
    sum = multiply_add(wasm_v128_load(rows[row] + at), weights[row], sum);
  }
  return sum;
}

// Up to four rows, whose weights stay in registers.
ALWAYS_INLINE void blend_few(const Blend *blend, size_t row_count, size_t first, size_t count,
                             float *output) {
  const float *rows[4];
  v128_t weights[4];
  UNROLL for (size_t row = 0; row < row_count; row++) {
    rows[row] = blend->rows[row] + first;
    weights[row] = wasm_f32x4_splat(blend->weights[row]);
  }
  size_t i = 0;
  for (; i + 2 * FLOAT_LANES <= count; i += 2 * FLOAT_LANES) {
    size_t next = i + FLOAT_LANES;
    wasm_v128_store(output + i, weighted_sum(rows, weights, row_count, i));
    wasm_v128_store(output + next, weighted_sum(rows, weights, row_count, next));
  }
  for (; i < count; i += FLOAT_LANES)
    store_up_to(output + i, weighted_sum(rows, weights, row_count, i), (count - i) * sizeof(float));
}

static void blend_many(Blend blend, size_t first, size_t count, float *output) {
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t sum = wasm_f32x4_splat(0);
    for (size_t row = 0; row < blend.count; row++)
      sum = multiply_add(wasm_v128_load(blend.rows[row] + first + i),
                         wasm_v128_load32_splat(&blend.weights[row]), sum);
    store_up_to(output + i, sum, (count - i) * sizeof(float));
  }
}

void blend_rows(const Blend *blend, size_t pixels, size_t channels, float *output,
                size_t output_stride) {
  if (output_stride == channels) {
    channels *= pixels;
    pixels = 1;
  }
  for (size_t pixel = 0; pixel < pixels; pixel++, output += output_stride) {
    if (blend->count == 2)
      blend_few(blend, 2, pixel * channels, channels, output);
    else if (blend->count == 4)
      blend_few(blend, 4, pixel * channels, channels, output);
    else
      blend_many(*blend, pixel * channels, channels, output);
  }
}
