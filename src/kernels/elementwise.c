#include "kernels/elementwise.h"

#include "kernels/activations.h"
#include "kernels/elementwise_scalar.h"
#include "kernels/vector_math.h"

// One vector of each input, and the function's constants. What a function ignores is never loaded.
typedef struct Lanes {
  v128_t a, b, c, alpha, beta;
} Lanes;

typedef v128_t LaneFunction(Lanes x);

// ---- Loops ----

typedef struct Sources {
  const char *a, *b, *c;
  v128_t alpha, beta;
} Sources;

ALWAYS_INLINE Sources sources(const void *const *inputs, const ElementwiseParams *params,
                              int arity) {
  return (Sources){inputs[0], inputs[arity > 1], inputs[arity - 1], wasm_f32x4_splat(params->alpha),
                   wasm_f32x4_splat(params->beta)};
}

ALWAYS_INLINE v128_t apply(LaneFunction *function, const Sources *from, size_t offset) {
  return function((Lanes){wasm_v128_load(from->a + offset), wasm_v128_load(from->b + offset),
                          wasm_v128_load(from->c + offset), from->alpha, from->beta});
}

// For long functions, whose loop overhead is nothing beside a second copy of their code.
ALWAYS_INLINE void map_bytes(size_t bytes, char *output, Sources from, LaneFunction *function) {
  for (size_t offset = 0; offset < bytes; offset += VECTOR_BYTES)
    store_up_to(output + offset, apply(function, &from, offset), bytes - offset);
}

ALWAYS_INLINE void map_words(size_t count, char *output, Sources from, LaneFunction *function) {
  map_bytes(count * sizeof(float), output, from, function);
}

// For the short functions that real models spend time in.
ALWAYS_INLINE void map_unrolled(size_t count, char *output, Sources from, LaneFunction *function) {
  enum { VECTORS = 4, BYTES = VECTORS * VECTOR_BYTES };
  for (; count >= VECTORS * FLOAT_LANES; count -= VECTORS * FLOAT_LANES) {
    v128_t results[VECTORS];
    UNROLL for (int i = 0; i < VECTORS; i++) results[i] = apply(function, &from, i * VECTOR_BYTES);
    UNROLL for (int i = 0; i < VECTORS; i++) wasm_v128_store(output + i * VECTOR_BYTES, results[i]);
    from.a += BYTES, from.b += BYTES, from.c += BYTES, output += BYTES;
  }
  map_words(count, output, from, function);
}

// From masks of 32 bits to bools.
ALWAYS_INLINE void map_to_bools(size_t count, char *output, Sources from, LaneFunction *function) {
  for (size_t i = 0; i < count; i += 2 * FLOAT_LANES) {
    v128_t masks =
        wasm_i16x8_narrow_i32x4(apply(function, &from, i * sizeof(float)),
                                apply(function, &from, i * sizeof(float) + VECTOR_BYTES));
    v128_t bools = wasm_i8x16_neg(wasm_i8x16_narrow_i16x8(masks, masks));
    store_partial(output + i, bools, count - i < 2 * FLOAT_LANES ? count - i : 2 * FLOAT_LANES);
  }
}

