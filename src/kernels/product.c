#include "kernels/product.h"

#include "kernels/gemm.h"

enum {
  // A block of weights stays in the second-level cache while every row passes by it.
  BLOCK_WEIGHT_BYTES = 192 << 10,
  // With few rows the weights are read once, and blocks need only be worth a call.
  THIN_BLOCK_WEIGHT_BYTES = 32 << 10,

  MOST_BLOCK_COLUMNS = 1024,
  // Rows go through the tiles in chunks whose inputs and outputs stay in the first-level cache.
  CHUNK_BYTES = 16 << 10,
  MOST_CHUNK_ROWS = 16 * TILE_ROWS,
  LEAST_CHUNK_ROWS = 4 * TILE_ROWS,
};

static bool is_integer(const Product *product) {
  return product->input_type != LW_FLOAT32;
}

static bool needs_expanding(const Product *product) {
  return !is_integer(product) && !product->reads_in_place &&
         (!product->weights.data || product->weights.type != LW_FLOAT32);
}

// Room for one integer row as bytes, and again widened.
static size_t staged_row_bytes(const Product *product) {
  return round_up(product->weights.depth, VECTOR_BYTES) + VECTOR_BYTES;
}

static size_t chunk_rows(const Product *product, size_t columns) {
  size_t row_bytes = is_integer(product) ? staged_row_bytes(product) : 0;
  if (product->epilogue.activation) row_bytes += columns * sizeof(float);
  if (row_bytes * MOST_CHUNK_ROWS <= CHUNK_BYTES) return MOST_CHUNK_ROWS;
  return MAX(CHUNK_BYTES / row_bytes / LEAST_CHUNK_ROWS, 1) * LEAST_CHUNK_ROWS;
}

ProductGrid product_grid(Product *product, size_t batches, size_t rows, size_t columns) {
  size_t depth = product->weights.depth;
  if (!is_integer(product) && panels_serve_rows(&product->weights))
    product->reads_in_place =
        rows <= 2 && product->run_count == 1 && columns == product->weights.columns;
  uint64_t panel_bytes = (uint64_t)depth * (is_integer(product) ? 8 : PANEL_ROW_BYTES);
  size_t target = rows <= TILE_ROWS ? THIN_BLOCK_WEIGHT_BYTES : BLOCK_WEIGHT_BYTES;
  size_t most_panels =
      (size_t)MIN(MAX(target / panel_bytes, 1), MOST_BLOCK_COLUMNS / PANEL_COLUMNS);
  size_t panels = divide_up(panel_count(columns), divide_up(panel_count(columns), most_panels));

  ProductGrid grid = {.rows = rows, .columns = columns, .block_columns = panels * PANEL_COLUMNS};
  grid.column_blocks = divide_up(columns, grid.block_columns);
  grid.row_tiles = tile_count(rows);
  grid.items = batches * grid.column_blocks * grid.row_tiles;
  grid.item_cycles = (double)panels * ((double)panel_bytes / PANEL_ROW_BYTES + 6) *
                     (double)MAX(MIN(rows, TILE_ROWS), 2);

  // A block that starts inside a panel reaches into one more.
  grid.scratch_bytes = (panels + 1) * PANEL_COLUMNS * PRODUCT_SCRATCH_PER_COLUMN;

  size_t odd_columns = columns % PANEL_COLUMNS;
  product->has_narrow_end = !is_integer(product) && columns == product->weights.columns &&
                            odd_columns >= 1 && odd_columns <= FLOAT_LANES &&
                            rows >= LEAST_CHUNK_ROWS && depth / product->run_count >= 8 &&
                            depth >= 12 * odd_columns;
  if (product->has_narrow_end) grid.scratch_bytes += panel_bytes;
  if (needs_expanding(product)) grid.scratch_bytes += (panels + 1) * panel_bytes;
  if (is_integer(product))
    grid.scratch_bytes +=
        3 * (uint64_t)staged_row_bytes(product) * MIN(rows, chunk_rows(product, 0));
  return grid;
}

Block product_next_block(const ProductGrid *grid, size_t *begin, size_t end) {
  size_t tile = *begin % grid->row_tiles, strip = *begin / grid->row_tiles;
  size_t tiles = MIN(grid->row_tiles - tile, end - *begin);
  size_t column = strip % grid->column_blocks * grid->block_columns;
  *begin += tiles;
  return (Block){.batch = strip / grid->column_blocks,
                 .row_begin = tile * TILE_ROWS,
                 .row_end = tile_start(tile + tiles, grid->rows),
                 .column_begin = column,
                 .column_end = MIN(column + grid->block_columns, grid->columns)};
}

