#include "kernels/elementwise_integers.h"

#include "kernels/elementwise_loops.h"
#include "kernels/elementwise_math.h"

// ---- int32 ----

ALWAYS_INLINE v128_t clamp_integers(v128_t x, v128_t low, v128_t high) {
  x = wasm_i32x4_max(x, wasm_i32x4_trunc_sat_f32x4(low));
  return wasm_i32x4_min(x, wasm_i32x4_trunc_sat_f32x4(high));
}

// A quotient of doubles is never rounded as far as the next integer. Division by zero gives zero.
ALWAYS_INLINE v128_t quotient(v128_t a, v128_t b, bool floors) {
  v128_t halves[HALVES], is_zero = wasm_i32x4_eq(b, zero_lanes());
  UNROLL for (int i = 0; i < HALVES; i++, a = swap_halves(a), b = swap_halves(b)) {
    v128_t real = wasm_f64x2_div(wasm_f64x2_convert_low_i32x4(a), wasm_f64x2_convert_low_i32x4(b));
    // The integer lands in the low bits of the sum, where 2^31 wraps.
    halves[i] = wasm_f64x2_add(floors ? wasm_f64x2_floor(real) : wasm_f64x2_trunc(real),
                               DOUBLE_LANES(0x1.8p52));
  }
  return wasm_v128_andnot(wasm_i32x4_shuffle(halves[0], halves[1], 0, 2, 4, 6), is_zero);
}

ALWAYS_INLINE v128_t residue(v128_t a, v128_t b, bool floors) {
  return wasm_v128_andnot(wasm_i32x4_sub(a, wasm_i32x4_mul(quotient(a, b, floors), b)),
                          wasm_i32x4_eq(b, zero_lanes()));
}

KERNEL(absolute_int32, map_words, 1, wasm_i32x4_abs(x.a))
KERNEL(negate_int32, map_words, 1, wasm_i32x4_neg(x.a))
KERNEL(clamp_int32, map_words, 1, clamp_integers(x.a, x.alpha, x.beta))
KERNEL(not_int32, map_words, 1, wasm_v128_not(x.a))
KERNEL(add_int32, map_words, 2, wasm_i32x4_add(x.a, x.b))
KERNEL(subtract_int32, map_words, 2, wasm_i32x4_sub(x.a, x.b))
KERNEL(multiply_int32, map_words, 2, wasm_i32x4_mul(x.a, x.b))
KERNEL(divide_int32, map_words, 2, quotient(x.a, x.b, false))
KERNEL(floor_divide_int32, map_words, 2, quotient(x.a, x.b, true))
KERNEL(modulo_int32, map_words, 2, residue(x.a, x.b, true))
KERNEL(remainder_int32, map_words, 2, residue(x.a, x.b, false))
KERNEL(minimum_int32, map_words, 2, wasm_i32x4_min(x.a, x.b))
KERNEL(maximum_int32, map_words, 2, wasm_i32x4_max(x.a, x.b))
KERNEL(and_int32, map_words, 2, wasm_v128_and(x.a, x.b))
KERNEL(or_int32, map_words, 2, wasm_v128_or(x.a, x.b))
KERNEL(xor_int32, map_words, 2, wasm_v128_xor(x.a, x.b))
KERNEL(equal_int32, map_to_bools, 2, wasm_i32x4_eq(x.a, x.b))
KERNEL(not_equal_int32, map_to_bools, 2, wasm_i32x4_ne(x.a, x.b))
KERNEL(less_int32, map_to_bools, 2, wasm_i32x4_lt(x.a, x.b))
KERNEL(less_equal_int32, map_to_bools, 2, wasm_i32x4_le(x.a, x.b))
KERNEL(greater_int32, map_to_bools, 2, wasm_i32x4_gt(x.a, x.b))
KERNEL(greater_equal_int32, map_to_bools, 2, wasm_i32x4_ge(x.a, x.b))

static ElementKernel *const int32_kernels[FUNCTION_COUNT] = {
    [FN_ABS] = absolute_int32,
    [FN_NEGATE] = negate_int32,
    [FN_CLAMP] = clamp_int32,
    [FN_NOT] = not_int32,
    [FN_ADD] = add_int32,
    [FN_SUBTRACT] = subtract_int32,
    [FN_MULTIPLY] = multiply_int32,
    [FN_DIVIDE] = divide_int32,
    [FN_FLOOR_DIVIDE] = floor_divide_int32,
    [FN_MODULO] = modulo_int32,
    [FN_REMAINDER] = remainder_int32,
    [FN_MINIMUM] = minimum_int32,
    [FN_MAXIMUM] = maximum_int32,
    [FN_AND] = and_int32,
    [FN_OR] = or_int32,
    [FN_XOR] = xor_int32,
    [FN_EQUAL] = equal_int32,
    [FN_NOT_EQUAL] = not_equal_int32,
    [FN_LESS] = less_int32,
    [FN_LESS_EQUAL] = less_equal_int32,
    [FN_GREATER] = greater_int32,
    [FN_GREATER_EQUAL] = greater_equal_int32,
};

