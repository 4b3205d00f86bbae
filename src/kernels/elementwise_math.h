// The functions of four floats that only the elementwise kernels use, on the terms of
// vector_math.h. Zeros, infinities and NaN give what they do in the C library.
#pragma once

#include "base/sizes.h"
#include "kernels/vector_math.h"

// For a long function that several rare kernels call.
#define SHARED static __attribute__((noinline, unused))

// ---- Circular functions ----

// For arguments up to LARGEST_VECTOR_ANGLE.
ALWAYS_INLINE v128_t vector_tangent(v128_t x) {
  static const volatile float coefficients[] = {0.00977338757f, 0.00246392586f, 0.024839025f,
                                                0.053296864f,   0.133401781f,   0.333331048f};
  const int count = 1;
  v128_t biased = multiply_add(x, LANES(2 / PI), LANES(ROUNDING_BIAS));
  v128_t turns = wasm_f32x4_mul(wasm_f32x4_sub(biased, LANES(ROUNDING_BIAS)), LANES(0.5f));
  // For r up to 0.8.
  v128_t p, r = subtract_half_turns(x, turns), z = wasm_f32x4_mul(r, r);
  POLYNOMIAL(&p, &z, coefficients);
  p = multiply_add(wasm_f32x4_mul(p, z), r, r);
  v128_t is_odd_quarter = wasm_i32x4_shr(wasm_i32x4_shl(biased, 31), 31);
  return select_lanes(is_odd_quarter, wasm_f32x4_div(LANES(-1), p), p);
}

SHARED v128_t vector_atan2(v128_t y, v128_t x) {
  static const volatile float coefficients[] = {0.00292069186f, -0.0163679272f, 0.0432118587f,
                                                -0.0755221397f, 0.106660046f,   -0.142110556f,
                                                0.199937731f,   -0.333331525f};
  const int count = 1;
  v128_t rise = wasm_f32x4_abs(y), run = wasm_f32x4_abs(x);
  // Each operand is first once, so a NaN in either comes through.
  v128_t slope = wasm_f32x4_div(wasm_f32x4_pmin(rise, run), wasm_f32x4_pmax(run, rise));
  // Two zeros are level, and two infinities are diagonal.
  slope = select_lanes(wasm_f32x4_eq(rise, run),
                       wasm_v128_and(wasm_f32x4_ne(rise, zero_lanes()), LANES(1)), slope);
  // For slopes up to 1.
  v128_t p, z = wasm_f32x4_mul(slope, slope);
  POLYNOMIAL(&p, &z, coefficients);
  v128_t angle = multiply_add(wasm_f32x4_mul(p, z), slope, slope);
  angle = select_lanes(wasm_f32x4_gt(rise, run), wasm_f32x4_sub(LANES(PI / 2), angle), angle);
  angle = select_lanes(wasm_i32x4_shr(x, 31), wasm_f32x4_sub(LANES(PI), angle), angle);
  return copy_sign(angle, y);
}

// sqrt(1 - x^2), without the cancellation.
ALWAYS_INLINE v128_t other_leg(v128_t x) {
  return wasm_f32x4_sqrt(wasm_f32x4_mul(wasm_f32x4_sub(LANES(1), x), wasm_f32x4_add(LANES(1), x)));
}

// ---- Hyperbolic functions ----

SHARED v128_t vector_hyperbolic(v128_t x, bool is_sine) {
  // The results overflow later than the exponential does, so large arguments give up 16 for now.
  v128_t a = wasm_f32x4_pmin(wasm_f32x4_abs(x), LANES(90)), is_large = wasm_f32x4_gt(a, LANES(80));
  v128_t scale = select_lanes(is_large, LANES(8886110.52f / 2), LANES(0.5f));
  v128_t above = vector_expm1_bounded(wasm_f32x4_sub(a, wasm_v128_and(is_large, LANES(16))));
  // exp(a) = 1 + above, and exp(-a) = 1 - below.
  v128_t below = wasm_f32x4_div(above, wasm_f32x4_add(above, LANES(1)));
  return is_sine ? copy_sign(wasm_f32x4_mul(wasm_f32x4_add(above, below), scale), x)
                 : multiply_add(wasm_f32x4_mul(above, below), scale, LANES(1));
}

SHARED v128_t vector_log1p(v128_t x) {
  v128_t sum = wasm_f32x4_add(x, LANES(1));
  v128_t rounding = wasm_f32x4_div(wasm_f32x4_sub(x, wasm_f32x4_sub(sum, LANES(1))), sum);
  return wasm_f32x4_add(vector_log(sum),
                        wasm_v128_and(rounding, wasm_f32x4_eq(rounding, rounding)));
}

// log(1 + excess), where that sum tends to twice `a` and may have overflowed on the way.
ALWAYS_INLINE v128_t hyperbolic_area(v128_t a, v128_t excess) {
  v128_t is_large = wasm_f32x4_gt(a, LANES(0x1p26f));
  return wasm_f32x4_add(vector_log1p(select_lanes(is_large, a, excess)),
                        wasm_v128_and(is_large, LANES(0.693147181f)));
}

ALWAYS_INLINE v128_t vector_asinh(v128_t x) {
  v128_t a = wasm_f32x4_abs(x), square = wasm_f32x4_mul(x, x), one = LANES(1);
  v128_t divisor = wasm_f32x4_add(wasm_f32x4_sqrt(wasm_f32x4_add(square, one)), one);
  return copy_sign(hyperbolic_area(a, wasm_f32x4_add(a, wasm_f32x4_div(square, divisor))), x);
}

