#include "kernels/winograd.h"

#include "kernels/bytes.h"
#include "kernels/product_pairs.h"

enum {
  BLOCK_BYTES = 320 << 10, // A block's transformed inputs and products.
  LEAST_BLOCK_TILES = 2 * TILE_ROWS,
  MOST_BLOCK_TILES = 8 * TILE_ROWS,
  MOST_BLOCK_COLUMNS = 128,
  // Transformed weights are several times the size of the filter, which is kept too.
  MOST_WEIGHT_BYTES = 20 << 20,
};

// Where a block's values are in the thread's scratch.
typedef struct Workspace {
  size_t input_bytes, product_bytes; // Of a tile at one point.
  size_t input_pitch, product_pitch; // From point to point.
  size_t line_pitch;
  float *columns;
  char *inputs, *products, *lines, *results, *pairs, *end;
} Workspace;

static size_t point_count(const Winograd *conv) {
  return (size_t)(conv->y.transform->points * conv->x.transform->points);
}

// Without its data.
static Panels point_matrix(const Winograd *conv) {
  size_t depth = conv->pieces * conv->inputs;
  return (Panels){LW_FLOAT32, conv->outputs, depth, depth * PANEL_ROW_BYTES};
}

// Its panels, and then the table for pairs.
static size_t point_bytes(const Winograd *conv) {
  Panels matrix = point_matrix(conv);
  return panel_count(matrix.columns) * matrix.panel_bytes +
         round_up(pairs_table_size(&matrix) * sizeof(float), CACHE_LINE_BYTES);
}

static size_t header_bytes(const Winograd *conv) {
  return round_up(point_count(conv) * sizeof(Panels), CACHE_LINE_BYTES);
}

// An odd number of cache lines, so that lines read together do not share a cache set.
static size_t odd_pitch(size_t bytes) {
  return round_up(bytes, CACHE_LINE_BYTES) | CACHE_LINE_BYTES;
}

static Workspace lay_out(const Winograd *conv, char *scratch) {
  const Transform *x = conv->x.transform, *y = conv->y.transform;
  Workspace space = {.input_bytes = round_up(conv->inputs, FLOAT_LANES) * sizeof(float),
                     .product_bytes = conv->block_columns * sizeof(float)};
  size_t pixels =
      (MIN(conv->block_tiles, conv->x.tiles) + conv->pieces - 1) * (size_t)x->outputs + MOST_POINTS;
  size_t stretches = MIN(conv->block_tiles / conv->x.tiles + 2, conv->block_tiles);
  space.input_pitch =
      odd_pitch((conv->block_tiles + stretches * (conv->pieces - 1)) * space.input_bytes);
  space.product_pitch = odd_pitch(conv->block_tiles * space.product_bytes);
  space.line_pitch = odd_pitch(pixels * MAX(space.input_bytes, space.product_bytes));
  space.columns = (float *)scratch;
  space.inputs = (char *)offset_pointer(scratch, odd_pitch(COLUMN_ARRAYS * space.product_bytes));
  space.products = (char *)offset_pointer(space.inputs, point_count(conv) * space.input_pitch);
  space.lines = (char *)offset_pointer(space.products, point_count(conv) * space.product_pitch);
  space.results = (char *)offset_pointer(space.lines, (size_t)y->points * space.line_pitch);
  space.pairs = (char *)offset_pointer(space.results, (size_t)y->outputs * space.line_pitch);
  space.end = (char *)offset_pointer(space.pairs, conv->block_tiles / PAIR_TILE_ROWS *
                                                      pair_tile_bytes(point_matrix(conv).depth));
  return space;
}

static size_t count_tiles(const WinogradAxis *axis, const Transform *transform) {
  return divide_up(divide_up((size_t)axis->output, (size_t)axis->dilation),
                   (size_t)transform->outputs);
}

static double interleaved_images(const Winograd *conv) {
  return (double)conv->images * conv->y.dilation * conv->x.dilation;
}

// In cycles, at eight multiply-adds a cycle.
static double estimate(const Winograd *conv, const Transform *y, const Transform *x) {
  double inputs = (double)conv->inputs, outputs = (double)round_up(conv->outputs, PANEL_COLUMNS);
  double points = y->points * x->points, pieces = piece_count(x, conv->x.size);
  double weight_bytes = points * pieces * inputs * outputs * sizeof(float);
  // Pieces' inputs are read as one run, with no padding between them.
  if (weight_bytes > MOST_WEIGHT_BYTES || piece_count(y, conv->y.size) > 1 ||
      (pieces > 1 && conv->inputs % FLOAT_LANES))
    return __builtin_inf();
  double tiles =
      interleaved_images(conv) * (double)(count_tiles(&conv->y, y) * count_tiles(&conv->x, x));
  double transforms = 1 + (pieces - 1) / (double)MIN(count_tiles(&conv->x, x), LEAST_BLOCK_TILES);
  double per_point = (pieces * inputs + 4) * outputs / 8 + (transforms * inputs + outputs) * 0.8;
  return (tiles + 1) * points * per_point + weight_bytes / 16;
}

