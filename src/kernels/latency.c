#include "kernels/latency.h"

#include "kernels/simd.h"

ALWAYS_INLINE int32_t run_chain(bool multiplies, int32_t length) {
  enum { LINKS = 40 }; // Enough that a loop's overhead is nothing, even in a baseline compiler.
  v128_t operand = wasm_i32x4_splat(length), x = operand;
  for (; length > 0; length -= LINKS) UNROLL for (int i = 0; i < LINKS; i++) {
      x = multiplies ? wasm_i32x4_mul(x, operand) : wasm_i32x4_add(x, operand);
      SETTLE(x);
    }
  return wasm_i32x4_extract_lane(x, 0);
}

int32_t run_integer_chain(bool multiplies, int32_t length) {
  return multiplies ? run_chain(true, length) : run_chain(false, length);
}
