#include "kernels/elementwise.h"

#include "kernels/activations.h"
#include "kernels/elementwise_integers.h"
#include "kernels/elementwise_loops.h"
#include "kernels/elementwise_math.h"
#include "kernels/elementwise_scalar.h"
#include "kernels/elementwise_series.h"

// ---- float32 ----

ALWAYS_INLINE v128_t squared(v128_t x) {
  return wasm_f32x4_mul(x, x);
}

ALWAYS_INLINE v128_t where_negative(v128_t x, v128_t replacement) {
  return select_lanes(wasm_f32x4_lt(x, zero_lanes()), replacement, x);
}

ALWAYS_INLINE v128_t sign_of(v128_t x) {
  return where_negative(select_lanes(wasm_f32x4_gt(x, zero_lanes()), LANES(1), x), LANES(-1));
}

// Adding a whole half would carry the float just below it up to 1.
ALWAYS_INLINE v128_t rounded_away(v128_t x) {
  return wasm_f32x4_trunc(wasm_f32x4_add(x, copy_sign(LANES(0x1.fffffep-2f), x)));
}

ALWAYS_INLINE v128_t ramp(v128_t x, v128_t slope, v128_t offset) {
  return clamp_floats(multiply_add(x, slope, offset), zero_lanes(), LANES(1));
}

ALWAYS_INLINE v128_t elu_of(v128_t x, v128_t alpha) {
  v128_t bounded = clamp_floats(x, LANES(-20), zero_lanes());
  return where_negative(x, wasm_f32x4_mul(vector_expm1_bounded(bounded), alpha));
}

ALWAYS_INLINE v128_t softplus_of(v128_t x) {
  v128_t tail = vector_log1p_bounded(vector_exp_bounded(wasm_v128_or(x, LANES(-0.0f))));
  return wasm_f32x4_add(wasm_f32x4_pmax(x, zero_lanes()), tail);
}

// Replaces the lanes whose angles are too large for the vector functions.
static v128_t mend_large_angles(v128_t x, v128_t result, double (*function)(double)) {
  float angles[FLOAT_LANES], results[FLOAT_LANES];
  wasm_v128_store(angles, x);
  wasm_v128_store(results, result);
  for (int i = 0; i < FLOAT_LANES; i++)
    if (fabsf(angles[i]) > LARGEST_VECTOR_ANGLE) results[i] = (float)function(angles[i]);
  return wasm_v128_load(results);
}

ALWAYS_INLINE v128_t circular(v128_t x, v128_t result, double (*function)(double)) {
  v128_t is_large = wasm_f32x4_gt(wasm_f32x4_abs(x), LANES(LARGEST_VECTOR_ANGLE));
  return wasm_v128_any_true(is_large) ? mend_large_angles(x, result, function) : result;
}

ALWAYS_INLINE v128_t clamped_sum(v128_t a, v128_t b, Lanes x) {
  return clamp_floats(wasm_f32x4_add(a, b), x.alpha, x.beta);
}

