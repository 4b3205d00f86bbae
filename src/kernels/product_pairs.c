#include "kernels/product_pairs.h"

#include "kernels/gemm_step.h"
#include "kernels/vector_math.h"

// Weights of up to the first size stay in the second-level cache while tile after tile is scaled
// and passes by them. More are taken in parts of the second size, after all the tiles have been
// scaled.
enum { RESIDENT_BYTES = 512 << 10, PART_BYTES = 256 << 10 };

// A tile of rows, one in each lane.
typedef struct PairTile {
  float sums[PAIR_TILE_ROWS], scales[PAIR_TILE_ROWS];
  size_t paired_depth; // 0 if these rows are to be multiplied plainly.
  _Alignas(VECTOR_BYTES) char inputs[];
} PairTile;

// Sums of squares for each row: of the inputs, and of each times the size of the weights it meets.
typedef struct Energy {
  v128_t all, weighed;
} Energy;

static Energy transpose_inputs(const Gemm *gemm, const char *const *rows, const float *sizes,
                               char *output) {
  const char *inputs[PAIR_TILE_ROWS] = {rows[0], rows[1], rows[2], rows[3]};
  v128_t all[2] = {zero_lanes(), zero_lanes()}, weighed[2] = {zero_lanes(), zero_lanes()};
  for (size_t run = 0; run < gemm->run_count; run++) {
    size_t at = gemm->run_offsets[run];
    for (size_t end = at + gemm->run_length * sizeof(float); at != end; at += VECTOR_BYTES) {
      v128_t block[4];
      UNROLL for (int i = 0; i < 4; i++) block[i] = wasm_v128_load(inputs[i] + at);
      transpose_4x4(block);
      UNROLL for (int i = 0; i < 4; i++) {
        wasm_v128_store(output + i * VECTOR_BYTES, block[i]);
        v128_t felt = wasm_f32x4_mul(block[i], wasm_v128_load32_splat(sizes + i));
        all[i % 2] = multiply_add(block[i], block[i], all[i % 2]);
        weighed[i % 2] = multiply_add(felt, felt, weighed[i % 2]);
      }
      output += 4 * VECTOR_BYTES;
      sizes += 4;
    }
  }
  return (Energy){wasm_f32x4_add(all[0], all[1]), wasm_f32x4_add(weighed[0], weighed[1])};
}

static void scale_inputs(const Gemm *gemm, const Panels *weights, const char *const *rows,
                         PairTile *tile) {
  Energy energy = transpose_inputs(gemm, rows, weights->row_sizes, tile->inputs);
  v128_t mean = wasm_f32x4_div(energy.all, wasm_f32x4_splat((float)weights->depth));
  // The last test fails where large inputs meet weak weights, as when features have other units.
  v128_t is_even = wasm_v128_and(
      wasm_v128_and(wasm_f32x4_gt(mean, LANES(0x1p-100f)), wasm_f32x4_lt(mean, LANES(0x1p100f))),
      wasm_f32x4_gt(energy.weighed, wasm_f32x4_mul(energy.all, LANES(0x1p-10f))));
  v128_t scales = LANES(1), sums = zero_lanes();
  tile->paired_depth = 0;
  if (wasm_i32x4_all_true(is_even)) {
    scales = wasm_v128_and(wasm_f32x4_sqrt(mean), LANES(INFINITY));

    sums =
        balance_lanes(tile->inputs, VECTOR_BYTES, weights->depth, wasm_f32x4_div(LANES(1), scales));
    tile->paired_depth = weights->depth / GROUP_DEPTH * GROUP_DEPTH;
  }
  wasm_v128_store(tile->scales, scales);
  wasm_v128_store(tile->sums, sums);
}