bool winograd_plan(Winograd *conv) {
  double best =
      0.85 * (double)conv->images * conv->y.output * conv->x.output *
      ((double)conv->inputs * conv->y.size * conv->x.size + 4) *
      (double)(conv->outputs <= FLOAT_LANES ? conv->outputs : round_up(conv->outputs, 8)) / 8;
  const Transform *y, *x;
  for (int i = 0; (y = winograd_transform(conv->y.size, i)); i++)
    for (int j = 0; (x = winograd_transform(conv->x.size, j)); j++) {
      double cycles = estimate(conv, y, x);
      if (cycles >= best) continue;
      best = cycles;
      conv->y.transform = y;
      conv->x.transform = x;
    }
  if (!conv->x.transform) return false;

  conv->pieces = (size_t)piece_count(conv->x.transform, conv->x.size);
  conv->y.tiles = count_tiles(&conv->y, conv->y.transform);
  conv->x.tiles = count_tiles(&conv->x, conv->x.transform);
  conv->tiles = (size_t)interleaved_images(conv) * conv->y.tiles * conv->x.tiles;
  size_t column_blocks = divide_up(conv->outputs, MOST_BLOCK_COLUMNS);
  conv->block_columns = round_up(divide_up(conv->outputs, column_blocks), PANEL_COLUMNS);
  size_t tile_bytes = point_count(conv) * (conv->inputs + conv->block_columns) * sizeof(float);
  size_t most = MIN(MAX(BLOCK_BYTES / tile_bytes, LEAST_BLOCK_TILES), MOST_BLOCK_TILES - TILE_ROWS);
  // Rounding the count of blocks down keeps a few extra tiles from costing another sweep of
  // weights.
  size_t blocks = MAX((conv->tiles + most / 2) / most, divide_up(conv->tiles, MOST_BLOCK_TILES));
  Panels matrix = point_matrix(conv);
  size_t tile_rows = pairs_table_size(&matrix) ? PAIR_TILE_ROWS : TILE_ROWS;
  conv->block_tiles = MIN(round_up(divide_up(conv->tiles, blocks), tile_rows), conv->tiles);
  conv->items =
      divide_up(conv->tiles, conv->block_tiles) * divide_up(conv->outputs, conv->block_columns);
  conv->item_cycles = best / (double)conv->items;
  conv->weight_bytes = header_bytes(conv) + point_count(conv) * point_bytes(conv);
  conv->scratch_bytes = (uintptr_t)lay_out(conv, NULL).end;
  return true;
}

// One point of one piece of a panel: a weighted sum of the filter's cells.
static void transform_piece(const Winograd *conv, const float *panel, size_t piece,
                            const float *y_factors, const float *x_factors, float *output) {
  size_t cell_floats = conv->inputs * PANEL_COLUMNS;
  int step = conv->x.transform->outputs, first = (int)piece * step;
  int cells = piece + 1 < conv->pieces ? step : conv->x.size - first;
  fill_run((char *)output, wasm_f32x4_splat(0), cell_floats * sizeof(float));
  for (int y = 0; y < conv->y.size; y++)
    for (int x = 0; x < cells; x++) {
      const float *filter = panel + (size_t)(y * conv->x.size + first + x) * cell_floats;
      float factor = y_factors[y] * x_factors[x];
      for (size_t at = 0; at < cell_floats && factor != 0; at += PANEL_COLUMNS)
        EACH_HALF wasm_v128_store(output + at + half * 4,
                                  multiply_add(wasm_v128_load(filter + at + half * 4),
                                               wasm_f32x4_splat(factor),
                                               wasm_v128_load(output + at + half * 4)));
    }
}

