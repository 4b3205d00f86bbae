#include "kernels/gemm.h"

#include "kernels/gemm_step.h"

// A single row deals its steps out to this many sums, to keep the multipliers busy.
enum { ROW_CHAINS = 4 };

ALWAYS_INLINE size_t step_bytes(Operands operands) {
  return operands == WIDE_BYTES ? 8 : 4;
}

ALWAYS_INLINE void start_sums(const Finish *finish, Operands operands, int rows, v128_t sums[][2],
                              size_t column) {
  static const int32_t zeros[PANEL_COLUMNS];
  const void *first = zeros;
  if (operands >= BYTES)
    first = finish->offsets + column;
  else if (operands == FLOATS && finish->biases && !finish->scales)
    first = finish->biases + column;
  EACH_HALF {
    v128_t value = wasm_v128_load((const char *)first + half * VECTOR_BYTES);
    EACH_ROW sums[row][half] = value;
  }
}

ALWAYS_INLINE void accumulate(const Gemm *gemm, Operands operands, int rows, v128_t sums[][2],
                              const char *const *starts, const char *weights) {
  const size_t element_bytes = operands == FLOATS ? 4 : operands == WORDS ? 2 : 1;
  const size_t run_bytes = gemm->run_length * element_bytes * PANEL_COLUMNS;
  const uint32_t *offset = gemm->run_offsets;
  const uint32_t *offsets_end = operands == FLOATS ? offset + gemm->run_count : NULL;
  do {
    const char *inputs[TILE_ROWS], *run_end = weights + run_bytes;
    EACH_ROW inputs[row] = starts[row] + (operands == FLOATS ? *offset : 0);
    if (rows == 1) {
      const char *whole_end = run_end - run_bytes % (ROW_CHAINS * PANEL_ROW_BYTES);
      for (; weights != whole_end; weights += ROW_CHAINS * PANEL_ROW_BYTES) {
        UNROLL for (size_t i = 0; i < ROW_CHAINS; i++) multiply_step(
            operands, 1, sums + i, (const char *[]){inputs[0] + i * step_bytes(operands)},
            weights + i * PANEL_ROW_BYTES);
        inputs[0] += ROW_CHAINS * step_bytes(operands);
      }
      if (weights == run_end) continue;
    }
    do {
      multiply_step(operands, rows, sums, inputs, weights);
      EACH_ROW inputs[row] += step_bytes(operands);
    } while ((weights += PANEL_ROW_BYTES) != run_end);
  } while (operands == FLOATS && ++offset != offsets_end);
}

ALWAYS_INLINE void finish_tile(const Gemm *gemm, Operands operands, const TileRows *at, int rows,
                               v128_t sums[][2], size_t column) {
  const Finish *finish = &gemm->finish;
  if (operands == FLOATS) {
    finish_float_tile(finish, at, rows, sums, column, gemm->begin, gemm->end);
  } else if (operands == WORDS) {
    convert_sums(at, rows, sums);
    add_residual(finish, at, rows, sums, column);
    store_tile(finish, at, rows, sums, 4, column, gemm->begin, gemm->end);
  } else {
    finish_integers(finish, at, rows, sums, column, gemm->begin, gemm->end);
  }
}

ALWAYS_INLINE void multiply_tile(const Gemm *gemm, Operands operands, int rows,
                                 const char *const *inputs, const TileRows *at) {
  const char *panel = gemm->panels;
  for (size_t column = 0; column < gemm->end; column += PANEL_COLUMNS) {
    v128_t sums[TILE_ROWS][2];
    start_sums(&gemm->finish, operands, rows, sums, column);
    UNROLL for (int i = 1; i < ROW_CHAINS && rows == 1; i++) EACH_HALF sums[i][half] =
        wasm_i32x4_splat(0);
    accumulate(gemm, operands, rows, sums, inputs, panel);
    panel += gemm->panel_bytes;
    UNROLL for (int i = 1; i < ROW_CHAINS && rows == 1; i++) EACH_HALF sums[0][half] =
        operands == FLOATS ? wasm_f32x4_add(sums[0][half], sums[i][half])
                           : wasm_i32x4_add(sums[0][half], sums[i][half]);
    finish_tile(gemm, operands, at, rows, sums, column);
  }
}

