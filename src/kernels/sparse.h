// Float32 products with pruned weights, skipping the zeros. A tile of rows is transposed so that
// its rows lie in the lanes, and each remaining weight then scales one line of it.
#pragma once

#include "kernels/product.h"

enum { SPARSE_TILE_ROWS = 32 };

// A column is a SparseWeight whose `offset` counts those that follow it, and then those.
typedef struct SparseWeight {
  uint32_t offset; // Of its line in the transposed tile, in bytes.
  float value;
} SparseWeight;

// Stops early, with a result above `most`, if there are more.
size_t sparse_count(const Panels *floats, size_t most);

// Needs room for that count, and one more for each column of every panel.
void sparse_compress(const Panels *floats, SparseWeight *output);

uint64_t sparse_scratch_bytes(const Panels *floats);

// For a product whose rows are one run each, evenly spaced.
void sparse_run(const Product *product, const SparseWeight *weights, size_t row_begin,
                size_t row_end, float *scratch);