void winograd_transform_weights(const Winograd *conv, const Panels *weights, float *scratch,
                                Panels *matrices) {
  const WinogradAxis *axes[] = {&conv->y, &conv->x};
  float factors[2][MOST_POINTS][MOST_POINTS];
  for (int i = 0; i < 2; i++)
    for (int point = 0; point < axes[i]->transform->points; point++)
      for (int cell = 0; cell < transform_cells(axes[i]->transform); cell++)
        factors[i][point][cell] = (float)winograd_filter_factor(axes[i]->transform, point, cell);
  size_t panels = panel_count(conv->outputs), across = (size_t)conv->x.transform->points;
  for (size_t point = 0; point < point_count(conv); point++) {
    matrices[point] = point_matrix(conv);
    matrices[point].data = (char *)matrices + header_bytes(conv) + point * point_bytes(conv);
  }
  for (size_t panel = 0; panel < panels; panel++) {
    panels_expand(weights, panel, 1, scratch);
    for (size_t point = 0; point < point_count(conv); point++)
      for (size_t piece = 0; piece < conv->pieces; piece++)
        transform_piece(conv, scratch, piece, factors[0][point / across],
                        factors[1][point % across],
                        (float *)matrices[point].data +
                            (panel * conv->pieces + piece) * conv->inputs * PANEL_COLUMNS);
  }
  for (Panels *matrix = matrices; matrix < matrices + point_count(conv); matrix++)
    if (pairs_table_size(matrix))
      pairs_balance(matrix, (float *)(matrix->data + panels * matrix->panel_bytes));
}

// Consecutive tiles of one row of one interleaved image.
typedef struct Stretch {
  size_t image, tiles, within_block;
  int32_t y, x; // Of its first output.
} Stretch;

static Stretch stretch_at(const Winograd *conv, size_t tile, size_t block_begin, size_t block_end) {
  size_t column = tile % conv->x.tiles, row = tile / conv->x.tiles, image = row / conv->y.tiles;
  size_t x_phase = image % (size_t)conv->x.dilation, rest = image / (size_t)conv->x.dilation;
  return (Stretch){
      .image = rest / (size_t)conv->y.dilation,
      .tiles = MIN(conv->x.tiles - column, block_end - tile),
      .within_block = tile - block_begin,
      .y = (int32_t)(rest % (size_t)conv->y.dilation) +
           (int32_t)(row % conv->y.tiles) * conv->y.transform->outputs * conv->y.dilation,
      .x = (int32_t)x_phase + (int32_t)column * conv->x.transform->outputs * conv->x.dilation};
}

// How many of start, start + step... are below `limit`, up to `most`.
static size_t count_below(int32_t start, int32_t step, int32_t limit, size_t most) {
  return start < limit ? MIN((size_t)(limit - start - 1) / (size_t)step + 1, most) : 0;
}

// Down the columns of the whole stretch, and then along each line, tile by tile. Notes where each
// tile's first point went, and returns where the next stretch's can go.
static char *transform_inputs(const Winograd *conv, const Workspace *space, const Stretch *stretch,
                              char *output, const char **places) {
  const Transform *x = conv->x.transform, *y = conv->y.transform;
  size_t pixel = space->input_bytes, tiles = stretch->tiles + conv->pieces - 1;
  size_t width = (tiles - 1) * (size_t)x->outputs + (size_t)x->points;
  int32_t left = stretch->x - conv->x.pad;
  size_t before = count_below(left, conv->x.dilation, 0, width);
  size_t inside = count_below(left, conv->x.dilation, conv->x.input, width) - before;
  Lines lines = {.groups = inside,
                 .floats = pixel / sizeof(float),
                 .input_step = conv->input_stride * (size_t)conv->x.dilation,
                 .output_step = pixel};
  for (int i = 0; i < y->points; i++) {
    char *line = space->lines + (size_t)i * space->line_pitch;
    fill_run(line, wasm_f32x4_splat(0), before * pixel);
    fill_run(line + (before + inside) * pixel, wasm_f32x4_splat(0),
             (width - before - inside) * pixel);
    lines.outputs[i] = line + before * pixel;
    int32_t row = stretch->y - conv->y.pad + i * conv->y.dilation;
    size_t first = (stretch->image * (size_t)conv->y.input + (size_t)row) * (size_t)conv->x.input +
                   (size_t)(left + (int32_t)before * conv->x.dilation);
    bool exists = row >= 0 && row < conv->y.input && inside;
    lines.inputs[i] = exists ? conv->input + first * conv->input_stride : conv->zeros;
  }
  if (lines.input_step == pixel) {
    lines.floats *= lines.groups;
    lines.groups = 1;
  }
  y->forward(&lines);

  lines = (Lines){.groups = tiles,
                  .floats = pixel / sizeof(float),
                  .input_step = (size_t)x->outputs * pixel,
                  .output_step = pixel};
  for (int i = 0; i < y->points; i++) {
    for (int j = 0; j < x->points; j++) {
      lines.inputs[j] = space->lines + (size_t)i * space->line_pitch + (size_t)j * pixel;
      lines.outputs[j] = output + (size_t)(i * x->points + j) * space->input_pitch;
    }
    x->forward(&lines);
  }
  for (size_t tile = 0; tile < stretch->tiles; tile++)
    places[stretch->within_block + tile] = output + tile * pixel;
  return output + tiles * pixel;
}

