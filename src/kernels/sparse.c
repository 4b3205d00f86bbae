#include "kernels/sparse.h"

enum {
  TILE_VECTORS = SPARSE_TILE_ROWS / FLOAT_LANES,
  LINE_BYTES = SPARSE_TILE_ROWS * sizeof(float)
};

size_t sparse_count(const Panels *floats, size_t most) {
  const char *end = floats->data + panel_count(floats->columns) * floats->panel_bytes;
  size_t count = 0;
  for (const char *at = floats->data; at != end && count <= most; at += VECTOR_BYTES)
    count += (size_t)__builtin_popcount(
        wasm_i32x4_bitmask(wasm_f32x4_ne(wasm_v128_load(at), wasm_f32x4_splat(0))));
  return count;
}

void sparse_compress(const Panels *floats, SparseWeight *output) {
  for (size_t column = 0; column < round_up(floats->columns, PANEL_COLUMNS); column++) {
    const float *values =
        (const float *)(floats->data + column / PANEL_COLUMNS * floats->panel_bytes) +
        column % PANEL_COLUMNS;
    SparseWeight *head = output++;
    for (size_t row = 0; row < floats->depth; row++)
      if (values[row * PANEL_COLUMNS] != 0)
        *output++ = (SparseWeight){(uint32_t)(row * LINE_BYTES), values[row * PANEL_COLUMNS]};
    head->offset = (uint32_t)(output - head - 1);
  }
}

uint64_t sparse_scratch_bytes(const Panels *floats) {
  uint64_t columns = round_up(floats->columns, PANEL_COLUMNS);
  return (round_up(floats->depth, FLOAT_LANES) + PANEL_COLUMNS + columns) * LINE_BYTES +
         columns * COLUMN_ARRAYS * sizeof(float);
}

// Turns four rows of `floats` floats into that many rows of four, `stride` bytes apart.
static void transpose_strip(const char *const shared[4], size_t floats, char *output,
                            size_t stride) {
  const char *rows[4] = {shared[0], shared[1], shared[2], shared[3]};
  for (size_t at = 0; at < floats * sizeof(float); at += VECTOR_BYTES) {
    v128_t block[4];
    UNROLL for (int i = 0; i < 4; i++) block[i] = wasm_v128_load(rows[i] + at);
    transpose_4x4(block);
    UNROLL for (int i = 0; i < 4; i++, output += stride) wasm_v128_store(output, block[i]);
  }
}

// Returns the next panel's weights.
static const SparseWeight *multiply_panel(const SparseWeight *weights, const char *lines,
                                          char *output) {
  for (const char *last = output + PANEL_COLUMNS * LINE_BYTES; output != last;
       output += LINE_BYTES) {
    v128_t sums[TILE_VECTORS];
    UNROLL for (int i = 0; i < TILE_VECTORS; i++) sums[i] = wasm_f32x4_splat(0);
    const SparseWeight *end = weights + 1 + weights->offset;
    for (weights++; weights != end; weights++) {
      const char *line = lines + weights->offset;
      v128_t value = wasm_v128_load32_splat(&weights->value);
      UNROLL for (int i = 0; i < TILE_VECTORS; i++) sums[i] =
          multiply_add(wasm_v128_load(line + i * VECTOR_BYTES), value, sums[i]);
    }
    UNROLL for (int i = 0; i < TILE_VECTORS; i++)
        wasm_v128_store(output + i * VECTOR_BYTES, sums[i]);
  }
  return weights;
}

void sparse_run(const Product *product, const SparseWeight *weights, size_t row_begin,
                size_t row_end, float *scratch) {
  size_t depth = product->weights.depth, columns = product->weights.columns;
  size_t sums_stride = round_up(columns, PANEL_COLUMNS) * sizeof(float);
  char *lines = (char *)scratch, *panel = lines + round_up(depth, FLOAT_LANES) * LINE_BYTES;
  char *sums = panel + PANEL_COLUMNS * LINE_BYTES;
  Finish finish = {.output_stride = product->output_stride,
                   .residual_stride = product->residual_stride,
                   .residual_columns = product->residual_columns};
  columns_prepare(&finish, &product->epilogue, 0, columns, NULL,
                  (float *)(sums + SPARSE_TILE_ROWS * sums_stride));
  for (size_t row = row_begin; row < row_end; row += SPARSE_TILE_ROWS) {
    size_t count = MIN(SPARSE_TILE_ROWS, row_end - row);
    const char *four[4];
    for (size_t first = 0; first < SPARSE_TILE_ROWS; first += 4) {
      for (size_t i = 0; i < 4; i++)
        four[i] = product->input + (row + MIN(first + i, count - 1)) * product->rows.steps[0];
      transpose_strip(four, depth, lines + first * sizeof(float), LINE_BYTES);
    }
    const SparseWeight *next = weights;
    for (size_t column = 0; column < columns; column += 4) {
      if (column % PANEL_COLUMNS == 0) next = multiply_panel(next, lines, panel);
      for (size_t i = 0; i < 4; i++) four[i] = panel + (column % PANEL_COLUMNS + i) * LINE_BYTES;
      transpose_strip(four, count, sums + column * sizeof(float), sums_stride);
    }
    TileRows at = {.output = product->output + row * product->output_stride};
    if (product->residual) at.residual = product->residual + row * product->residual_stride;
    finish_rows(&finish, sums, sums_stride, count, at, 0, columns);
    epilogue_activate(&product->epilogue, at.output, product->output_stride, count, columns);
  }
}