KERNEL(absolute, map_words, 1, wasm_f32x4_abs(x.a))
KERNEL(negate, map_words, 1, wasm_f32x4_neg(x.a))
KERNEL(sign, map_words, 1, sign_of(x.a))
KERNEL(round_to_floor, map_words, 1, wasm_f32x4_floor(x.a))
KERNEL(round_to_ceiling, map_words, 1, wasm_f32x4_ceil(x.a))
KERNEL(round_to_even, map_words, 1, wasm_f32x4_nearest(x.a))
KERNEL(round_away, map_words, 1, rounded_away(x.a))
KERNEL(square, map_unrolled, 1, squared(x.a))
KERNEL(root, map_words, 1, wasm_f32x4_sqrt(x.a))
KERNEL(reciprocal_root, map_words, 1, wasm_f32x4_div(LANES(1), wasm_f32x4_sqrt(x.a)))
KERNEL(reciprocal, map_words, 1, wasm_f32x4_div(LANES(1), x.a))
KERNEL(exponential, map_words, 1, vector_exp(x.a))
KERNEL(logarithm, map_words, 1, vector_log(x.a))
KERNEL(error_function, map_words, 1, vector_erf(x.a))
KERNEL(sine, map_words, 1, circular(x.a, vector_sine(x.a, zero_lanes()), series_sin))
KERNEL(cosine, map_words, 1, circular(x.a, vector_sine(x.a, LANES(0.5f)), series_cos))
KERNEL(tangent, map_words, 1, circular(x.a, vector_tangent(x.a), series_tan))
KERNEL(arcsine, map_words, 1, vector_atan2(x.a, other_leg(x.a)))
KERNEL(arccosine, map_words, 1, vector_atan2(other_leg(x.a), x.a))
KERNEL(arctangent, map_words, 1, vector_atan2(x.a, LANES(1)))
KERNEL(hyperbolic_sine, map_words, 1, vector_hyperbolic(x.a, true))
KERNEL(hyperbolic_cosine, map_words, 1, vector_hyperbolic(x.a, false))
KERNEL(area_sine, map_words, 1, vector_asinh(x.a))
KERNEL(area_cosine, map_words, 1, vector_acosh(x.a))
KERNEL(area_tangent, map_words, 1, vector_atanh(x.a))
KERNEL(clamp, map_unrolled, 1, clamp_floats(x.a, x.alpha, x.beta))
KERNEL(leaky_relu, map_unrolled, 1, where_negative(x.a, wasm_f32x4_mul(x.a, x.alpha)))
KERNEL(elu, map_words, 1, elu_of(x.a, x.alpha))
KERNEL(hard_sigmoid, map_words, 1, ramp(x.a, x.alpha, x.beta))
KERNEL(hard_swish, map_unrolled, 1, wasm_f32x4_mul(x.a, ramp(x.a, LANES(1 / 6.0f), LANES(0.5f))))
KERNEL(softplus, map_words, 1, softplus_of(x.a))
KERNEL(is_nan, map_to_bools, 1, wasm_f32x4_ne(x.a, x.a))
KERNEL(add, map_unrolled, 2, wasm_f32x4_add(x.a, x.b))
KERNEL(subtract, map_unrolled, 2, wasm_f32x4_sub(x.a, x.b))
KERNEL(multiply, map_unrolled, 2, wasm_f32x4_mul(x.a, x.b))
KERNEL(divide, map_words, 2, wasm_f32x4_div(x.a, x.b))
KERNEL(floor_divide, map_words, 2, wasm_f32x4_floor(wasm_f32x4_div(x.a, x.b)))
KERNEL(power, map_words, 2, vector_power(x.a, x.b))
KERNEL(minimum, map_words, 2, vector_minimum(x.a, x.b))
KERNEL(maximum, map_words, 2, vector_maximum(x.a, x.b))
KERNEL(squared_difference, map_words, 2, squared(wasm_f32x4_sub(x.a, x.b)))
KERNEL(prelu, map_unrolled, 2, where_negative(x.a, wasm_f32x4_mul(x.a, x.b)))
KERNEL(direction, map_words, 2, vector_atan2(x.a, x.b))
KERNEL(equal, map_to_bools, 2, wasm_f32x4_eq(x.a, x.b))
KERNEL(not_equal, map_to_bools, 2, wasm_f32x4_ne(x.a, x.b))
KERNEL(less, map_to_bools, 2, wasm_f32x4_lt(x.a, x.b))
KERNEL(less_equal, map_to_bools, 2, wasm_f32x4_le(x.a, x.b))
KERNEL(greater, map_to_bools, 2, wasm_f32x4_gt(x.a, x.b))
KERNEL(greater_equal, map_to_bools, 2, wasm_f32x4_ge(x.a, x.b))
KERNEL(add_clamp, map_unrolled, 2, clamped_sum(x.a, x.b, x))
KERNEL(multiply_add_clamp, map_unrolled, 3, clamped_sum(wasm_f32x4_mul(x.a, x.b), x.c, x))

static ElementKernel *const float32_kernels[FUNCTION_COUNT] = {
    [FN_ABS] = absolute,
    [FN_NEGATE] = negate,
    [FN_SIGN] = sign,
    [FN_FLOOR] = round_to_floor,
    [FN_CEIL] = round_to_ceiling,
    [FN_ROUND] = round_to_even,
    [FN_ROUND_AWAY] = round_away,
    [FN_SQUARE] = square,
    [FN_SQRT] = root,
    [FN_RSQRT] = reciprocal_root,
    [FN_RECIPROCAL] = reciprocal,
    [FN_EXP] = exponential,
    [FN_LOG] = logarithm,
    [FN_ERF] = error_function,
    [FN_SIN] = sine,
    [FN_COS] = cosine,
    [FN_TAN] = tangent,
    [FN_ASIN] = arcsine,
    [FN_ACOS] = arccosine,
    [FN_ATAN] = arctangent,
    [FN_SINH] = hyperbolic_sine,
    [FN_COSH] = hyperbolic_cosine,
    [FN_TANH] = activate_tanh,
    [FN_ASINH] = area_sine,
    [FN_ACOSH] = area_cosine,
    [FN_ATANH] = area_tangent,
    [FN_CLAMP] = clamp,
    [FN_LEAKY_RELU] = leaky_relu,
    [FN_ELU] = elu,
    [FN_HARD_SIGMOID] = hard_sigmoid,
    [FN_HARD_SWISH] = hard_swish,
    [FN_SIGMOID] = activate_sigmoid,
    [FN_SWISH] = activate_swish,
    [FN_SOFTPLUS] = softplus,
    [FN_GELU] = activate_gelu,
    [FN_GELU_TANH] = activate_gelu_tanh,
    [FN_IS_NAN] = is_nan,
    [FN_ADD] = add,
    [FN_SUBTRACT] = subtract,
    [FN_MULTIPLY] = multiply,
    [FN_DIVIDE] = divide,
    [FN_FLOOR_DIVIDE] = floor_divide,
    [FN_POWER] = power,
    [FN_MINIMUM] = minimum,
    [FN_MAXIMUM] = maximum,
    [FN_SQUARED_DIFFERENCE] = squared_difference,
    [FN_PRELU] = prelu,
    [FN_ATAN2] = direction,
    [FN_EQUAL] = equal,
    [FN_NOT_EQUAL] = not_equal,
    [FN_LESS] = less,
    [FN_LESS_EQUAL] = less_equal,
    [FN_GREATER] = greater,
    [FN_GREATER_EQUAL] = greater_equal,
    [FN_ADD_CLAMP] = add_clamp,
    [FN_MULTIPLY_ADD] = multiply_add_clamp,
};

