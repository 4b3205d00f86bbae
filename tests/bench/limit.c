// The most multiplies that an engine can do in a second: independent chains, all in registers.
#include <emscripten.h>

#include "kernels/simd.h"

// Enough to hide the latency, and few enough for sixteen registers.
enum { CHAINS = 12 };

// Volatile, so that the compiler can neither fold the chains nor merge them.
static volatile v128_t opaque;

ALWAYS_INLINE v128_t float_step(v128_t chain, v128_t factor) {
#if RELAXED_SIMD
  return multiply_add(factor, factor, chain);
#else
  return multiply_add(chain, factor, factor); // factor * factor would be hoisted.
#endif
}

ALWAYS_INLINE v128_t integer_step(v128_t chain, v128_t factor) {
#if RELAXED_SIMD
  return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(chain, factor, chain);
#else
  return wasm_i32x4_add(wasm_i32x4_dot_i16x8(chain, factor), factor);
#endif
}

// Returns the operations done, counting a multiply and an add as two.
ALWAYS_INLINE double spin(int rounds, v128_t (*step)(v128_t, v128_t), int multiplies_a_step) {
  v128_t chains[CHAINS], factor = opaque;
  UNROLL for (int i = 0; i < CHAINS; i++) chains[i] = opaque;
  for (int round = 0; round < rounds; round++) {
    UNROLL for (int i = 0; i < CHAINS; i++) chains[i] = step(chains[i], factor);
  }
  UNROLL for (int i = 0; i < CHAINS; i++) opaque = chains[i];
  return 2.0 * multiplies_a_step * CHAINS * rounds;
}

EMSCRIPTEN_KEEPALIVE double multiply_floats(int rounds) {
  return spin(rounds, float_step, FLOAT_LANES);
}

EMSCRIPTEN_KEEPALIVE double multiply_integers(int rounds) {
  return spin(rounds, integer_step, RELAXED_SIMD ? 16 : 8);
}
