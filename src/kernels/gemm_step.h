// The innermost step of every tile.
#pragma once

#include "kernels/finish.h"

typedef enum Operands { FLOATS, WORDS, BYTES, WIDE_BYTES } Operands;

// One row of a panel times one step of `rows` inputs.
ALWAYS_INLINE void multiply_step(Operands operands, int rows, v128_t sums[][2],
                                 const char *const *inputs, const char *weights) {
  UNROLL for (int part = 0; part < (operands == WIDE_BYTES ? 2 : 1); part++) {
    v128_t weight[2];
    EACH_HALF {
      weight[half] = wasm_v128_load(weights + half * VECTOR_BYTES);
      if (operands == WIDE_BYTES)
        weight[half] = wasm_i16x8_shr(part ? weight[half] : wasm_i16x8_shl(weight[half], 8), 8);
    }
    EACH_ROW {
      v128_t input = wasm_v128_load32_splat(inputs[row] + part * 4);
      EACH_HALF {
        v128_t *sum = &sums[row][half];
        *sum = operands == FLOATS  ? multiply_add(input, weight[half], *sum)
               : operands == BYTES ? dot_bytes_add(weight[half], input, *sum)
                                   : dot_words_add(weight[half], input, *sum);
        SETTLE(*sum);
      }
    }
  }
}