static void multiply(const Winograd *conv, const Workspace *space, const char *const *inputs,
                     size_t tiles, size_t column, size_t columns) {
  static const float no_biases[MOST_BLOCK_COLUMNS];
  uint32_t offset = 0;
  Gemm gemm = {.panel_bytes = conv->weights->panel_bytes,
               .end = round_up(columns, PANEL_COLUMNS),
               .run_offsets = &offset,
               .run_count = 1,
               .run_length = conv->weights->depth,
               .finish = {.biases = no_biases, .output_stride = space->product_bytes}};
  for (size_t point = 0; point < point_count(conv);
       point++, offset += (uint32_t)space->input_pitch) {
    const Panels *matrix = &conv->weights[point];
    TileRows at = {.output = space->products + point * space->product_pitch};
    gemm.panels = matrix->data + column / PANEL_COLUMNS * gemm.panel_bytes;
    gemm.finish.scales = matrix->pair_sums ? matrix->scales + column : NULL;
    if (matrix->pair_sums && tiles >= LEAST_PAIRED_ROWS)
      multiply_in_pairs(&gemm, matrix, column, inputs, tiles, at, space->pairs);
    else
      gemm_floats(&gemm, inputs, tiles, at);
  }
}

static void transform_outputs(const Winograd *conv, const Workspace *space, const Stretch *stretch,
                              const Finish *finish, size_t column, size_t columns) {
  const Transform *x = conv->x.transform, *y = conv->y.transform;
  size_t pixel = space->product_bytes;
  Lines lines = {.groups = stretch->tiles,
                 .floats = pixel / sizeof(float),
                 .input_step = pixel,
                 .output_step = (size_t)x->outputs * pixel};
  for (int i = 0; i < y->points; i++) {
    for (int j = 0; j < x->points; j++) {
      lines.inputs[j] = space->products + (size_t)(i * x->points + j) * space->product_pitch +
                        stretch->within_block * pixel;
      lines.outputs[j] = space->lines + (size_t)i * space->line_pitch + (size_t)j * pixel;
    }
    x->backward(&lines);
  }

  size_t width = count_below(stretch->x, conv->x.dilation, conv->x.output,
                             stretch->tiles * (size_t)x->outputs);
  size_t height = count_below(stretch->y, conv->y.dilation, conv->y.output, (size_t)y->outputs);
  lines = (Lines){.groups = 1, .floats = width * pixel / sizeof(float)};
  for (int i = 0; i < y->points; i++) {
    lines.inputs[i] = space->lines + (size_t)i * space->line_pitch;
    if (i < y->outputs) lines.outputs[i] = space->results + (size_t)i * space->line_pitch;
  }
  y->backward(&lines);

  for (size_t i = 0; i < height && width; i++) {
    size_t row =
        stretch->image * (size_t)conv->y.output + (size_t)stretch->y + i * (size_t)conv->y.dilation;
    size_t first = row * (size_t)conv->x.output + (size_t)stretch->x;
    TileRows at = {.output = conv->output + first * conv->output_stride + column * sizeof(float)};
    if (finish->residual_columns)
      at.residual = conv->residual + first * conv->residual_stride + column * sizeof(float);
    finish_rows(finish, lines.outputs[i], pixel, width, at, 0, columns);
    epilogue_activate(&conv->epilogue, at.output, finish->output_stride, width, columns);
  }
}

void winograd_run(const Winograd *conv, size_t begin, size_t end, void *scratch) {
  Workspace space = lay_out(conv, scratch);
  size_t column_blocks = divide_up(conv->outputs, conv->block_columns);
  const char *inputs[MOST_BLOCK_TILES];
  for (size_t item = begin; item < end; item++) {
    size_t first = item / column_blocks * conv->block_tiles;
    size_t last = MIN(first + conv->block_tiles, conv->tiles);
    size_t column = item % column_blocks * conv->block_columns;
    size_t columns = MIN(conv->block_columns, conv->outputs - column);
    Stretch stretch;
    char *transformed = space.inputs;
    for (size_t tile = first; tile < last && (item == begin || column == 0);
         tile += stretch.tiles) {
      stretch = stretch_at(conv, tile, first, last);
      transformed = transform_inputs(conv, &space, &stretch, transformed, inputs);
    }
    multiply(conv, &space, inputs, last - first, column, columns);

    Finish finish = {.output_stride = conv->output_stride * (size_t)conv->x.dilation,
                     .residual_stride = conv->residual_stride * (size_t)conv->x.dilation,
                     .residual_columns = MAX(conv->residual_columns, column) - column};
    columns_prepare(&finish, &conv->epilogue, column, columns, NULL, space.columns);
    for (size_t tile = first; tile < last; tile += stretch.tiles) {
      stretch = stretch_at(conv, tile, first, last);
      transform_outputs(conv, &space, &stretch, &finish, column, columns);
    }
  }
}