// The second four columns' operands come from the first four's, by adding the difference of their
// weights. That saves the two registers that allow a fourth row.
ALWAYS_INLINE void multiply_pair(v128_t sums[][2], const char *inputs, const char *weights,
                                 v128_t minus_one) {
  const int rows = PAIR_TILE_ROWS;
  v128_t steps[2][2];
  UNROLL for (int i = 0; i < 2; i++) {
    const char *crossed = weights + (1 - i) * PANEL_ROW_BYTES;
    steps[i][0] = wasm_v128_load(crossed);
    steps[i][1] = multiply_add(steps[i][0], minus_one, wasm_v128_load(crossed + VECTOR_BYTES));
    SETTLE(steps[i][1]);
  }
  EACH_ROW {
    v128_t operands[2];
    EACH_HALF {
      UNROLL for (int i = 0; i < 2; i++) {
        if (!half) operands[i] = wasm_v128_load32_splat(inputs + i * VECTOR_BYTES + row * 4);
        operands[i] = wasm_f32x4_add(operands[i], steps[i][half]);
        SETTLE(operands[i]);
      }
      sums[row][half] = multiply_add(operands[0], operands[1], sums[row][half]);
      SETTLE(sums[row][half]);
    }
  }
}

ALWAYS_INLINE void multiply_plainly(v128_t sums[][2], const char *inputs, const char *weights) {
  multiply_step(FLOATS, PAIR_TILE_ROWS, sums,
                (const char *[]){inputs, inputs + 4, inputs + 8, inputs + 12}, weights);
}

static __attribute__((noinline)) void multiply_tile(const Gemm *gemm, const float *pair_sums,
                                                    const PairTile *tile, const TileRows *at,
                                                    size_t column, size_t end) {
  const int rows = PAIR_TILE_ROWS;
  const char *weights = gemm->panels + column / PANEL_COLUMNS * gemm->panel_bytes;
  for (; column < end; column += PANEL_COLUMNS) {
    v128_t sums[PAIR_TILE_ROWS][2];
    const char *inputs = tile->inputs, *panel_end = weights + gemm->panel_bytes;
    if (tile->paired_depth) {
      EACH_ROW EACH_HALF sums[row][half] =
          wasm_f32x4_add(wasm_v128_load(pair_sums + column + half * FLOAT_LANES),
                         wasm_v128_load32_splat(tile->sums + row));
      const char *pairs_end = weights + tile->paired_depth * PANEL_ROW_BYTES;
      v128_t minus_one = LANES(-1);
      do {
        UNROLL for (int i = 0; i < 2 * GROUP_PAIRS; i += 2) multiply_pair(
            sums, inputs + i * VECTOR_BYTES, weights + i * PANEL_ROW_BYTES, minus_one);
        multiply_plainly(sums, inputs + 2 * GROUP_PAIRS * VECTOR_BYTES,
                         weights + 2 * GROUP_PAIRS * PANEL_ROW_BYTES);
        inputs += GROUP_DEPTH * VECTOR_BYTES;
      } while ((weights += GROUP_DEPTH * PANEL_ROW_BYTES) != pairs_end);
    } else {
      EACH_ROW EACH_HALF sums[row][half] = zero_lanes();
    }
    for (; weights != panel_end; weights += PANEL_ROW_BYTES, inputs += VECTOR_BYTES)
      multiply_plainly(sums, inputs, weights);
    scale_rows(tile->scales, rows, sums);
    finish_float_tile(&gemm->finish, at, rows, sums, column, 0, end);
  }
}

void multiply_in_pairs(const Gemm *gemm, const Panels *weights, size_t first,
                       const char *const *inputs, size_t rows, TileRows at, char *scratch) {
  bool is_resident = panel_count(gemm->end) * gemm->panel_bytes <= RESIDENT_BYTES;
  size_t width = is_resident ? gemm->end : divide_up(PART_BYTES, gemm->panel_bytes) * PANEL_COLUMNS;
  size_t tile_step = is_resident ? 0 : pair_tile_bytes(weights->depth);
  size_t tiles = rows / PAIR_TILE_ROWS;
  for (size_t column = 0; column < gemm->end; column += width) {
    TileRows place = at;
    for (size_t i = 0; i < tiles; i++, advance_rows(&place, &gemm->finish, PAIR_TILE_ROWS)) {
      PairTile *tile = (PairTile *)(scratch + i * tile_step);
      if (column == 0) scale_inputs(gemm, weights, inputs + i * PAIR_TILE_ROWS, tile);
      multiply_tile(gemm, weights->pair_sums + first, tile, &place, column,
                    MIN(column + width, gemm->end));
    }
  }
  advance_rows(&at, &gemm->finish, tiles * PAIR_TILE_ROWS);
  gemm_floats(gemm, inputs + tiles * PAIR_TILE_ROWS, rows % PAIR_TILE_ROWS, at);
}
