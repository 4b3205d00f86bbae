// WebAssembly SIMD128, and the few operations in which the relaxed build differs. Natively the same
// intrinsics come from SIMDe, so that sanitizers see the real kernels.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __wasm__
#include <wasm_simd128.h>
#else
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/wasm/simd128.h>
#ifndef wasm_u8x16_splat // SIMDe before 0.8
#define wasm_u8x16_splat(value) wasm_i8x16_splat((int8_t)(value))
#define wasm_u16x8_splat(value) wasm_i16x8_splat((int16_t)(value))
#define wasm_i32x4_const_splat wasm_i32x4_splat
#endif
#endif

#ifdef __wasm_relaxed_simd__
#define RELAXED_SIMD 1
#else
#define RELAXED_SIMD 0
#endif

// For code written once and specialized by constant arguments.
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Before a loop of constant length over an array that must live in registers.
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL
#endif

// Makes the compiler compute a variable here, and forget what it knew of it. Engines keep the order
// that they are given, so arithmetic that sinks to its last use leaves every operand to be spilled,
// and an address that is hoisted from a loop needs a register in place of an offset.
#ifdef __wasm__
#define SETTLE(variable) __asm__ volatile("" : "+r"(variable))
#else
#define SETTLE(variable) ((void)0)
#endif

enum { FLOAT_LANES = 4, VECTOR_BYTES = 16 };

// pointer + bytes, where either may stand outside the object for now and `bytes` may have wrapped.
ALWAYS_INLINE const char *offset_pointer(const char *pointer, size_t bytes) {
  return (const char *)((uintptr_t)pointer + bytes); // NOLINT(performance-no-int-to-ptr)
}

// a * b + c, rounded once or twice.
ALWAYS_INLINE v128_t multiply_add(v128_t a, v128_t b, v128_t c) {
#if RELAXED_SIMD
  return wasm_f32x4_relaxed_madd(a, b, c);
#else
  return wasm_f32x4_add(wasm_f32x4_mul(a, b), c);
#endif
}

// sum + the two products of 16-bit numbers in each 32-bit lane.
ALWAYS_INLINE v128_t dot_words_add(v128_t a, v128_t b, v128_t sum) {
  return wasm_i32x4_add(wasm_i32x4_dot_i16x8(a, b), sum);
}

// sum + the four products of bytes in each lane. Only for schemes that dot.h has found to be exact,
// which the plain build never does.
ALWAYS_INLINE v128_t dot_bytes_add(v128_t weights, v128_t inputs, v128_t sum) {
#if RELAXED_SIMD
  return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, inputs, sum);
#else
  (void)weights, (void)inputs, (void)sum;
  __builtin_unreachable();
#endif
}

// Each 32-bit lane of `mask` is all ones, for `chosen`, or all zeros.
ALWAYS_INLINE v128_t select_lanes(v128_t mask, v128_t chosen, v128_t otherwise) {
#if RELAXED_SIMD
  return wasm_i32x4_relaxed_laneselect(chosen, otherwise, mask);
#else
  return wasm_v128_bitselect(chosen, otherwise, mask);
#endif
}

// pmin and pmax pass on a NaN in their first operand.
ALWAYS_INLINE v128_t clamp_floats(v128_t x, v128_t low, v128_t high) {
  return wasm_f32x4_pmin(wasm_f32x4_pmax(x, low), high);
}

// Stores the first `bytes` bytes of `value`, fewer than 16.
ALWAYS_INLINE void store_partial(void *destination, v128_t value, size_t bytes) {
  char *out = destination;
  if (bytes & 8) {
    wasm_v128_store64_lane(out, value, 0);
    value = wasm_i64x2_shuffle(value, value, 1, 1);
    out += 8;
  }
  if (bytes & 4) {
    wasm_v128_store32_lane(out, value, 0);
    value = wasm_u64x2_shr(value, 32);
    out += 4;
  }
  if (bytes & 2) {
    wasm_v128_store16_lane(out, value, 0);
    value = wasm_u32x4_shr(value, 16);
    out += 2;
  }
  if (bytes & 1) wasm_v128_store8_lane(out, value, 0);
}

// Stores `value`, or its first `bytes` bytes if there is no room for all of it.
ALWAYS_INLINE void store_up_to(void *destination, v128_t value, size_t bytes) {
  if (bytes >= VECTOR_BYTES)
    wasm_v128_store(destination, value);
  else
    store_partial(destination, value, bytes);
}

ALWAYS_INLINE void transpose_4x4(v128_t rows[4]) {
  v128_t low01 = wasm_i32x4_shuffle(rows[0], rows[1], 0, 4, 1, 5);
  v128_t low23 = wasm_i32x4_shuffle(rows[2], rows[3], 0, 4, 1, 5);
  v128_t high01 = wasm_i32x4_shuffle(rows[0], rows[1], 2, 6, 3, 7);
  v128_t high23 = wasm_i32x4_shuffle(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = wasm_i64x2_shuffle(low01, low23, 0, 2);
  rows[1] = wasm_i64x2_shuffle(low01, low23, 1, 3);
  rows[2] = wasm_i64x2_shuffle(high01, high23, 0, 2);
  rows[3] = wasm_i64x2_shuffle(high01, high23, 1, 3);
}

// Lane i is the sum of the lanes of vectors[i].
ALWAYS_INLINE v128_t sum_each_of_4(const v128_t vectors[4]) {
  v128_t pairs[2];
  UNROLL for (int i = 0; i < 2; i++) pairs[i] =
      wasm_f32x4_add(wasm_i32x4_shuffle(vectors[2 * i], vectors[2 * i + 1], 0, 4, 1, 5),
                     wasm_i32x4_shuffle(vectors[2 * i], vectors[2 * i + 1], 2, 6, 3, 7));
  return wasm_f32x4_add(wasm_i64x2_shuffle(pairs[0], pairs[1], 0, 2),
                        wasm_i64x2_shuffle(pairs[0], pairs[1], 1, 3));
}
