// Functions of four floats. Unless a comment says otherwise each is within four units in the last
// place, and NaN in gives NaN out. The polynomials are minimax fits over the stated ranges.
#pragma once

#include <math.h>

#include "kernels/simd.h"

// A float constant in every lane. Engines rebuild a vector literal from integer registers each time
// round a loop, in three or four instructions; the volatile makes it one broadcast load.
#define LANES(value)                                                                               \
  ({                                                                                               \
    static const volatile float constant = (value);                                                \
    wasm_f32x4_splat(constant);                                                                    \
  })

// Adding this to a float below 2^22 rounds it, and leaves the integer in the sum's low bits.
#define ROUNDING_BIAS 0x1.8p23f

#define PI 3.14159265358979323846

ALWAYS_INLINE v128_t zero_lanes(void) {
  return wasm_i32x4_const_splat(0);
}

// All ones in the first `count` lanes, of at most four.
ALWAYS_INLINE v128_t first_lanes(size_t count) {
  static const int32_t window[2 * FLOAT_LANES] = {-1, -1, -1, -1};
  return wasm_v128_load(window + FLOAT_LANES - count);
}

ALWAYS_INLINE v128_t copy_sign(v128_t magnitude, v128_t sign) {
  return wasm_v128_bitselect(sign, magnitude, LANES(-0.0f));
}

// These pass on a NaN in either operand, in a third of the instructions of f32x4.min and max on
// x86.
ALWAYS_INLINE v128_t vector_minimum(v128_t a, v128_t b) {
  return wasm_v128_or(wasm_f32x4_pmin(a, b), wasm_f32x4_ne(b, b));
}

ALWAYS_INLINE v128_t vector_maximum(v128_t a, v128_t b) {
  return wasm_v128_or(wasm_f32x4_pmax(a, b), wasm_f32x4_ne(b, b));
}

ALWAYS_INLINE v128_t swap_neighbours(v128_t x) {
  return wasm_i32x4_shuffle(x, x, 1, 0, 3, 2);
}

ALWAYS_INLINE v128_t swap_halves(v128_t x) {
  return wasm_i32x4_shuffle(x, x, 2, 3, 0, 1);
}

// The sum of the lanes, in every lane.
ALWAYS_INLINE v128_t sum_across(v128_t x) {
  x = wasm_f32x4_add(x, swap_halves(x));
  return wasm_f32x4_add(x, swap_neighbours(x));
}

// ---- Exponentials ----

// These functions are long chains of dependent steps, and a processor sees too few of them at once
// to keep busy. So the hot ones work in place on `count` vectors abreast, a step at a time.
enum { MOST_ABREAST = 4 };

#define ABREAST(target, expression)                                                                \
  UNROLL for (int i = 0; i < count; i++) {                                                         \
    (target)[i] = (expression);                                                                    \
    SETTLE((target)[i]);                                                                           \
  }

// `coefficients` is a static array, highest power first; volatile for the reason that LANES gives.
#define POLYNOMIAL(result, x, coefficients)                                                        \
  polynomial(count, result, x, coefficients, sizeof(coefficients) / sizeof(float))

ALWAYS_INLINE void polynomial(int count, v128_t *result, const v128_t *x,
                              const volatile float *coefficients, size_t terms) {
  v128_t leading = wasm_f32x4_splat(coefficients[0]);
  UNROLL for (size_t term = 1; term < terms; term++) {
    v128_t next = wasm_f32x4_splat(coefficients[term]);
    ABREAST(result, multiply_add(term == 1 ? leading : result[i], x[i], next));
  }
}

// exp(x) = 2^n exp(remainder), with the remainder within ln(2) / 2 of zero. `bias` is ROUNDING_BIAS
// plus the exponent field that n = 0 should give. Leaves the remainder in x, and 2^n in `scale`:
// zero instead of a denormal.
ALWAYS_INLINE void split_exponential(int count, v128_t *x, v128_t *scale, v128_t bias) {
  v128_t n[MOST_ABREAST], factor = LANES(1.44269504f);
  ABREAST(scale, multiply_add(x[i], factor, bias));
  ABREAST(n, wasm_f32x4_sub(scale[i], bias));
  // ln(2) in two parts, the first short enough for its product to be exact.
  factor = LANES(-0.693145752f);
  ABREAST(x, multiply_add(n[i], factor, x[i]));
  factor = LANES(-1.42860677e-6f);
  ABREAST(x, multiply_add(n[i], factor, x[i]));
  ABREAST(scale, wasm_i32x4_shl(scale[i], 23));
}

// exp(x) is `factor` times `scale`, for x up to 89. Below 2e-38 that is zero, so that no step meets
// a denormal. Overwrites x.
ALWAYS_INLINE void exp_factors(int count, v128_t *x, v128_t *factor, v128_t *scale) {
  // Half the scale and twice the polynomial, because 2^128 is not a float.
  static const volatile float coefficients[] = {2 * 0.00829022937f, 2 * 0.0418983884f,
                                                2 * 0.166676402f,   2 * 0.499991447f,
                                                2 * 0.999999702f,   2};
  v128_t lowest = LANES(-87.3f);
  ABREAST(x, wasm_f32x4_pmax(x[i], lowest));
  split_exponential(count, x, scale, LANES(ROUNDING_BIAS + 126));
  POLYNOMIAL(factor, x, coefficients);
}

