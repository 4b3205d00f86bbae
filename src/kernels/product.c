#include "kernels/product.h"

#include "kernels/product_integers.h"
#include "kernels/product_pairs.h"

enum {
  // A block of weights stays in the second-level cache while every row passes by it.
  BLOCK_WEIGHT_BYTES = 192 << 10,
  // With few rows the weights are read once, and blocks need only be worth a call.
  THIN_BLOCK_WEIGHT_BYTES = 64 << 10,
  // Pairs scale each row anew for each block, which costs as much as a few columns.
  PAIRED_BLOCK_COLUMNS = 512,
  MOST_PAIRED_CHUNK_BYTES = 1 << 20,
  MOST_BLOCK_COLUMNS = 1024,
  // Rows go through the tiles in chunks whose inputs and outputs stay in the first-level cache.
  CHUNK_BYTES = 16 << 10,
  LEAST_CHUNK_ROWS = 4 * TILE_ROWS,
};

static bool is_integer(const Product *product) {
  return product->input_type != LW_FLOAT32;
}

static bool needs_expanding(const Product *product) {
  return !is_integer(product) && !product->reads_in_place &&
         (!product->weights.data || product->weights.type != LW_FLOAT32);
}

static size_t chunk_rows(const Product *product, size_t columns) {
  if (product->uses_pairs) {
    size_t fitting = MOST_PAIRED_CHUNK_BYTES / sizeof(float) / product->weights.depth;
    return MIN(round_up(fitting + 1, LEAST_CHUNK_ROWS), MOST_CHUNK_ROWS);
  }
  size_t row_bytes = is_integer(product) ? staged_row_bytes(product) : 0;
  if (product->epilogue.activation) row_bytes += columns * sizeof(float);
  if (row_bytes * MOST_CHUNK_ROWS <= CHUNK_BYTES) return MOST_CHUNK_ROWS;
  return MAX(CHUNK_BYTES / row_bytes / LEAST_CHUNK_ROWS, 1) * LEAST_CHUNK_ROWS;
}

// The choice depends on the whole product, so that every block of it sums in the same way.
static void choose_routines(Product *product, size_t rows, size_t columns) {
  const Panels *weights = &product->weights;
  if (is_integer(product) || columns != weights->columns) return;
  if (panels_serve_rows(weights)) product->reads_in_place = rows <= 2 && product->run_count == 1;
  product->uses_pairs = weights->pair_sums && rows >= LEAST_PAIRED_ROWS &&
                        weights->depth / product->run_count % FLOAT_LANES == 0;
  if (product->uses_pairs) return;
  size_t odd_columns = columns % PANEL_COLUMNS;
  // Adding up its lanes must be a small part of a narrow tile's work.
  bool is_deep = weights->depth / product->run_count >= 8 && weights->depth >= 12 * odd_columns;
  product->has_narrow_end =
      odd_columns >= 1 && odd_columns <= FLOAT_LANES && rows >= LEAST_CHUNK_ROWS && is_deep;
}

static uint64_t scratch_bytes(const Product *product, size_t rows, size_t panels,
                              uint64_t panel_bytes) {
  // A block that starts inside a panel reaches into one more.
  uint64_t bytes = (panels + 1) * PANEL_COLUMNS * PRODUCT_SCRATCH_PER_COLUMN;
  if (product->has_narrow_end || product->reads_in_place) bytes += panel_bytes;
  if (product->uses_pairs)
    bytes += (uint64_t)pair_tile_bytes(product->weights.depth) *
             (MIN(rows, chunk_rows(product, 0)) / PAIR_TILE_ROWS);
  if (needs_expanding(product)) bytes += (panels + 1) * panel_bytes;
  if (is_integer(product))
    bytes += 3 * (uint64_t)staged_row_bytes(product) * MIN(rows, chunk_rows(product, 0));
  return bytes;
}

ProductGrid product_grid(Product *product, size_t batches, size_t rows, size_t columns) {
  choose_routines(product, rows, columns);
  uint64_t panel_bytes =
      (uint64_t)product->weights.depth * (is_integer(product) ? 8 : PANEL_ROW_BYTES);
  size_t target = rows <= TILE_ROWS ? THIN_BLOCK_WEIGHT_BYTES : BLOCK_WEIGHT_BYTES;
  uint64_t read_bytes = product->reads_in_place ? product->weights.panel_bytes : panel_bytes;

  size_t most_panels = (size_t)MIN(MAX(target / read_bytes, 1), MOST_BLOCK_COLUMNS / PANEL_COLUMNS);
  if (product->uses_pairs) most_panels = PAIRED_BLOCK_COLUMNS / PANEL_COLUMNS;
  size_t panels = divide_up(panel_count(columns), divide_up(panel_count(columns), most_panels));

  ProductGrid grid = {.rows = rows, .columns = columns, .block_columns = panels * PANEL_COLUMNS};
  grid.column_blocks = divide_up(columns, grid.block_columns);
  grid.tile_rows = product->uses_pairs ? PAIR_TILE_ROWS : TILE_ROWS;
  grid.row_tiles = MAX(rows / grid.tile_rows, 1);
  grid.items = batches * grid.column_blocks * grid.row_tiles;
  grid.item_cycles = (double)panels * ((double)panel_bytes / PANEL_ROW_BYTES + 6) *
                     (double)MAX(rows / grid.row_tiles, 2);
  grid.scratch_bytes = scratch_bytes(product, rows, panels, panel_bytes);
  return grid;
}

Block product_next_block(const ProductGrid *grid, size_t *begin, size_t end) {
  size_t tile = *begin % grid->row_tiles, strip = *begin / grid->row_tiles;
  size_t tiles = MIN(grid->row_tiles - tile, end - *begin);
  size_t column = strip % grid->column_blocks * grid->block_columns;
  *begin += tiles;
  return (Block){.batch = strip / grid->column_blocks,
                 .row_begin = tile * grid->tile_rows,
                 .row_end =
                     tile + tiles < grid->row_tiles ? (tile + tiles) * grid->tile_rows : grid->rows,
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
                          sums, sums + round_up(gemm->end, PANEL_COLUMNS));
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
  if (product->weights.pair_sums)
    columns_add_scales(&gemm.finish, product->weights.scales + first, gemm.end, scratch);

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
    else if (product->uses_pairs)
      multiply_in_pairs(&gemm, &product->weights, first, inputs, count, at, (char *)rest);
    else if (gemm.end)
      gemm_floats(&gemm, inputs, count, at);
    if (is_narrow) gemm_narrow(&narrow, rest, inputs, count, at);
    epilogue_activate(&product->epilogue, at.output + gemm.begin * element_bytes,
                      product->output_stride, count, block->column_end - block->column_begin);
  }
}