// Engines allocate registers function by function, so each tile is one of its own.
typedef void TileFunction(const Gemm *gemm, const char *const *inputs, const TileRows *at);

#define DEFINE_TILE(name, operands, rows)                                                          \
  static void name(const Gemm *gemm, const char *const *inputs, const TileRows *at) {              \
    multiply_tile(gemm, operands, rows, inputs, at);                                               \
  }

// A kind's tiles, by their rows; the largest is the fastest.
typedef struct TileSet {
  size_t most_rows;
  TileFunction *tiles[TILE_ROWS + 1];
} TileSet;

DEFINE_TILE(floats_1, FLOATS, 1)
DEFINE_TILE(floats_3, FLOATS, 3)
DEFINE_TILE(floats_4, FLOATS, 4)

DEFINE_TILE(words_1, WORDS, 1)
DEFINE_TILE(words_4, WORDS, 4)
static const TileSet word_tiles = {4, {[1] = words_1, [4] = words_4}};

DEFINE_TILE(wide_1, WIDE_BYTES, 1)
DEFINE_TILE(wide_3, WIDE_BYTES, 3)
DEFINE_TILE(wide_4, WIDE_BYTES, 4)
static const TileSet wide_tiles = {4, {[1] = wide_1, [3] = wide_3, wide_4}};

#if RELAXED_SIMD
DEFINE_TILE(floats_5, FLOATS, 5)
DEFINE_TILE(floats_6, FLOATS, 6)
DEFINE_TILE(bytes_1, BYTES, 1)
DEFINE_TILE(bytes_4, BYTES, 4)
DEFINE_TILE(bytes_5, BYTES, 5)
DEFINE_TILE(bytes_6, BYTES, 6)
static const TileSet float_tiles = {6,
                                    {[1] = floats_1, [3] = floats_3, floats_4, floats_5, floats_6}};
static const TileSet byte_tiles = {6, {[1] = bytes_1, [4] = bytes_4, bytes_5, bytes_6}};
#else
// A separate multiply needs a register for its product, and older engines load every input first.
static const TileSet float_tiles = {4, {[1] = floats_1, [3] = floats_3, floats_4}};
#define byte_tiles wide_tiles
#endif

static size_t engine_most_rows = TILE_ROWS;

void gemm_use_short_tiles(void) {
  engine_most_rows = 4;
}

static void multiply_rows(const Gemm *gemm, const TileSet *set, const char *const *inputs,
                          size_t rows, TileRows at) {
  size_t most = MIN(set->most_rows, engine_most_rows);
  while (rows > 0) {
    // The last rows are shared evenly among a few tiles, so that none is left thin.
    size_t count = rows >= 4 * most ? most : divide_up(rows, divide_up(rows, most));
    while (!set->tiles[count]) count--;
    set->tiles[count](gemm, inputs, &at);
    advance_rows(&at, &gemm->finish, count);
    inputs += count;
    rows -= count;
  }
}

void gemm_floats(const Gemm *gemm, const char *const *inputs, size_t rows, TileRows at) {
  multiply_rows(gemm, &float_tiles, inputs, rows, at);
}

void gemm_words(const Gemm *gemm, const char *const *inputs, size_t rows, TileRows at) {
  multiply_rows(gemm, &word_tiles, inputs, rows, at);
}

void gemm_integers(const Gemm *gemm, DotScheme scheme, const char *const *inputs, size_t rows,
                   TileRows at) {
  multiply_rows(gemm, scheme == DOT_WIDE ? &wide_tiles : &byte_tiles, inputs, rows, at);
}
