#include "kernels/pairs.h"

#include "kernels/vector_math.h"

// Scaling a row costs as much as pairs save on this many columns, and finishing a tile as much as
// they save on this much depth.
enum { OVERHEAD = 44 };

// Beside a balanced column's mean. A trained weight is seldom tiny, unless its whole row is weak.
#define TINY_WEIGHT 0x1p-8f
#define WEAK_ROW 0x1p-4f

// Random columns of the least depth average a quarter, and a Fourier basis two thirds.
#define MOST_SMOOTHNESS 0.4f

static bool is_enabled;

void pairs_enable(bool enables) {
  is_enabled = enables;
}

size_t pairs_table_size(const Panels *panels) {
  size_t depth = panels->depth;
  bool pays = is_enabled && panels->type == LW_FLOAT32 && depth % FLOAT_LANES == 0 &&
              (double)OVERHEAD / (double)depth + (double)OVERHEAD / (double)panels->columns < 1;
  return pays ? 2 * round_up(panels->columns, PANEL_COLUMNS) + depth : 0;
}

// Four columns: they start at this address in each row of their panel.
static char *strip_of(const Panels *panels, size_t column) {
  return panels->data + column / PANEL_COLUMNS * panels->panel_bytes +
         column % PANEL_COLUMNS * sizeof(float);
}

// A column of zeros has a scale of 0, so that its results are exact.
static v128_t inverse_of(v128_t scales) {
  return wasm_f32x4_div(LANES(1), wasm_f32x4_pmax(scales, LANES(0x1p-126f)));
}

// The power of two below each column's mean size, or infinity if a weight is not finite.
static v128_t find_scales(const char *strip, size_t depth) {
  v128_t sums[4] = {zero_lanes(), zero_lanes(), zero_lanes(), zero_lanes()};
  for (size_t row = 0; row < depth; row += 4)
    UNROLL for (size_t i = 0; i < 4; i++) sums[i] = wasm_f32x4_add(
        sums[i], wasm_f32x4_abs(wasm_v128_load(strip + (row + i) * PANEL_ROW_BYTES)));
  v128_t sum = wasm_f32x4_add(wasm_f32x4_add(sums[0], sums[1]), wasm_f32x4_add(sums[2], sums[3]));
  v128_t mean = wasm_f32x4_div(sum, wasm_f32x4_splat((float)depth));
  return wasm_v128_and(wasm_f32x4_pmax(wasm_v128_and(mean, LANES(INFINITY)), LANES(0x1p-126f)),
                       wasm_f32x4_ne(sum, zero_lanes()));
}

// Of the columns so far, balanced, with a quarter of them in each lane.
typedef struct Survey {
  float *row_sizes;
  v128_t most_tiny;  // Weights in one column.
  v128_t smoothness; // The sum of each one's correlation from row to row, without its sign.
} Survey;

static void survey_strip(Survey *survey, const Panels *panels, const char *strip, v128_t scales) {
  v128_t factors = inverse_of(scales), tiny = LANES(TINY_WEIGHT), counts = zero_lanes();
  v128_t share = wasm_f32x4_splat(1 / (float)panels->columns);
  v128_t products = zero_lanes(), squares = LANES(0x1p-20f);
  for (size_t row = 0; row < panels->depth; row += 4) {
    v128_t rows[4];
    UNROLL for (size_t i = 0; i < 4; i++) rows[i] =
        wasm_f32x4_mul(wasm_v128_load(strip + (row + i) * PANEL_ROW_BYTES), factors);
    products = multiply_add(rows[0], rows[1], products);
    squares = multiply_add(rows[0], rows[0], squares);
    UNROLL for (size_t i = 0; i < 4; i++) {
      rows[i] = wasm_f32x4_abs(rows[i]);
      counts = wasm_i32x4_sub(counts, wasm_f32x4_lt(rows[i], tiny));
    }
    float *sizes = survey->row_sizes + row;
    wasm_v128_store(sizes, multiply_add(sum_each_of_4(rows), share, wasm_v128_load(sizes)));
  }
  counts = wasm_v128_and(counts, wasm_f32x4_ne(scales, zero_lanes()));
  survey->most_tiny = wasm_i32x4_max(survey->most_tiny, counts);
  survey->smoothness =
      wasm_f32x4_add(survey->smoothness, wasm_f32x4_abs(wasm_f32x4_div(products, squares)));
}

// A pair's error follows the whole row of inputs, and grows with the column's sum of pairs. Trained
// weights bear that. A bank of filters or a Fourier basis does not: its quiet results matter.
static bool looks_trained(const Panels *panels, const Survey *survey) {
  size_t depth = panels->depth, weak_rows = 0;
  for (size_t row = 0; row < depth; row++) weak_rows += survey->row_sizes[row] < WEAK_ROW;
  v128_t most_tiny = wasm_i32x4_splat((int32_t)(weak_rows + (depth - weak_rows) / 4));
  float smoothness = wasm_f32x4_extract_lane(sum_across(survey->smoothness), 0);
  return weak_rows <= depth / 2 &&
         wasm_i32x4_all_true(wasm_i32x4_le(survey->most_tiny, most_tiny)) &&
         smoothness < MOST_SMOOTHNESS * (float)panels->columns;
}

bool pairs_balance(Panels *panels, float *table) {
  size_t depth = panels->depth, width = round_up(panels->columns, PANEL_COLUMNS);
  float *scales = table, *sizes = scales + width, *sums = sizes + depth;
  Survey survey = {sizes, zero_lanes(), zero_lanes()};
  for (size_t column = 0; column < panels->columns; column += FLOAT_LANES) {
    const char *strip = strip_of(panels, column);
    v128_t found = find_scales(strip, depth);
    if (!wasm_i32x4_all_true(wasm_f32x4_lt(found, LANES(INFINITY)))) return false;
    wasm_v128_store(scales + column, found);
    survey_strip(&survey, panels, strip, found);
  }
  if (!looks_trained(panels, &survey)) return false;
  for (size_t column = 0; column < panels->columns; column += FLOAT_LANES) {
    v128_t factors = inverse_of(wasm_v128_load(scales + column));
    wasm_v128_store(sums + column,
                    balance_lanes(strip_of(panels, column), PANEL_ROW_BYTES, depth, factors));
  }
  panels->scales = scales;
  panels->row_sizes = sizes;
  panels->pair_sums = sums;
  return true;
}