// ---- float64 ----

KERNEL(add_float64, map_longs, 2, wasm_f64x2_add(x.a, x.b))
KERNEL(subtract_float64, map_longs, 2, wasm_f64x2_sub(x.a, x.b))
KERNEL(multiply_float64, map_longs, 2, wasm_f64x2_mul(x.a, x.b))
KERNEL(divide_float64, map_longs, 2, wasm_f64x2_div(x.a, x.b))

static ElementKernel *float64_kernel(Function function) {
  switch (function) {
  case FN_ADD: return add_float64;
  case FN_SUBTRACT: return subtract_float64;
  case FN_MULTIPLY: return multiply_float64;
  case FN_DIVIDE: return divide_float64;
  default: return NULL;
  }
}

// ---- Selection, by element size ----

// Sixteen conditions serve four vectors of words.
ALWAYS_INLINE void select_sixteen_words(char *output, const char *condition, const char *chosen,
                                        const char *otherwise) {
  v128_t is_false = wasm_i8x16_eq(wasm_v128_load(condition), zero_lanes());
  v128_t low = wasm_i16x8_extend_low_i8x16(is_false), high = wasm_i16x8_extend_high_i8x16(is_false);
  v128_t masks[] = {wasm_i32x4_extend_low_i16x8(low), wasm_i32x4_extend_high_i16x8(low),
                    wasm_i32x4_extend_low_i16x8(high), wasm_i32x4_extend_high_i16x8(high)};
  UNROLL for (size_t i = 0; i < COUNT_OF(masks); i++) {
    size_t at = i * VECTOR_BYTES;
    wasm_v128_store(output + at, select_lanes(masks[i], wasm_v128_load(otherwise + at),
                                              wasm_v128_load(chosen + at)));
  }
}

ALWAYS_INLINE void select_elements(size_t count, char *output, const void *const *inputs,
                                   size_t size) {
  const char *condition = inputs[0], *chosen = inputs[1], *otherwise = inputs[2];
  size_t bytes = count * size, offset = 0;
  for (size_t i = 0; size == 4 && i + 16 <= count; i += 16, offset += 16 * size)
    select_sixteen_words(output + offset, condition + i, chosen + offset, otherwise + offset);
  for (; offset < bytes; offset += VECTOR_BYTES) {
    v128_t is_false = wasm_i8x16_eq(wasm_v128_load(condition + offset / size), zero_lanes());
    UNROLL for (size_t width = 1; width < size; width *= 2) is_false =
        wasm_i16x8_extend_low_i8x16(is_false);
    v128_t result = wasm_v128_bitselect(wasm_v128_load(otherwise + offset),
                                        wasm_v128_load(chosen + offset), is_false);
    store_up_to(output + offset, result, bytes - offset);
  }
}

#define SELECT_KERNEL(size)                                                                        \
  static void select_##size(size_t count, void *output, const void *const *inputs,                 \
                            const ElementwiseParams *params) {                                     \
    (void)params;                                                                                  \
    select_elements(count, output, inputs, size);                                                  \
  }

SELECT_KERNEL(1)
SELECT_KERNEL(2)
SELECT_KERNEL(4)
SELECT_KERNEL(8)

ElementKernel *element_kernel(Function function, Type type) {
  static ElementKernel *const selects[] = {NULL, select_1, select_2, [4] = select_4,
                                           [8] = select_8};
  if (function == FN_SELECT) return selects[type_size(type)];
  ElementKernel *vector = type == LW_FLOAT32   ? float32_kernels[function]
                          : type == LW_FLOAT64 ? float64_kernel(function)
                                               : integer_element_kernel(function, type);
  return vector ? vector : scalar_element_kernel(function, type);
}
