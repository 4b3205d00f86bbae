#include "kernels/rotary.h"

#include "kernels/simd.h"

void rotate_pairs(size_t pairs, bool interleaved, float *output, const float *input,
                  const float *cosines, const float *sines) {
  for (size_t i = 0; i < pairs; i += FLOAT_LANES) {
    size_t first = interleaved ? 2 * i : i, second = first + (interleaved ? FLOAT_LANES : pairs);
    v128_t a = wasm_v128_load(input + first), b = wasm_v128_load(input + second);
    v128_t x = interleaved ? wasm_i32x4_shuffle(a, b, 0, 2, 4, 6) : a;
    v128_t y = interleaved ? wasm_i32x4_shuffle(a, b, 1, 3, 5, 7) : b;
    v128_t cosine = wasm_v128_load(cosines + i), sine = wasm_v128_load(sines + i);
    a = wasm_f32x4_sub(wasm_f32x4_mul(x, cosine), wasm_f32x4_mul(y, sine));
    b = wasm_f32x4_add(wasm_f32x4_mul(x, sine), wasm_f32x4_mul(y, cosine));
    size_t bytes = (pairs - i) * sizeof(float);
    if (interleaved) {
      store_up_to(output + first, wasm_i32x4_shuffle(a, b, 0, 4, 1, 5), 2 * bytes);
      if (2 * bytes > VECTOR_BYTES)
        store_up_to(output + second, wasm_i32x4_shuffle(a, b, 2, 6, 3, 7),
                    2 * bytes - VECTOR_BYTES);
    } else {
      store_up_to(output + first, a, bytes);
      store_up_to(output + second, b, bytes);
    }
  }
}
