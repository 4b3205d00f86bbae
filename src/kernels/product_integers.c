#include "kernels/product_integers.h"

// Makes each row one run of the signedness that the dot takes.
static void gather_bytes(const Product *product, const char **inputs, size_t count, unsigned flip,
                         char *staged) {
  size_t run_count = product->run_count, run_length = product->weights.depth / run_count;
  size_t pitch = staged_row_bytes(product);
  v128_t mask = wasm_i8x16_splat((int8_t)flip);
  for (size_t run = 0; run < run_count; run++) {
    size_t offset = product->run_offsets ? product->run_offsets[run] : 0;
    for (size_t i = 0; i < run_length; i += VECTOR_BYTES) {
      char *target = staged + run * run_length + i;
      for (size_t row = 0; row < count; row++, target += pitch)
        wasm_v128_store(target, wasm_v128_xor(wasm_v128_load(inputs[row] + offset + i), mask));
    }
  }
  for (size_t row = 0; row < count; row++) inputs[row] = staged + row * pitch;
}

static void widen_bytes(const Product *product, const char **inputs, size_t count, unsigned flip,
                        char *staged) {
  v128_t mask = wasm_i8x16_splat((int8_t)flip), low_bytes = wasm_i16x8_splat(0xff);
  for (size_t row = 0, depth = product->weights.depth; row < count; row++) {
    const char *source = inputs[row];
    inputs[row] = staged;
    for (size_t i = 0; i < depth; i += VECTOR_BYTES, staged += 2 * VECTOR_BYTES) {
      v128_t bytes = wasm_v128_xor(wasm_v128_load(source + i), mask);
      v128_t even = wasm_v128_and(bytes, low_bytes), odd = wasm_u16x8_shr(bytes, 8);
      wasm_v128_store(staged, wasm_i32x4_shuffle(even, odd, 0, 4, 1, 5));
      wasm_v128_store(staged + VECTOR_BYTES, wasm_i32x4_shuffle(even, odd, 2, 6, 3, 7));
    }
  }
}

// The sum of each row as the dot will see it.
static void sum_rows(const Product *product, const char *const *inputs, size_t count, unsigned flip,
                     int32_t *sums) {
  size_t depth = product->weights.depth, last = (depth - 1) / VECTOR_BYTES * VECTOR_BYTES;
  bool is_signed = product->scheme == DOT_SIGNED;
  v128_t to_unsigned = wasm_i8x16_splat((int8_t)(flip ^ (is_signed ? 0x80 : 0)));
  v128_t tail =
      wasm_u8x16_lt(wasm_i8x16_const(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                    wasm_i8x16_splat((int8_t)(depth - last)));
  v128_t excess = wasm_i32x4_splat(is_signed ? (int32_t)(128 * depth) : 0);
  for (size_t row = 0; row < count; row += 4) {
    v128_t partial[4];
    UNROLL for (size_t i = 0; i < 4; i++) {
      const char *input = inputs[MIN(row + i, count - 1)];
      v128_t bytes = wasm_v128_and(wasm_v128_xor(wasm_v128_load(input + last), to_unsigned), tail);
      partial[i] = wasm_i32x4_splat(0);
      for (size_t at = 0;; at += VECTOR_BYTES) {
        partial[i] = wasm_i32x4_add(
            partial[i], wasm_i32x4_extadd_pairwise_i16x8(wasm_u16x8_extadd_pairwise_u8x16(bytes)));
        if (at == last) break;
        bytes = wasm_v128_xor(wasm_v128_load(input + at), to_unsigned);
      }
    }
    transpose_4x4(partial);
    v128_t total = wasm_i32x4_add(wasm_i32x4_add(partial[0], partial[1]),
                                  wasm_i32x4_add(partial[2], partial[3]));
    wasm_v128_store(sums + row, wasm_i32x4_sub(total, excess));
  }
}

static int32_t zero_point_of(const Product *product, size_t sample) {
  return input_zero_point(&product->quantization, product->input_type, sample) +
         dot_shift(product->scheme, product->input_type == LW_INT8);
}

// With a for an input, w for a weight and z for their zero points, a column's sum is
//   sum (a - za)(w - zw) = sum a w - za sum (w - zw) - zw sum a.
void multiply_integer_rows(const Product *product, const Gemm *gemm, const char **inputs,
                           size_t row, size_t count, TileRows at, char *staged) {
  int32_t input_sums[MOST_CHUNK_ROWS], minus_zero_points[MOST_CHUNK_ROWS];
  float scales[MOST_CHUNK_ROWS];
  unsigned flip = dot_flip(product->scheme, product->input_type == LW_INT8);
  if (product->run_count > 1 || (flip && product->scheme != DOT_WIDE)) {
    gather_bytes(product, inputs, count, flip, staged);
    staged += count * staged_row_bytes(product);
    flip = 0;
  }
  int term = 0;
  if (product->weights.zero_points) {
    sum_rows(product, inputs, count, flip, input_sums);
    at.terms[term++] = input_sums;
  }
  const InputQuantization *quantization = &product->quantization;
  if (quantization->rows_per_sample) {
    for (size_t i = 0; i < count; i++) {
      size_t sample = (row + i) / quantization->rows_per_sample;
      minus_zero_points[i] = -zero_point_of(product, sample);
      scales[i] = input_scale(quantization, sample);
    }
    at.terms[term] = minus_zero_points;
    at.scales = scales;
  }
  if (product->scheme == DOT_WIDE) widen_bytes(product, inputs, count, flip, staged);
  gemm_integers(gemm, product->scheme, inputs, count, at);
}

void prepare_integer_columns(const Product *product, Gemm *gemm, size_t first, float *scratch) {
  const InputQuantization *quantization = &product->quantization;
  const Panels *weights = &product->weights;
  Finish *finish = &gemm->finish;
  bool by_row = quantization->rows_per_sample;
  size_t count = round_up(gemm->end, PANEL_COLUMNS);
  IntegerSums sums = {weights, by_row ? 1 : input_scale(quantization, 0),
                      by_row ? 0 : zero_point_of(product, 0), by_row};
  columns_prepare(finish, &product->epilogue, first, count, &sums, scratch);
  if (weights->zero_points) {
    int32_t *terms = (int32_t *)scratch + COLUMN_ARRAYS * count;
    for (size_t i = 0; i < count; i += FLOAT_LANES)
      wasm_v128_store(terms + i, wasm_i32x4_neg(load_zero_points(weights, first + i)));
    finish->column_terms[finish->term_count++] = terms;
  }
  if (by_row) finish->column_terms[finish->term_count++] = weights->sums + first;
  gemm->run_length = round_up(weights->depth, 4);
}
