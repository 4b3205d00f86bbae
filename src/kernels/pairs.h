// Winograd's inner product trades a multiply for two additions:
//
//   a0 w0 + a1 w1 = (a0 + w1)(a1 + w0) - a0 a1 - w0 w1
//
// The last two terms are summed once for a row and once for a column. That pays only on a processor
// whose adders would otherwise be idle, and it is accurate only while inputs and weights are of one
// size. So both are scaled, by powers of two, and what scaling cannot even out is multiplied
// plainly.
#pragma once

#include "kernels/panels.h"

// Of each five rows of weights, two pairs keep the adders busy, and the last the multipliers.
enum { GROUP_DEPTH = 5, GROUP_PAIRS = 2 };

// Scales `depth` vectors in place, and returns minus the sum of their pairs' products.
ALWAYS_INLINE v128_t balance_lanes(char *vectors, size_t stride, size_t depth, v128_t factors) {
  v128_t sums[GROUP_PAIRS] = {wasm_i32x4_splat(0), wasm_i32x4_splat(0)};
  for (; depth >= GROUP_DEPTH; depth -= GROUP_DEPTH, vectors += GROUP_DEPTH * stride) {
    v128_t group[GROUP_DEPTH];
    UNROLL for (size_t i = 0; i < GROUP_DEPTH; i++) {
      group[i] = wasm_f32x4_mul(wasm_v128_load(vectors + i * stride), factors);
      wasm_v128_store(vectors + i * stride, group[i]);
    }
    UNROLL for (size_t i = 0; i < GROUP_PAIRS; i++) sums[i] =
        multiply_add(group[2 * i], group[2 * i + 1], sums[i]);
  }
  for (; depth > 0; depth--, vectors += stride)
    wasm_v128_store(vectors, wasm_f32x4_mul(wasm_v128_load(vectors), factors));
  return wasm_f32x4_neg(wasm_f32x4_add(sums[0], sums[1]));
}

// For weights that are packed from now on. It changes the last bits of results.
void pairs_enable(bool enables);

// The floats that pairs_balance() needs for these weights; 0 if pairs would not pay.
size_t pairs_table_size(const Panels *panels);

// Scales each column to a mean size of 1 to 2, and fills in the panels' scales, row sizes and pair
// sums from a zeroed table. Returns false, with the panels unchanged, for weights that pairs would
// not multiply accurately.
bool pairs_balance(Panels *panels, float *table);