ALWAYS_INLINE void exp_bounded_abreast(int count, v128_t *x) {
  v128_t factor[MOST_ABREAST], scale[MOST_ABREAST];
  exp_factors(count, x, factor, scale);
  ABREAST(x, wasm_f32x4_mul(factor[i], scale[i]));
}

ALWAYS_INLINE v128_t vector_exp_bounded(v128_t x) {
  exp_bounded_abreast(1, &x);
  return x;
}

ALWAYS_INLINE v128_t vector_exp(v128_t x) {
  return vector_exp_bounded(wasm_f32x4_pmin(x, LANES(89)));
}

// exp(x) - 1, for x from -87 to 87.
ALWAYS_INLINE void expm1_bounded_abreast(int count, v128_t *x) {
  static const volatile float coefficients[] = {0.00139465544f, 0.00836664438f, 0.0416662805f,
                                                0.16666542f, 0.5f};
  v128_t p[MOST_ABREAST], scale[MOST_ABREAST];
  split_exponential(count, x, scale, LANES(ROUNDING_BIAS + 127));
  POLYNOMIAL(p, x, coefficients);
  ABREAST(x, multiply_add(wasm_f32x4_mul(p[i], x[i]), x[i], x[i]));
  v128_t one = LANES(1);
  ABREAST(x, multiply_add(x[i], scale[i], wasm_f32x4_sub(scale[i], one)));
}

ALWAYS_INLINE v128_t vector_expm1_bounded(v128_t x) {
  expm1_bounded_abreast(1, &x);
  return x;
}

// 1 + exp(x): the denominator of the sigmoid, and of the activations built on it.
ALWAYS_INLINE void one_plus_exp_abreast(int count, v128_t *x) {
  v128_t factor[MOST_ABREAST], scale[MOST_ABREAST], highest = LANES(89);
  ABREAST(x, wasm_f32x4_pmin(x[i], highest));
  exp_factors(count, x, factor, scale);
  v128_t one = LANES(1);
  ABREAST(x, multiply_add(factor[i], scale[i], one));
}

ALWAYS_INLINE void tanh_abreast(int count, v128_t *x) {
  v128_t low = LANES(-20), high = LANES(20);
  ABREAST(x, clamp_floats(wasm_f32x4_add(x[i], x[i]), low, high));
  expm1_bounded_abreast(count, x);
  v128_t two = LANES(2);
  ABREAST(x, wasm_f32x4_div(x[i], wasm_f32x4_add(x[i], two)));
}

// 1 - erf(a) = exp(a P(a)), for a from 0 to 4.
ALWAYS_INLINE v128_t vector_erf(v128_t x) {
  static const volatile float coefficients[] = {-4.07079497e-05f, 0.000381000777f, -0.00125174702f,
                                                -0.000205715623f, 0.0193217155f,   -0.102814414f,
                                                -0.636616468f,    -1.12837923f};
  const int count = 1;
  v128_t p, a = wasm_f32x4_pmin(wasm_f32x4_abs(x), LANES(4));
  POLYNOMIAL(&p, &a, coefficients);
  return copy_sign(vector_expm1_bounded(wasm_f32x4_mul(p, a)), x);
}

// GELU(x) is max(x, 0) - a T(a), with a = |x|, where the normal distribution's tail is
// T(a) = 2^(a P(a) - 1). It needs no division, and unlike 1 + erf it does not cancel for negative
// x. The error is below 3e-7 |x|. The chain is so long that it runs best as two loops.
ALWAYS_INLINE void gelu_exponent_abreast(int count, v128_t *a, v128_t *exponent) {
  static const volatile float tail[] = {1.73600245e-08f,  -6.71971691e-07f, 8.80272637e-06f,
                                        -2.36888736e-05f, -0.000564954535f, 0.00765784038f,
                                        -0.0529192276f,   -0.459071755f,    -1.15111935f};
  // At 13 the power of two becomes zero.
  v128_t highest = LANES(13), sign = LANES(-0.0f);
  ABREAST(a, wasm_f32x4_pmin(wasm_v128_andnot(a[i], sign), highest));
  POLYNOMIAL(exponent, a, tail);
}

// Turns a and P(a) into -a T(a), in `a`.
ALWAYS_INLINE void gelu_excess_abreast(int count, v128_t *a, v128_t *exponent) {
  static const volatile float minus_power[] = {-0.00132647261f, -0.00967151299f, -0.0555073358f,
                                               -0.240222424f,   -0.693147004f,   -1};
  v128_t other[MOST_ABREAST], bias = LANES(ROUNDING_BIAS + 126);
  ABREAST(other, multiply_add(exponent[i], a[i], bias));
  ABREAST(exponent, multiply_add(exponent[i], a[i], wasm_f32x4_sub(bias, other[i])));
  ABREAST(a, wasm_f32x4_mul(a[i], wasm_i32x4_shl(other[i], 23)));
  POLYNOMIAL(other, exponent, minus_power);
  ABREAST(a, wasm_f32x4_mul(a[i], other[i]));
}

