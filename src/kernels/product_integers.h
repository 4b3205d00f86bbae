// The part of product.c that readies 8-bit rows for the dot, and accounts for their zero points.
#pragma once

#include "kernels/gemm.h"
#include "kernels/product.h"

// The most rows that go through the tiles together.
enum { MOST_CHUNK_ROWS = 16 * TILE_ROWS };

// Room for one row as bytes. Widening it takes twice that again.
static inline size_t staged_row_bytes(const Product *product) {
  return round_up(product->weights.depth, VECTOR_BYTES) + VECTOR_BYTES;
}

// For the block whose first panel starts at column `first`.
void prepare_integer_columns(const Product *product, Gemm *gemm, size_t first, float *scratch);

// `inputs` points to `count` rows, from row number `row`, and is overwritten.
void multiply_integer_rows(const Product *product, const Gemm *gemm, const char **inputs,
                           size_t row, size_t count, TileRows at, char *staged);
