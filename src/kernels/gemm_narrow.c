// A panel with few columns wastes most of a tile's lanes. These tiles put a row's consecutive
// inputs in the lanes instead, and add the lanes up at the end.
#include "kernels/gemm.h"
#include "kernels/vector_math.h"

enum { MOST_NARROW_ROWS = 6 };

// To [run][step][column][4], with zeros past the end of each run.
static void transpose_weights(const Gemm *gemm, const float *panel, size_t columns, float *output) {
  for (size_t run = 0; run < gemm->run_count; run++, panel += gemm->run_length * PANEL_COLUMNS)
    for (size_t row = 0; row < gemm->run_length; row += FLOAT_LANES) {
      v128_t block[4];
      UNROLL for (size_t i = 0; i < 4; i++) block[i] =
          row + i < gemm->run_length ? wasm_v128_load(panel + (row + i) * PANEL_COLUMNS)
                                     : wasm_f32x4_splat(0);
      transpose_4x4(block);
      UNROLL for (size_t i = 0; i < 4; i++) if (i < columns)
          wasm_v128_store(output + i * 4, block[i]);
      output += columns * FLOAT_LANES;
    }
}

ALWAYS_INLINE void multiply_step(int rows, int columns, v128_t sums[][4], const char *const *inputs,
                                 size_t at, const char *weights, const v128_t *mask) {
  v128_t weight[4];
  UNROLL for (int column = 0; column < columns; column++) weight[column] =
      wasm_v128_load(weights + column * VECTOR_BYTES);
  EACH_ROW {
    v128_t input = wasm_v128_load(inputs[row] + at);
    if (mask) input = wasm_v128_and(input, *mask);
    UNROLL for (int column = 0; column < columns; column++) sums[row][column] =
        multiply_add(input, weight[column], sums[row][column]);
  }
}

ALWAYS_INLINE void multiply_tile(const Gemm *gemm, int rows, int columns, const char *weights,
                                 const char *const *starts, v128_t *totals) {
  size_t whole_bytes = gemm->run_length / FLOAT_LANES * VECTOR_BYTES;
  size_t rest = gemm->run_length % FLOAT_LANES;
  const char *inputs[MOST_NARROW_ROWS];
  v128_t sums[MOST_NARROW_ROWS][4];
  EACH_ROW {
    inputs[row] = starts[row];
    UNROLL for (int column = 0; column < 4; column++) sums[row][column] = wasm_f32x4_splat(0);
  }
  for (size_t run = 0; run < gemm->run_count; run++) {
    size_t at = gemm->run_offsets[run], end = at + whole_bytes;
    do {
      multiply_step(rows, columns, sums, inputs, at, weights, NULL);
      weights += columns * VECTOR_BYTES;
    } while ((at += VECTOR_BYTES) != end);
    if (!rest) continue;
    // What follows a run may be NaN, which a zero weight would not hide.
    v128_t mask = first_lanes(rest);
    multiply_step(rows, columns, sums, inputs, at, weights, &mask);
    weights += columns * VECTOR_BYTES;
  }
  EACH_ROW totals[row] = sum_each_of_4(sums[row]);
}

typedef void NarrowTile(const Gemm *gemm, const char *weights, const char *const *inputs,
                        v128_t *totals);

#define DEFINE_TILE(rows, columns)                                                                 \
  static void tile_##rows##x##columns(const Gemm *gemm, const char *weights,                       \
                                      const char *const *inputs, v128_t *totals) {                 \
    multiply_tile(gemm, rows, columns, weights, inputs, totals);                                   \
  }
DEFINE_TILE(6, 1)
DEFINE_TILE(5, 2)
DEFINE_TILE(3, 3)
DEFINE_TILE(2, 4)

void gemm_narrow_prepare(const Gemm *gemm, float *scratch) {
  const char *panel = gemm->panels + gemm->end / PANEL_COLUMNS * gemm->panel_bytes;
  transpose_weights(gemm, (const float *)panel, gemm->end % PANEL_COLUMNS, scratch);
}

void gemm_narrow(const Gemm *gemm, const float *prepared, const char *const *inputs, size_t rows,
                 TileRows at) {
  static const struct {
    NarrowTile *multiply;
    size_t rows;
  } tiles[] = {{tile_6x1, 6}, {tile_5x2, 5}, {tile_3x3, 3}, {tile_2x4, 2}};
  enum { BATCH_ROWS = 30 };
  size_t kind = gemm->end % PANEL_COLUMNS - 1, first = gemm->end / PANEL_COLUMNS * PANEL_COLUMNS;
  for (size_t count; rows > 0; rows -= count, inputs += count) {
    v128_t totals[BATCH_ROWS + 1] = {0};
    count = MIN(rows, BATCH_ROWS);
    for (size_t row = 0; row < count; row += tiles[kind].rows) {
      const char *starts[MOST_NARROW_ROWS];
      for (size_t i = 0; i < MOST_NARROW_ROWS; i++) starts[i] = inputs[MIN(row + i, count - 1)];
      tiles[kind].multiply(gemm, (const char *)prepared, starts, totals + row);
    }
    finish_rows(&gemm->finish, (const char *)totals, VECTOR_BYTES, count, at, first, gemm->end);
    advance_rows(&at, &gemm->finish, count);
  }
}
