// The search for the greatest element skips NaN, which reaches every result through the sum.
#include "kernels/softmax.h"

#include "kernels/fold.h"

ALWAYS_INLINE v128_t greater_lanes(v128_t a, v128_t b) {
  return wasm_f32x4_pmax(a, b);
}

ALWAYS_INLINE v128_t absorb_greatest(v128_t total, v128_t x, v128_t center) {
  (void)center;
  return wasm_f32x4_pmax(total, x);
}

ALWAYS_INLINE v128_t exp_below(v128_t x, v128_t greatest) {
  return vector_exp_bounded(wasm_f32x4_sub(x, greatest));
}

// Kept out of line: it is long, and needed once a row.
static __attribute__((noinline)) v128_t log_of_sum(v128_t sum) {
  return vector_log(sum);
}

ALWAYS_INLINE v128_t log_probability(v128_t x, v128_t greatest, v128_t log_sum) {
  return wasm_f32x4_sub(wasm_f32x4_sub(x, greatest), log_sum);
}

// Two classes, as in segmentation masks: each is the sigmoid of its lead over the other.
static void softmax_pairs(size_t count, float *output, const float *input) {
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t x = wasm_v128_load(input + i);
    x = wasm_f32x4_sub(swap_neighbours(x), x);
    one_plus_exp_abreast(1, &x);
    store_up_to(output + i, wasm_f32x4_div(LANES(1), x), (count - i) * sizeof(float));
  }
}

// The sum of exp(x - greatest) over whole strips, which are stored unless `output` is NULL.
static __attribute__((noinline)) v128_t sum_powers(size_t strips, float *output, const float *input,
                                                   float greatest) {
  const int count = STRIP_VECTORS;
  v128_t x[STRIP_VECTORS], sum = zero_lanes(), offset = wasm_f32x4_splat(greatest);
  for (; strips > 0; strips--, input += STRIP_COLUMNS) {
    ABREAST(x, wasm_f32x4_sub(wasm_v128_load(input + i * FLOAT_LANES), offset));
    exp_bounded_abreast(count, x);
    sum = add_lanes(sum, add_lanes(add_lanes(x[0], x[1]), add_lanes(x[2], x[3])));
    if (!output) continue;
    UNROLL for (int i = 0; i < count; i++) wasm_v128_store(output + i * FLOAT_LANES, x[i]);
    output += STRIP_COLUMNS;
  }
  return sum;
}

typedef enum Result { PROBABILITIES, LOGARITHMS, NUMERATORS } Result;

// Returns the denominator. The last one to four elements stay in a register, so a short row makes
// no trip through memory.
ALWAYS_INLINE float softmax_row(size_t length, float *output, const float *input, Result result) {
  const bool logarithm = result == LOGARITHMS;
  size_t body = (length - 1) / FLOAT_LANES * FLOAT_LANES;
  v128_t lowest = LANES(-INFINITY);
  v128_t last = select_lanes(first_lanes(length - body), wasm_v128_load(input + body), lowest);
  v128_t greatest = fold_row(body, input, last, lowest, absorb_greatest, greater_lanes);

  v128_t last_power = exp_below(last, greatest), sum = last_power;
  size_t strips = body / STRIP_COLUMNS;
  if (strips)
    sum = wasm_f32x4_add(sum, sum_powers(strips, logarithm ? NULL : output, input,
                                         wasm_f32x4_extract_lane(greatest, 0)));
  for (size_t i = strips * STRIP_COLUMNS; i < body; i += FLOAT_LANES) {
    v128_t power = exp_below(wasm_v128_load(input + i), greatest);
    if (!logarithm) wasm_v128_store(output + i, power);
    sum = wasm_f32x4_add(sum, power);
  }
  sum = sum_across(sum);

  if (logarithm) {
    v128_t log_sum = log_of_sum(sum);
    for (size_t i = 0; i < body; i += FLOAT_LANES)
      wasm_v128_store(output + i, log_probability(wasm_v128_load(input + i), greatest, log_sum));
    last = log_probability(last, greatest, log_sum);
  } else if (result == NUMERATORS) {
    last = last_power;
  } else {
    v128_t share = wasm_f32x4_div(LANES(1), sum);
    float *at = output;
    for (; strips > 0; strips--, at += STRIP_COLUMNS)
      UNROLL for (int i = 0; i < STRIP_COLUMNS; i += FLOAT_LANES)
          wasm_v128_store(at + i, wasm_f32x4_mul(wasm_v128_load(at + i), share));
    for (; at != output + body; at += FLOAT_LANES)
      wasm_v128_store(at, wasm_f32x4_mul(wasm_v128_load(at), share));
    last = wasm_f32x4_mul(last_power, share);
  }
  store_up_to(output + body, last, (length - body) * sizeof(float));
  return wasm_f32x4_extract_lane(sum, 0);
}

float softmax_numerators(size_t length, float *row) {
  return softmax_row(length, row, row, NUMERATORS);
}

void softmax_rows(size_t rows, size_t length, float *output, const float *input, bool logarithm) {
  if (logarithm)
    for (; rows; rows--, output += length, input += length)
      softmax_row(length, output, input, LOGARITHMS);
  else if (length == 2)
    softmax_pairs(rows * length, output, input);
  else
    for (; rows; rows--, output += length, input += length)
      softmax_row(length, output, input, PROBABILITIES);
}

void softmax_columns(size_t rows, size_t columns, size_t stride, float *output, const float *input,
                     bool logarithm) {
  size_t end = rows * stride;
  for (size_t column = 0; column < columns; column += FLOAT_LANES) {
    const float *in = input + column;
    float *out = output + column;
    size_t bytes = (columns - column) * sizeof(float);
    v128_t greatest = LANES(-INFINITY), sum = zero_lanes();
    for (size_t i = 0; i < end; i += stride)
      greatest = wasm_f32x4_pmax(greatest, wasm_v128_load(in + i));
    for (size_t i = 0; i < end; i += stride) {
      v128_t power = exp_below(wasm_v128_load(in + i), greatest);
      if (!logarithm) store_up_to(out + i, power, bytes);
      sum = wasm_f32x4_add(sum, power);
    }
    if (logarithm) {
      v128_t log_sum = log_of_sum(sum);
      for (size_t i = 0; i < end; i += stride)
        store_up_to(out + i, log_probability(wasm_v128_load(in + i), greatest, log_sum), bytes);
    } else {
      v128_t share = wasm_f32x4_div(LANES(1), sum);
      for (size_t i = 0; i < end; i += stride)
        store_up_to(out + i, wasm_f32x4_mul(wasm_v128_load(out + i), share), bytes);
    }
  }
}
