// The one driver of matrix products: output = epilogue(input x weights), a block at a time. A
// convolution is a product whose rows are found, not copied, in its input.
#pragma once

#include "kernels/columns.h"
#include "kernels/dot.h"

enum { ROW_LEVELS = 4 };

// Where each row of the input starts: row numbers count through the levels, the first fastest.
// The last level that is used has a count of 0, for no limit.
typedef struct RowMap {
  size_t counts[ROW_LEVELS];
  size_t steps[ROW_LEVELS]; // Bytes.
} RowMap;

// The scale and zero point of an 8-bit input: one pair, or one for each `rows_per_sample` rows.
typedef struct InputQuantization {
  const float *scales;     // NULL for 1.
  const void *zero_points; // Of the input's type. NULL for 0.
  size_t rows_per_sample;  // 0 for one pair.
} InputQuantization;

static inline float input_scale(const InputQuantization *quantization, size_t sample) {
  return quantization->scales ? quantization->scales[sample] : 1;
}

static inline int32_t input_zero_point(const InputQuantization *quantization, Type type,
                                       size_t sample) {
  return quantization->zero_points ? (int32_t)integer_at(type, quantization->zero_points, sample)
                                   : 0;
}

typedef struct Product {
  Type input_type; // float32; or int8 or uint8, with int8 weights in one block.
  const char *input;
  RowMap rows;
  const uint32_t *run_offsets; // As in Gemm. NULL for one run.
  size_t run_count;
  InputQuantization quantization;
  DotScheme scheme;

  // If `weights.data` is NULL, the weights are the float32 matrix `unpacked`.
  Panels weights;
  const float *unpacked;
  MatrixStep unpacked_stride;
  bool reads_in_place; // For a few rows: the weights are neither packed nor expanded.

  // From product_grid().
  bool has_narrow_end; // The last few columns have tiles of their own.
  bool uses_pairs;

  Epilogue epilogue;
  char *output;
  const char *residual;
  size_t output_stride, residual_stride; // Bytes.
  size_t residual_columns;
} Product;

typedef struct Block {
  size_t batch; // Which of a step's products.
  size_t row_begin, row_end, column_begin, column_end;
} Block;

// All the scratch that a product of float32 panels, or of `unpacked` read in place, needs.
enum { PRODUCT_SCRATCH_PER_COLUMN = (COLUMN_ARRAYS + 1) * sizeof(float) };

void product_run(const Product *product, const Block *block, void *scratch);

// How the work of some products of one size is cut into a stage's items.
typedef struct ProductGrid {
  size_t rows, columns;
  size_t block_columns, column_blocks;
  size_t tile_rows, row_tiles; // The last tile takes the remainder too, so none is left thin.
  size_t items;
  double item_cycles;
  uint64_t scratch_bytes; // For product_run().
} ProductGrid;

ProductGrid product_grid(Product *product, size_t batches, size_t rows, size_t columns);

// The largest block that starts at item `*begin` and stops before `end`, moving `*begin` past it.
Block product_next_block(const ProductGrid *grid, size_t *begin, size_t end);