static void find_rows(const Product *product, size_t row, size_t count, const char **inputs) {
  const RowMap *map = &product->rows;
  while (count > 0) {
    const char *input = product->input;
    size_t rest = row, level = 0;
    for (; map->counts[level]; rest /= map->counts[level++])
      input += rest % map->counts[level] * map->steps[level];
    input += rest * map->steps[level];
    size_t stretch = level ? MIN(count, map->counts[0] - row % map->counts[0]) : count;
    row += stretch;
    count -= stretch;
    for (size_t step = map->steps[0]; stretch > 0; stretch--, input += step) *inputs++ = input;
  }
}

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
static void multiply_integer_rows(const Product *product, const Gemm *gemm, const char **inputs,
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

static void prepare_integer_columns(const Product *product, Gemm *gemm, size_t first,
                                    float *scratch) {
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
      wasm_v128_store(terms + i, wasm_i32x4_neg(wasm_i32x4_extend_low_i16x8(
                                     wasm_i16x8_load8x8(weights->zero_points + first + i))));
    finish->column_terms[finish->term_count++] = terms;
  }
  if (by_row) finish->column_terms[finish->term_count++] = weights->sums + first;
  gemm->run_length = round_up(weights->depth, 4);
}

static void find_panels(const Product *product, Gemm *gemm, size_t first, float *scratch) {
  const Panels *weights = &product->weights;
  if (product->reads_in_place) return;
  if (!needs_expanding(product)) {
    gemm->panels = weights->data + first / PANEL_COLUMNS * weights->panel_bytes;
    gemm->panel_bytes = weights->panel_bytes;

    return;
  }
  if (weights->data)
    panels_expand(weights, first / PANEL_COLUMNS, panel_count(gemm->end), scratch);
  else
    panels_from_strided(scratch, product->unpacked + first * product->unpacked_stride.column,
                        weights->depth, gemm->end, product->unpacked_stride);
  gemm->panels = (const char *)scratch;
  gemm->panel_bytes = weights->depth * PANEL_ROW_BYTES;
}

static void multiply_in_place(const Product *product, const Gemm *gemm, const char *const *inputs,
                              size_t count, size_t first, TileRows at, float *sums) {
  for (size_t row = 0; row < count; row++, advance_rows(&at, &gemm->finish, 1)) {
    const float *input = (const float *)inputs[row];
    if (product->weights.data)
      panels_multiply_row(&product->weights, first / PANEL_COLUMNS, panel_count(gemm->end), input,
                          sums);
    else
      gemm_unpacked(input, product->unpacked + first * product->unpacked_stride.column,
                    product->weights.depth, gemm->end, product->unpacked_stride, sums);
    finish_rows(&gemm->finish, (const char *)sums, 0, 1, at, 0, gemm->end);
  }
}

void product_run(const Product *product, const Block *block, void *scratch) {
  static const uint32_t no_offset = 0;
  size_t first = block->column_begin / PANEL_COLUMNS * PANEL_COLUMNS;
  Gemm gemm = {.begin = block->column_begin - first,
               .end = block->column_end - first,
               .run_offsets = product->run_offsets ? product->run_offsets : &no_offset,
               .run_count = product->run_count,
               .run_length = product->weights.depth / product->run_count,
               .finish = {.output_stride = product->output_stride,
                          .residual_stride = product->residual_stride,
                          .residual_columns = MAX(product->residual_columns, first) - first}};
  float *last_array = (float *)scratch + round_up(gemm.end, PANEL_COLUMNS) * COLUMN_ARRAYS;
  float *rest = last_array + round_up(gemm.end, PANEL_COLUMNS);
  find_panels(product, &gemm, first, rest);
  if (is_integer(product))
    prepare_integer_columns(product, &gemm, first, scratch);
  else
    columns_prepare(&gemm.finish, &product->epilogue, first, gemm.end, NULL, scratch);

  Gemm narrow = gemm;
  bool is_narrow = product->has_narrow_end && block->column_end == product->weights.columns;
  if (is_narrow) {
    if (needs_expanding(product)) rest += panel_count(gemm.end) * gemm.panel_bytes / sizeof(float);
    gemm_narrow_prepare(&narrow, rest);
    gemm.end -= gemm.end % PANEL_COLUMNS;
  }

  size_t element_bytes = type_size(product->epilogue.output_type);
  size_t most_rows = chunk_rows(product, gemm.end);
  for (size_t row = block->row_begin, count; row < block->row_end; row += count) {
    size_t left = block->row_end - row;
    // The last two chunks share their rows, so that neither is left with a sliver.
    count = left <= most_rows ? left : left < most_rows + TILE_ROWS * 2 ? most_rows / 2 : most_rows;
    const char *inputs[MOST_CHUNK_ROWS];
    find_rows(product, row, count, inputs);
    TileRows at = {.output =
                       product->output + row * product->output_stride + first * element_bytes};
    if (gemm.finish.residual_columns)
      at.residual = product->residual + row * product->residual_stride + first * sizeof(float);
    if (is_integer(product))
      multiply_integer_rows(product, &gemm, inputs, row, count, at, (char *)rest);
    else if (product->reads_in_place)
      multiply_in_place(product, &gemm, inputs, count, first, at, last_array);
    else if (gemm.end)
      gemm_floats(&gemm, inputs, count, at);
    if (is_narrow) gemm_narrow(&narrow, rest, inputs, count, at);
    epilogue_activate(&product->epilogue, at.output + gemm.begin * element_bytes,
                      product->output_stride, count, block->column_end - block->column_begin);
  }
}