// ---- int64 ----

// From masks of 64 bits to bools.
ALWAYS_INLINE void map_longs_to_bools(size_t count, char *output, Sources from,
                                      LaneFunction *function) {
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t low = apply(function, &from, i * sizeof(int64_t));
    v128_t high = apply(function, &from, i * sizeof(int64_t) + VECTOR_BYTES);
    v128_t bools = wasm_i8x16_neg(
        wasm_i8x16_shuffle(low, high, 0, 8, 16, 24, 0, 8, 16, 24, 0, 8, 16, 24, 0, 8, 16, 24));
    store_piece(output + i, bools, FLOAT_LANES, count - i);
  }
}

KERNEL(absolute_int64, map_longs, 1, wasm_i64x2_abs(x.a))
KERNEL(negate_int64, map_longs, 1, wasm_i64x2_neg(x.a))
KERNEL(add_int64, map_longs, 2, wasm_i64x2_add(x.a, x.b))
KERNEL(subtract_int64, map_longs, 2, wasm_i64x2_sub(x.a, x.b))
KERNEL(multiply_int64, map_longs, 2, wasm_i64x2_mul(x.a, x.b))
KERNEL(minimum_int64, map_longs, 2, select_lanes(wasm_i64x2_gt(x.a, x.b), x.b, x.a))
KERNEL(maximum_int64, map_longs, 2, select_lanes(wasm_i64x2_gt(x.a, x.b), x.a, x.b))
KERNEL(equal_int64, map_longs_to_bools, 2, wasm_i64x2_eq(x.a, x.b))
KERNEL(not_equal_int64, map_longs_to_bools, 2, wasm_i64x2_ne(x.a, x.b))
KERNEL(less_int64, map_longs_to_bools, 2, wasm_i64x2_lt(x.a, x.b))
KERNEL(less_equal_int64, map_longs_to_bools, 2, wasm_i64x2_le(x.a, x.b))
KERNEL(greater_int64, map_longs_to_bools, 2, wasm_i64x2_gt(x.a, x.b))
KERNEL(greater_equal_int64, map_longs_to_bools, 2, wasm_i64x2_ge(x.a, x.b))

static ElementKernel *const int64_kernels[FUNCTION_COUNT] = {
    [FN_ABS] = absolute_int64,
    [FN_NEGATE] = negate_int64,
    [FN_ADD] = add_int64,
    [FN_SUBTRACT] = subtract_int64,
    [FN_MULTIPLY] = multiply_int64,
    [FN_MINIMUM] = minimum_int64,
    [FN_MAXIMUM] = maximum_int64,
    [FN_EQUAL] = equal_int64,
    [FN_NOT_EQUAL] = not_equal_int64,
    [FN_LESS] = less_int64,
    [FN_LESS_EQUAL] = less_equal_int64,
    [FN_GREATER] = greater_int64,
    [FN_GREATER_EQUAL] = greater_equal_int64,
};

// ---- bool ----

// Any byte but zero is true.
ALWAYS_INLINE v128_t truth(v128_t x) {
  return wasm_u8x16_min(x, wasm_u8x16_splat(1));
}

KERNEL(not_bool, map_bytes, 1, wasm_u8x16_sub_sat(wasm_u8x16_splat(1), x.a))
KERNEL(and_bool, map_bytes, 2, truth(wasm_u8x16_min(x.a, x.b)))
KERNEL(or_bool, map_bytes, 2, truth(wasm_v128_or(x.a, x.b)))
KERNEL(xor_bool, map_bytes, 2, wasm_v128_xor(truth(x.a), truth(x.b)))

static ElementKernel *bool_kernel(Function function) {
  switch (function) {
  case FN_NOT: return not_bool;
  case FN_AND: return and_bool;
  case FN_OR: return or_bool;
  case FN_XOR: return xor_bool;
  default: return NULL;
  }
}

ElementKernel *integer_element_kernel(Function function, Type type) {
  if (type == LW_BOOL) return bool_kernel(function);
  return type == LW_INT32   ? int32_kernels[function]
         : type == LW_INT64 ? int64_kernels[function]
                            : NULL;
}