// Defines the ElementKernel `name`, in which `loop` evaluates an expression of `Lanes x`.
#define KERNEL(name, loop, arity, expression)                                                      \
  ALWAYS_INLINE v128_t name##_lanes(Lanes x) {                                                     \
    return expression;                                                                             \
  }                                                                                                \
  static void name(size_t count, void *output, const void *const *inputs,                          \
                   const ElementwiseParams *params) {                                              \
    loop(count, output, sources(inputs, params, arity), name##_lanes);                             \
  }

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

// Replaces the lanes that are too large for vector_sine().
static v128_t mend_large_angles(v128_t x, v128_t result, double (*function)(double)) {
  float angles[FLOAT_LANES], results[FLOAT_LANES];
  wasm_v128_store(angles, x);
  wasm_v128_store(results, result);
  for (int i = 0; i < FLOAT_LANES; i++)
    if (fabsf(angles[i]) > LARGEST_VECTOR_ANGLE) results[i] = (float)function(angles[i]);
  return wasm_v128_load(results);
}

ALWAYS_INLINE v128_t circular(v128_t x, v128_t phase, double (*function)(double)) {
  v128_t result = vector_sine(x, phase);
  v128_t is_large = wasm_f32x4_gt(wasm_f32x4_abs(x), LANES(LARGEST_VECTOR_ANGLE));
  return wasm_v128_any_true(is_large) ? mend_large_angles(x, result, function) : result;
}

ALWAYS_INLINE v128_t clamped_sum(v128_t a, v128_t b, Lanes x) {
  return clamp_floats(wasm_f32x4_add(a, b), x.alpha, x.beta);
}

KERNEL(absolute, map_words, 1, wasm_f32x4_abs(x.a))
KERNEL(negate, map_words, 1, wasm_f32x4_neg(x.a))
KERNEL(sign, map_words, 1, sign_of(x.a))
KERNEL(round_down, map_words, 1, wasm_f32x4_floor(x.a))
KERNEL(round_up, map_words, 1, wasm_f32x4_ceil(x.a))
KERNEL(round_to_even, map_words, 1, wasm_f32x4_nearest(x.a))
KERNEL(round_away, map_words, 1, rounded_away(x.a))
KERNEL(square, map_unrolled, 1, squared(x.a))
KERNEL(root, map_words, 1, wasm_f32x4_sqrt(x.a))
KERNEL(reciprocal_root, map_words, 1, wasm_f32x4_div(LANES(1), wasm_f32x4_sqrt(x.a)))
KERNEL(reciprocal, map_words, 1, wasm_f32x4_div(LANES(1), x.a))
KERNEL(exponential, map_words, 1, vector_exp(x.a))
KERNEL(logarithm, map_words, 1, vector_log(x.a))
KERNEL(error_function, map_words, 1, vector_erf(x.a))
KERNEL(sine, map_words, 1, circular(x.a, zero_lanes(), sin))
KERNEL(cosine, map_words, 1, circular(x.a, LANES(0.5f), cos))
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
KERNEL(minimum, map_words, 2, vector_minimum(x.a, x.b))
KERNEL(maximum, map_words, 2, vector_maximum(x.a, x.b))
KERNEL(squared_difference, map_words, 2, squared(wasm_f32x4_sub(x.a, x.b)))
KERNEL(prelu, map_unrolled, 2, where_negative(x.a, wasm_f32x4_mul(x.a, x.b)))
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
    [FN_FLOOR] = round_down,
    [FN_CEIL] = round_up,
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
    [FN_TANH] = activate_tanh,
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
    [FN_MINIMUM] = minimum,
    [FN_MAXIMUM] = maximum,
    [FN_SQUARED_DIFFERENCE] = squared_difference,
    [FN_PRELU] = prelu,
    [FN_EQUAL] = equal,
    [FN_NOT_EQUAL] = not_equal,
    [FN_LESS] = less,
    [FN_LESS_EQUAL] = less_equal,
    [FN_GREATER] = greater,
    [FN_GREATER_EQUAL] = greater_equal,
    [FN_ADD_CLAMP] = add_clamp,
    [FN_MULTIPLY_ADD] = multiply_add_clamp,
};

// ---- int32 ----

ALWAYS_INLINE v128_t clamp_integers(v128_t x, v128_t low, v128_t high) {
  x = wasm_i32x4_max(x, wasm_i32x4_trunc_sat_f32x4(low));
  return wasm_i32x4_min(x, wasm_i32x4_trunc_sat_f32x4(high));
}

KERNEL(absolute_int32, map_words, 1, wasm_i32x4_abs(x.a))
KERNEL(negate_int32, map_words, 1, wasm_i32x4_neg(x.a))
KERNEL(clamp_int32, map_words, 1, clamp_integers(x.a, x.alpha, x.beta))
KERNEL(not_int32, map_words, 1, wasm_v128_not(x.a))
KERNEL(add_int32, map_words, 2, wasm_i32x4_add(x.a, x.b))
KERNEL(subtract_int32, map_words, 2, wasm_i32x4_sub(x.a, x.b))
KERNEL(multiply_int32, map_words, 2, wasm_i32x4_mul(x.a, x.b))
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

// ---- Selection, by element size ----

ALWAYS_INLINE void select_elements(size_t count, char *output, const void *const *inputs,
                                   size_t size) {
  const char *condition = inputs[0], *chosen = inputs[1], *otherwise = inputs[2];
  size_t bytes = count * size;
  for (size_t offset = 0; offset < bytes; offset += VECTOR_BYTES) {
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
  if (type == LW_BOOL) return bool_kernel(function);
  if (type == LW_INT32) return int32_kernels[function];
  if (type == LW_FLOAT32 && float32_kernels[function]) return float32_kernels[function];
  return scalar_element_kernel(function, type);
}
