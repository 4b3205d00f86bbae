#include "kernels/reduce.h"

#include "kernels/fold.h"

ALWAYS_INLINE v128_t multiply_lanes(v128_t a, v128_t b) {
  return wasm_f32x4_mul(a, b);
}

ALWAYS_INLINE v128_t absorb_product(v128_t total, v128_t x, v128_t center) {
  (void)center;
  return wasm_f32x4_mul(total, x);
}

// The minimum is the negated maximum of negated elements, so `center` holds a sign to flip by.
ALWAYS_INLINE v128_t absorb_extreme(v128_t total, v128_t x, v128_t sign) {
  return vector_maximum(total, wasm_v128_xor(x, sign));
}

static v128_t extreme_sign(Function function) {
  return wasm_f32x4_splat(function == FN_MINIMUM ? -0.0f : 0.0f);
}

void reduce_rows(Function function, size_t rows, size_t length, float *output, const float *input,
                 float divisor) {
  v128_t sign = extreme_sign(function);
  v128_t identity = wasm_v128_xor(wasm_f32x4_splat(reduction_identity(function)), sign);
  for (; rows; rows--, input += length) {
    v128_t total;
    if (function == FN_ADD)
      total = fold_row(length, input, identity, sign, absorb_sum, add_lanes);
    else if (function == FN_MULTIPLY)
      total = fold_row(length, input, identity, sign, absorb_product, multiply_lanes);
    else
      total = fold_row(length, input, identity, sign, absorb_extreme, vector_maximum);
    *output++ = wasm_f32x4_extract_lane(wasm_v128_xor(total, sign), 0) / divisor;
  }
}

void reduce_columns(Function function, size_t rows, size_t columns, size_t stride, float *output,
                    const float *input, float divisor) {
  v128_t sign = extreme_sign(function);
  v128_t identity = wasm_v128_xor(wasm_f32x4_splat(reduction_identity(function)), sign);
  const v128_t signs[STRIP_VECTORS] = {sign, sign, sign, sign};
  for (size_t column = 0; column < columns; column += STRIP_COLUMNS) {
    v128_t totals[STRIP_VECTORS], results[STRIP_VECTORS];
    if (function == FN_ADD)
      fold_strip(rows, stride, input + column, identity, NULL, absorb_sum, totals);
    else if (function == FN_MULTIPLY)
      fold_strip(rows, stride, input + column, identity, NULL, absorb_product, totals);
    else
      fold_strip(rows, stride, input + column, identity, signs, absorb_extreme, totals);
    UNROLL for (int i = 0; i < STRIP_VECTORS; i++) {
      results[i] = wasm_f32x4_div(wasm_v128_xor(totals[i], sign), wasm_f32x4_splat(divisor));
    }
    store_strip(output + column, results, columns - column);
  }
}

void sum_byte_columns(Type type, size_t rows, size_t columns, size_t stride, float *output,
                      const uint8_t *input) {
  // Signed bytes are summed as unsigned ones, each 128 too large.
  uint8_t excess = type == LW_INT8 ? 128 : 0;
  v128_t sign_bits = wasm_u8x16_splat(excess);
  v128_t total_excess = wasm_i32x4_splat((int32_t)(excess * rows));
  for (size_t column = 0; column < columns; column += STRIP_COLUMNS) {
    v128_t low = zero_lanes(), high = low;
    for (size_t row = 0; row < rows; row++) {
      v128_t bytes = wasm_v128_xor(wasm_v128_load(input + row * stride + column), sign_bits);
      low = wasm_i16x8_add(low, wasm_u16x8_extend_low_u8x16(bytes));
      high = wasm_i16x8_add(high, wasm_u16x8_extend_high_u8x16(bytes));
    }
    v128_t totals[STRIP_VECTORS] = {
        wasm_u32x4_extend_low_u16x8(low), wasm_u32x4_extend_high_u16x8(low),
        wasm_u32x4_extend_low_u16x8(high), wasm_u32x4_extend_high_u16x8(high)};
    UNROLL for (int i = 0; i < STRIP_VECTORS; i++) {
      totals[i] = wasm_f32x4_convert_i32x4(wasm_i32x4_sub(totals[i], total_excess));
    }
    store_strip(output + column, totals, columns - column);
  }
}

#define ACCUMULATE(Element)                                                                        \
  for (Element total = *(Element *)output; count; count--, input += step)                          \
  *(Element *)(output += step) = total += *(const Element *)input

void accumulate_line(Type type, size_t count, ptrdiff_t step, char *output, const char *input) {
  switch (type) {
  case LW_FLOAT32: ACCUMULATE(float); break;
  case LW_FLOAT64: ACCUMULATE(double); break;
  case LW_INT32: ACCUMULATE(uint32_t); break;
  default: ACCUMULATE(uint64_t); break;
  }
}