ALWAYS_INLINE v128_t vector_acosh(v128_t x) {
  v128_t less = wasm_f32x4_sub(x, LANES(1)), more = wasm_f32x4_add(x, LANES(1));
  return hyperbolic_area(x, multiply_add(wasm_f32x4_sqrt(less), wasm_f32x4_sqrt(more), less));
}

ALWAYS_INLINE v128_t vector_atanh(v128_t x) {
  v128_t a = wasm_f32x4_abs(x), ratio = wasm_f32x4_div(a, wasm_f32x4_sub(LANES(1), a));
  return copy_sign(wasm_f32x4_mul(vector_log1p(wasm_f32x4_add(ratio, ratio)), LANES(0.5f)), x);
}

// ---- Powers ----

// As LANES, for two doubles.
#define DOUBLE_LANES(value)                                                                        \
  ({                                                                                               \
    static const volatile double constant = (value);                                               \
    wasm_f64x2_splat(constant);                                                                    \
  })

ALWAYS_INLINE v128_t multiply_add_doubles(v128_t a, v128_t b, v128_t c) {
#if RELAXED_SIMD
  return wasm_f64x2_relaxed_madd(a, b, c);
#else
  return wasm_f64x2_add(wasm_f64x2_mul(a, b), c);
#endif
}

enum { HALVES = 2 };

ALWAYS_INLINE void promote_halves(v128_t halves[HALVES], v128_t x) {
  halves[0] = wasm_f64x2_promote_low_f32x4(x);
  halves[1] = wasm_f64x2_promote_low_f32x4(swap_halves(x));
}

// As polynomial(), for both halves.
ALWAYS_INLINE void double_polynomial(v128_t *result, const v128_t *x,
                                     const volatile double *coefficients, size_t terms) {
  const int count = HALVES;
  result[0] = result[1] = wasm_f64x2_splat(coefficients[0]);
  UNROLL for (size_t term = 1; term < terms; term++) {
    v128_t next = wasm_f64x2_splat(coefficients[term]);
    ABREAST(result, multiply_add_doubles(result[i], x[i], next));
  }
}

// 2^(exponent * log2(base)), for a base that is not negative. The product magnifies any error in
// the logarithm, so this works in double precision. That also makes exact powers come out exact.
ALWAYS_INLINE v128_t positive_power(v128_t base, v128_t exponent) {
  // log2((1 + s) / (1 - s)) / s in powers of s^2, for s up to 0.172.
  static const volatile double logarithm[] = {0.3408326360922, 0.4116674223365, 0.5770836687392,
                                              0.9617966729295, 2.88539008179};
  // 2^f, for f within 1/2 of zero.
  static const volatile double exponential[] = {0.0001535336063077,
                                                0.001339887486649,
                                                0.009618437366414,
                                                0.05550332469694,
                                                0.240226479135,
                                                0.693147202856,
                                                1};
  const int count = HALVES;
  v128_t octave, x[HALVES], y[HALVES], z[HALVES], p[HALVES], one = DOUBLE_LANES(1);
  promote_halves(x, split_octave(base, &octave));
  ABREAST(x, wasm_f64x2_div(wasm_f64x2_sub(x[i], one), wasm_f64x2_add(x[i], one)));
  ABREAST(z, wasm_f64x2_mul(x[i], x[i]));
  double_polynomial(p, z, logarithm, COUNT_OF(logarithm));
  promote_halves(y, or_extreme_logarithm(base, octave));
  ABREAST(x, multiply_add_doubles(x[i], p[i], y[i]));

  promote_halves(y, exponent);
  v128_t low = DOUBLE_LANES(-200), high = DOUBLE_LANES(200), bias = DOUBLE_LANES(0x1.8p52 + 1023);
  ABREAST(x, wasm_f64x2_pmin(wasm_f64x2_pmax(wasm_f64x2_mul(x[i], y[i]), low), high));
  ABREAST(z, wasm_f64x2_add(x[i], bias));
  ABREAST(x, wasm_f64x2_sub(x[i], wasm_f64x2_sub(z[i], bias)));
  double_polynomial(p, x, exponential, COUNT_OF(exponential));
  ABREAST(x, wasm_f32x4_demote_f64x2_zero(wasm_f64x2_mul(p[i], wasm_i64x2_shl(z[i], 52))));
  return wasm_i64x2_shuffle(x[0], x[1], 0, 2);
}

ALWAYS_INLINE v128_t is_whole(v128_t x) {
  return wasm_f32x4_eq(wasm_f32x4_trunc(x), x);
}

ALWAYS_INLINE v128_t vector_power(v128_t base, v128_t exponent) {
  v128_t magnitude = wasm_f32x4_abs(base), one = LANES(1), whole = is_whole(exponent);
  v128_t is_one =
      wasm_v128_or(wasm_f32x4_eq(magnitude, one), wasm_f32x4_eq(exponent, zero_lanes()));
  v128_t is_odd = wasm_v128_andnot(whole, is_whole(wasm_f32x4_mul(exponent, LANES(0.5f))));
  v128_t is_negative =
      wasm_v128_and(wasm_f32x4_lt(base, zero_lanes()), wasm_f32x4_gt(base, LANES(-INFINITY)));
  v128_t result = select_lanes(is_one, one, positive_power(magnitude, exponent));
  // A lane of ones is a NaN.
  return wasm_v128_or(copy_sign(result, wasm_v128_and(base, is_odd)),
                      wasm_v128_andnot(is_negative, whole));
}
