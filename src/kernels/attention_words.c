#include "kernels/attention_words.h"

#include "kernels/fold.h"
#include "kernels/gemm.h"
#include "kernels/quantize.h"
#include "kernels/softmax.h"

enum {
  // Queries and keys are scaled to this length, so that no element or dot product overflows.
  WORD_MAX = 32767,
  // A query's weights add up to at most this, and rounding adds half for each key.
  WEIGHT_TOTAL = 65536 - MOST_WORD_KEYS / 2,
  // A score is off by about 1e-5 of the product of its query's and the longest key's lengths.
  LARGEST_SCORE = 512,
};

// Leaves each integer in the low bits of its lane.
ALWAYS_INLINE v128_t scale_and_round(const float *floats, v128_t factor, v128_t bias) {
  return multiply_add(wasm_v128_load(floats), factor, bias);
}

// Writes whole vectors. `words` may be `floats`.
static void round_row(size_t count, char *words, const float *floats, float factor) {
  v128_t factors = wasm_f32x4_splat(factor), bias = LANES(ROUNDING_BIAS);
  for (const float *end = floats + count; floats < end; floats += 8, words += VECTOR_BYTES) {
    v128_t halves[2];
    EACH_HALF halves[half] =
        wasm_i32x4_sub(scale_and_round(floats + half * FLOAT_LANES, factors, bias), bias);
    wasm_v128_store(words, wasm_i16x8_narrow_i32x4(halves[0], halves[1]));
  }
}

// The step that makes `largest` the largest word. NaN unless that is finite.
static float step_for(float largest) {
  return largest < INFINITY ? MAX(largest, 1e-15f) / WORD_MAX : NAN;
}

static void round_panels(WordPanels *words, const Panels *panels, float largest) {
  words->step = step_for(largest);
  v128_t factor = wasm_f32x4_splat(1 / words->step), bias = LANES(ROUNDING_BIAS);
  const float *floats = (const float *)panels->data;
  char *output = words->data;
  for (size_t panel = panel_count(panels->columns); panel > 0; panel--)
    for (size_t left = panels->depth, rows; left > 0; left -= rows) {
      rows = MIN(left, 2);
      EACH_HALF {
        const float *first = floats + half * FLOAT_LANES;
        v128_t second = rows == 2 ? scale_and_round(first + PANEL_COLUMNS, factor, bias) : bias;
        wasm_v128_store(output + half * VECTOR_BYTES,
                        wasm_i16x8_shuffle(scale_and_round(first, factor, bias),
                                           wasm_i32x4_shl(second, 16), 0, 9, 2, 11, 4, 13, 6, 15));
      }
      floats += rows * PANEL_COLUMNS;
      output += PANEL_ROW_BYTES;
    }
}

static float longest_column(const Panels *panels) {
  const char *row = panels->data;
  v128_t longest = zero_lanes();
  for (size_t panel = panel_count(panels->columns); panel > 0; panel--) {
    v128_t squares[2] = {zero_lanes(), zero_lanes()};
    for (const char *end = row + panels->panel_bytes; row != end; row += PANEL_ROW_BYTES)
      EACH_HALF {
        v128_t x = wasm_v128_load(row + half * VECTOR_BYTES);
        squares[half] = multiply_add(x, x, squares[half]);
      }
    EACH_HALF longest = vector_maximum(longest, squares[half]);
  }
  longest = vector_maximum(longest, swap_halves(longest));
  return sqrtf(wasm_f32x4_extract_lane(vector_maximum(longest, swap_neighbours(longest)), 0));
}

void word_attention_pack(WordPanels words[2], const Product products[2]) {
  const Panels *keys = &products[0].weights, *values = &products[1].weights;
  round_panels(&words[0], keys, longest_column(keys));
  Range range = find_range(round_up(values->columns, PANEL_COLUMNS) * values->depth,
                           (const float *)values->data);
  round_panels(&words[1], values, MAX(-range.low, range.high));
}

// What 1 stands for in the product's sums, for each 1 in its input.
static float sum_step(const WordPanels *words, const Product *product) {
  const float *scale = product->epilogue.scale.values;
  return scale ? words->step * *scale : words->step;
}

static void multiply(const WordPanels *words, const Product *product, const char *const *inputs,
                     const float *steps, size_t rows, size_t depth, size_t columns) {
  Gemm gemm = {.panels = words->data,
               .panel_bytes = word_panel_bytes(product->weights.depth),
               .end = columns,
               .run_length = round_up(depth, 2),
               .finish = {.output_stride = product->output_stride,
                          .residual_stride = product->residual_stride,
                          .residual_columns = product->residual_columns}};
  gemm_words(&gemm, inputs, rows,
             (TileRows){.output = product->output, .residual = product->residual, .scales = steps});
}

bool word_attention_run(const WordPanels words[2], const Product products[2], size_t rows,
                        size_t keys, bool clears_nans, char *scratch) {
  const char *inputs[MOST_WORD_QUERIES];
  float steps[MOST_WORD_QUERIES];
  size_t depth = products[0].weights.depth;
  for (size_t row = 0; row < rows; row++, scratch += round_up(depth, 8) * sizeof(int16_t)) {
    const float *query = (const float *)(products[0].input + row * products[0].rows.steps[0]);
    v128_t squares =
        fold_row(depth, query, zero_lanes(), zero_lanes(), absorb_deviation, add_lanes);
    float step = step_for(sqrtf(wasm_f32x4_extract_lane(squares, 0)));
    steps[row] = step * sum_step(&words[0], &products[0]);
    if (!(fabsf(steps[row]) * WORD_MAX * WORD_MAX <= LARGEST_SCORE) || isnan(words[1].step))
      return false;
    round_row(depth, scratch, query, 1 / step);
    inputs[row] = scratch;
  }
  multiply(&words[0], &products[0], inputs, steps, rows, depth, keys);

  for (size_t row = 0; row < rows; row++) {
    char *scores = products[0].output + row * products[0].output_stride;
    float sum = softmax_numerators(keys, (float *)scores);
    float factor = MIN(WORD_MAX, WEIGHT_TOTAL / sum);
    round_row(keys, scores, (const float *)scores, factor);
    inputs[row] = scores;
    steps[row] = clears_nans && isnan(sum) ? 0 : sum_step(&words[1], &products[1]) / (factor * sum);
  }
  multiply(&words[1], &products[1], inputs, steps, rows, keys, products[1].weights.columns);
  return true;
}
