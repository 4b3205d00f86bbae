#include "kernels/activations.h"

#include "base/sizes.h"
#include "kernels/bytes.h"
#include "kernels/vector_math.h"

enum { STRIP_BYTES = MOST_ABREAST * VECTOR_BYTES };

static __attribute__((noinline)) void copy_last(char *output, const char *strip, size_t bytes) {
  copy_run(output, strip, bytes);
}

// Returns false if there was room for only a part of the strip.
ALWAYS_INLINE bool store_results(char *output, const v128_t *x, size_t room) {
  v128_t last[2 * MOST_ABREAST];
  char *target = room >= STRIP_BYTES ? output : (char *)last;
  UNROLL for (int i = 0; i < MOST_ABREAST; i++) wasm_v128_store(target + i * VECTOR_BYTES, x[i]);
  if (room < STRIP_BYTES) copy_last(output, target, room);
  return room >= STRIP_BYTES;
}

// Inputs are loaded again where they are needed again, which is cheaper than a register.
ALWAYS_INLINE void activate_strip(Function function, const char *input, v128_t minus_alpha,
                                  v128_t *x) {
  const int count = MOST_ABREAST;
  ABREAST(x, wasm_v128_load(input + i * VECTOR_BYTES));
  if (function == FN_TANH) {
    tanh_abreast(count, x);
    return;
  }
  if (function == FN_GELU_TANH) {
    // (1 + tanh(u)) / 2 is the sigmoid of 2u.
    v128_t cubic = LANES(-1.59576912f * 0.044715f), linear = LANES(-1.59576912f);
    ABREAST(x, wasm_f32x4_mul(x[i], multiply_add(wasm_f32x4_mul(x[i], x[i]), cubic, linear)));
  } else {
    ABREAST(x, function == FN_SWISH ? wasm_f32x4_mul(x[i], minus_alpha) : wasm_f32x4_neg(x[i]));
  }
  one_plus_exp_abreast(count, x);
  SETTLE(input);
  v128_t one = LANES(1);
  UNROLL for (int i = 0; i < count; i++) {
    v128_t given = function == FN_SIGMOID ? one : wasm_v128_load(input + i * VECTOR_BYTES);
    x[i] = wasm_f32x4_div(given, x[i]);
  }
}

ALWAYS_INLINE void activate(Function function, size_t count, char *output, const char *input,
                            float alpha) {
  for (size_t left = count * sizeof(float); left > 0; left -= STRIP_BYTES) {
    v128_t x[MOST_ABREAST];
    activate_strip(function, input, wasm_f32x4_splat(-alpha), x);
    if (!store_results(output, x, left)) return;
    input += STRIP_BYTES;
    output += STRIP_BYTES;
  }
}

#define DEFINE_ACTIVATION(name, function)                                                          \
  void name(size_t count, void *output, const void *const *inputs,                                 \
            const ElementwiseParams *params) {                                                     \
    activate(function, count, output, inputs[0], params->alpha);                                   \
  }

DEFINE_ACTIVATION(activate_sigmoid, FN_SIGMOID)
DEFINE_ACTIVATION(activate_swish, FN_SWISH)
DEFINE_ACTIVATION(activate_tanh, FN_TANH)
DEFINE_ACTIVATION(activate_gelu_tanh, FN_GELU_TANH)

void activate_gelu(size_t length, void *output, const void *const *inputs,
                   const ElementwiseParams *params) {
  enum { BATCH_BYTES = 32 * STRIP_BYTES };
  (void)params;
  const int count = MOST_ABREAST;
  _Alignas(VECTOR_BYTES) char held[2][BATCH_BYTES];
  for (size_t done = 0; done < length * sizeof(float); done += BATCH_BYTES) {
    size_t bytes = MIN(length * sizeof(float) - done, BATCH_BYTES);
    const char *input = (const char *)inputs[0] + done;
    v128_t a[MOST_ABREAST], exponent[MOST_ABREAST];
    for (size_t at = 0; at < bytes; at += STRIP_BYTES) {
      ABREAST(a, wasm_v128_load(input + at + i * VECTOR_BYTES));
      gelu_exponent_abreast(count, a, exponent);
      store_results(held[0] + at, a, STRIP_BYTES);
      store_results(held[1] + at, exponent, STRIP_BYTES);
    }
    for (size_t at = 0; at < bytes; at += STRIP_BYTES) {
      ABREAST(a, wasm_v128_load(held[0] + at + i * VECTOR_BYTES));
      ABREAST(exponent, wasm_v128_load(held[1] + at + i * VECTOR_BYTES));
      gelu_excess_abreast(count, a, exponent);
      ABREAST(a, wasm_f32x4_add(a[i], wasm_f32x4_pmax(wasm_v128_load(input + at + i * VECTOR_BYTES),
                                                      zero_lanes())));
      store_results((char *)output + done + at, a, bytes - at);
    }
  }
}
