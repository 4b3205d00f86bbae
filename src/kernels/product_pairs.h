// The part of product.c that multiplies float32 rows by balanced weights, as pairs.h describes.
#pragma once

#include "kernels/gemm.h"
#include "kernels/pairs.h"

enum { PAIR_TILE_ROWS = 4, LEAST_PAIRED_ROWS = 3 * PAIR_TILE_ROWS };

// The scratch that a tile of rows needs.
static inline size_t pair_tile_bytes(size_t depth) {
  return (depth + 4) * VECTOR_BYTES;
}

// As gemm_floats(), for runs of whole vectors and a block that starts at column `first` of the
// weights. A sum depends on its tile, so every call but the last must have whole tiles.
void multiply_in_pairs(const Gemm *gemm, const Panels *weights, size_t first,
                       const char *const *inputs, size_t rows, TileRows at, char *scratch);