// ---- Logarithms ----

// log(1 + x) = 2 atanh(x / (2 + x)), for x from -1/2 to 1.
ALWAYS_INLINE v128_t vector_log1p_bounded(v128_t x) {
  v128_t s = wasm_f32x4_div(x, wasm_f32x4_add(x, LANES(2)));
  // Below this bound the square would be denormal, and is too small to matter.
  v128_t z = wasm_f32x4_pmax(wasm_f32x4_abs(s), LANES(1e-9f));
  z = wasm_f32x4_mul(z, z);
  v128_t p = multiply_add(z, LANES(0.280244589f), LANES(0.279991418f));
  p = multiply_add(p, z, LANES(0.400216997f));
  p = multiply_add(p, z, LANES(0.666664124f));
  return wasm_f32x4_mul(s, multiply_add(p, z, LANES(2)));
}

// x = 2^octave m. Returns m, which is from sqrt(1/2) to sqrt(2) whatever x is.
ALWAYS_INLINE v128_t split_octave(v128_t x, v128_t *octave) {
  v128_t is_denormal = wasm_f32x4_lt(x, LANES(0x1p-126f));
  // A denormal's bits, read as an integer, are its value times 2^149.
  v128_t normal = select_lanes(is_denormal, wasm_f32x4_convert_i32x4(x), x);
  v128_t n = wasm_i32x4_shr(wasm_i32x4_sub(normal, LANES(0.707106781f)), 23);
  *octave = wasm_f32x4_add(wasm_f32x4_convert_i32x4(n), wasm_v128_and(is_denormal, LANES(-149)));
  return wasm_i32x4_sub(normal, wasm_i32x4_shl(n, 23));
}

// Replaces `result` with the logarithm where x is zero, infinite or NaN.
ALWAYS_INLINE v128_t or_extreme_logarithm(v128_t x, v128_t result) {
  result = select_lanes(wasm_f32x4_lt(x, LANES(INFINITY)), result, x);
  return select_lanes(wasm_f32x4_eq(x, zero_lanes()), LANES(-INFINITY), result);
}

ALWAYS_INLINE v128_t vector_log(v128_t x) {
  v128_t n, result = vector_log1p_bounded(wasm_f32x4_sub(split_octave(x, &n), LANES(1)));
  result = multiply_add(n, LANES(0.693145752f), multiply_add(n, LANES(1.42860677e-6f), result));
  return select_lanes(wasm_f32x4_lt(x, zero_lanes()), LANES(NAN), or_extreme_logarithm(x, result));
}

// ---- Circular functions ----

// vector_sine() takes arguments up to this size.
#define LARGEST_VECTOR_ANGLE 1e5f

// x - turns * pi, in double precision, for the two low lanes.
ALWAYS_INLINE v128_t subtract_low_half_turns(v128_t x, v128_t turns) {
  const double pi_head = 0x1.921fb54p1, pi_tail = 0x1.10b4611a62633p-29;
  turns = wasm_f64x2_promote_low_f32x4(turns);
  x = wasm_f64x2_promote_low_f32x4(x);
  x = wasm_f64x2_sub(x, wasm_f64x2_mul(turns, wasm_f64x2_splat(pi_head)));
  x = wasm_f64x2_sub(x, wasm_f64x2_mul(turns, wasm_f64x2_splat(pi_tail)));
  return wasm_f32x4_demote_f64x2_zero(x);
}

ALWAYS_INLINE v128_t subtract_half_turns(v128_t x, v128_t turns) {
  return wasm_i64x2_shuffle(subtract_low_half_turns(x, turns),
                            subtract_low_half_turns(swap_halves(x), swap_halves(turns)), 0, 2);
}

// sin(x + phase * pi), where the phase is 0, or 1/2 for the cosine.
ALWAYS_INLINE v128_t vector_sine(v128_t x, v128_t phase) {
  v128_t biased = wasm_f32x4_add(multiply_add(x, LANES(1 / PI), phase), LANES(ROUNDING_BIAS));
  v128_t turns = wasm_f32x4_sub(wasm_f32x4_sub(biased, LANES(ROUNDING_BIAS)), phase);
  v128_t r = subtract_half_turns(x, turns);
  // For r up to pi / 2.
  v128_t z = wasm_f32x4_mul(r, r);
  v128_t p = multiply_add(z, LANES(2.6087821e-06f), LANES(-0.000198110502f));
  p = multiply_add(p, z, LANES(0.00833308697f));
  p = multiply_add(p, z, LANES(-0.166666597f));
  p = multiply_add(wasm_f32x4_mul(p, z), r, r);
  return wasm_v128_xor(p, wasm_i32x4_shl(biased, 31));
}
