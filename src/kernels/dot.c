#include "kernels/dot.h"

#include "kernels/simd.h"

#if RELAXED_SIMD
static int32_t probe(int8_t weight, int8_t input) {
  // Volatile, so that the engine answers and not the compiler.
  volatile int8_t operands[2] = {weight, input};
  v128_t sum = wasm_i32x4_relaxed_dot_i8x16_i7x16_add(
      wasm_i8x16_splat(operands[0]), wasm_i8x16_splat(operands[1]), wasm_i32x4_splat(0));
  return wasm_i32x4_extract_lane(sum, 0);
}
#endif

DotScheme dot_scheme(void) {
#if RELAXED_SIMD
  if (probe(127, -1) == 4 * 127 * 255 && probe(-128, -1) == 4 * -128 * 255) return DOT_UNSIGNED;
  if (probe(127, -128) == 4 * 127 * -128 && probe(-128, -128) == 4 * -128 * -128) return DOT_SIGNED;
#endif
  return DOT_WIDE;
}
