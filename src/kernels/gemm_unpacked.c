// One row times a matrix as it lies in memory. With so few rows, packing would cost more than the
// product: this is attention's work for each token that a decoder generates.
#include "kernels/bytes.h"
#include "kernels/gemm.h"
#include "kernels/vector_math.h"

// The matrix's columns are contiguous: four dot products at a time.
static void multiply_columns(const float *row, const float *matrix, size_t depth, size_t columns,
                             size_t stride, float *sums) {
  size_t whole = depth / FLOAT_LANES * FLOAT_LANES;
  v128_t mask = first_lanes(depth - whole);
  for (size_t column = 0; column < columns; column += 4) {
    const float *starts[4];
    v128_t partial[4];
    UNROLL for (size_t i = 0; i < 4; i++) {
      starts[i] = matrix + MIN(column + i, columns - 1) * stride;
      partial[i] = wasm_f32x4_splat(0);
    }
    for (size_t at = 0; at != whole; at += FLOAT_LANES) {
      v128_t input = wasm_v128_load(row + at);
      UNROLL for (size_t i = 0; i < 4; i++) partial[i] =
          multiply_add(wasm_v128_load(starts[i] + at), input, partial[i]);
    }
    if (whole < depth) UNROLL for (size_t i = 0; i < 4; i++) {
        v128_t last =
            wasm_f32x4_mul(wasm_v128_load(starts[i] + whole), wasm_v128_load(row + whole));
        partial[i] = wasm_f32x4_add(partial[i], wasm_v128_and(last, mask));
      }
    wasm_v128_store(sums + column, sum_each_of_4(partial));
  }
}

ALWAYS_INLINE void add_weighted_rows(const float *row, const float *matrix, size_t depth,
                                     size_t stride, int vectors, float *sums) {
  v128_t partial[8];
  UNROLL for (int i = 0; i < vectors; i++) partial[i] = wasm_v128_load(sums + i * FLOAT_LANES);
  for (const float *end = row + depth; row != end; row++, matrix += stride) {
    v128_t weight = wasm_v128_load32_splat(row);
    UNROLL for (int i = 0; i < vectors; i++) partial[i] =
        multiply_add(wasm_v128_load(matrix + i * FLOAT_LANES), weight, partial[i]);
  }
  UNROLL for (int i = 0; i < vectors; i++) wasm_v128_store(sums + i * FLOAT_LANES, partial[i]);
}

void gemm_unpacked(const float *row, const float *matrix, size_t depth, size_t columns,
                   MatrixStep stride, float *sums) {
  if (stride.column > 1) {
    multiply_columns(row, matrix, depth, columns, stride.column, sums);
    return;
  }
  fill_run((char *)sums, wasm_f32x4_splat(0), panel_count(columns) * PANEL_ROW_BYTES);
  // A few rows at a time, so that memory is read nearly in order.
  for (size_t count; depth > 0; depth -= count, row += count, matrix += count * stride.row) {
    size_t column = 0;
    count = MIN(depth, 8);
    for (; column + 32 <= columns; column += 32)
      add_weighted_rows(row, matrix + column, count, stride.row, 8, sums + column);
    for (; column < columns; column += 8)
      add_weighted_rows(row, matrix + column, count, stride.row, 2, sums + column);
  }
}
