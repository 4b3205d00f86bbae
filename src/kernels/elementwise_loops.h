// The loops that make an ElementKernel of a function of vectors.
#pragma once

#include "kernels/bytes.h"
#include "kernels/elementwise.h"

// One vector of each input, and the function's constants. What a function ignores is never loaded.
typedef struct Lanes {
  v128_t a, b, c, alpha, beta;
} Lanes;

typedef v128_t LaneFunction(Lanes x);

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

ALWAYS_INLINE void map_longs(size_t count, char *output, Sources from, LaneFunction *function) {
  map_bytes(count * sizeof(int64_t), output, from, function);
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
    store_piece(output + i, bools, 2 * FLOAT_LANES, count - i);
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
