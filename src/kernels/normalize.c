#include "kernels/normalize.h"

#include "kernels/fold.h"

// Both in every lane.
typedef struct Moments {
  v128_t mean, squares;
} Moments;

ALWAYS_INLINE Moments row_moments(size_t length, const float *row, bool keeps_mean) {
  v128_t zero = zero_lanes(), mean = zero;
  if (!keeps_mean)
    mean = wasm_f32x4_div(fold_row(length, row, zero, zero, absorb_sum, add_lanes),
                          wasm_f32x4_splat((float)length));
  return (Moments){mean, fold_row(length, row, zero, mean, absorb_deviation, add_lanes)};
}

ALWAYS_INLINE v128_t normalized(size_t i, const float *input, v128_t mean, v128_t factor,
                                const float *scale, const float *bias) {
  v128_t x = wasm_f32x4_mul(wasm_f32x4_sub(wasm_v128_load(input + i), mean), factor);
  if (scale && bias) return multiply_add(x, wasm_v128_load(scale + i), wasm_v128_load(bias + i));
  if (scale) return wasm_f32x4_mul(x, wasm_v128_load(scale + i));
  return bias ? wasm_f32x4_add(x, wasm_v128_load(bias + i)) : x;
}

void normalize_rows(size_t rows, size_t length, float *output, const float *input,
                    const float *scale, const float *bias, float epsilon, bool keeps_mean) {
  for (; rows; rows--, output += length, input += length) {
    Moments moments = row_moments(length, input, keeps_mean);
    float variance = wasm_f32x4_extract_lane(moments.squares, 0) / (float)length;
    v128_t factor = wasm_f32x4_splat(1 / sqrtf(variance + epsilon));
    size_t i = 0;
    for (; i + FLOAT_LANES <= length; i += FLOAT_LANES)
      wasm_v128_store(output + i, normalized(i, input, moments.mean, factor, scale, bias));
    if (i < length)
      store_partial(output + i, normalized(i, input, moments.mean, factor, scale, bias),
                    (length - i) * sizeof(float));
  }
}

void column_moments(size_t rows, size_t columns, size_t stride, float *means, float *squares,
                    const float *input, bool keeps_mean) {
  if (stride == 1) {
    Moments moments = row_moments(rows, input, keeps_mean);
    *means = wasm_f32x4_extract_lane(moments.mean, 0);
    *squares = wasm_f32x4_extract_lane(moments.squares, 0);
    return;
  }
  for (size_t column = 0; column < columns; column += STRIP_COLUMNS) {
    v128_t centers[STRIP_VECTORS], totals[STRIP_VECTORS];
    fold_strip(keeps_mean ? 0 : rows, stride, input + column, zero_lanes(), NULL, absorb_sum,
               totals);
    UNROLL for (int i = 0; i < STRIP_VECTORS; i++) {
      centers[i] = wasm_f32x4_div(totals[i], wasm_f32x4_splat((float)rows));
    }
    fold_strip(rows, stride, input + column, zero_lanes(), centers, absorb_deviation, totals);
    store_strip(means + column, centers, columns - column);
    store_strip(squares + column, totals, columns - column);
  }
}

// Chan, Golub and LeVeque's update.
void join_moments(size_t columns, size_t length, size_t segment_length, size_t stride,
                  const float *means, const float *squares, float epsilon, float *mean,
                  float *reciprocal_deviation) {
  double center = 0, total = 0, count = 0;
  for (size_t done = 0; done < length; done += segment_length, means += stride, squares += stride) {
    double added = (double)(length - done < segment_length ? length - done : segment_length);
    for (size_t column = 0; column < columns; column++) {
      double shift = means[column] - center, share = added / (count + added);
      center += shift * share;
      total += squares[column] + shift * shift * share * count;
      count += added;
    }
  }
  for (size_t column = 0; column < columns; column++) {
    mean[column] = (float)center;
    reciprocal_deviation[column] = (float)(1 / sqrt(total / count + epsilon));
  }
}

void local_response(size_t length, float *output, const float *input, const ResponseWindow *window,
                    float *scratch) {
  size_t reach = window->before + window->after;
  for (size_t i = 0; i < length + reach; i++)
    scratch[i] = i - window->before < length ? input[i - window->before] : 0;
  for (size_t i = 0; i < length; i += FLOAT_LANES) {
    v128_t sum = zero_lanes();
    for (size_t tap = 0; tap <= reach; tap++)
      sum = absorb_deviation(sum, wasm_v128_load(scratch + i + tap), zero_lanes());
    v128_t base =
        multiply_add(sum, wasm_f32x4_splat(window->alpha), wasm_f32x4_splat(window->bias));
    v128_t factor = vector_exp(wasm_f32x4_mul(vector_log(base), wasm_f32x4_splat(-window->beta)));
    store_up_to(output + i, wasm_f32x4_mul(wasm_v128_load(input + i), factor),
                (length - i) * sizeof(float));
  }
}
