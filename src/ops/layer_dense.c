// Runs a layer as one matrix product for each group. A window's rows are read where they lie in
// the input, or in a padded copy of it.
#include "kernels/border.h"
#include "kernels/sparse.h"
#include "ops/layer.h"
#include "ops/products.h"

typedef struct Dense {
  Product product; // All but its pointers into tensors.
  ProductGrid grid;
  size_t group_input_bytes, group_outputs;
  bool is_padded;
  Border border;
  const SparseWeight *sparse;
} Dense;

static void pad_input(const Work *work, size_t begin, size_t end) {
  static const uint8_t zero = 0;
  const Dense *dense = work->state;
  InputQuantization quantization = layer_input_quantization(work->node);
  const uint8_t *fills = quantization.zero_points;
  border_rows(&dense->border, work->scratch, work->node->inputs[LAYER_X]->data,
              fills ? fills : &zero, fills && quantization.rows_per_sample, begin, end);
}

static Product bound_product(const Work *work) {
  const Dense *dense = work->state;
  const Node *node = work->node;
  const Tensor *residual = optional_input(node, LAYER_RESIDUAL);
  Product product = dense->product;
  product.input = dense->is_padded ? work->scratch : node->inputs[LAYER_X]->data;
  product.output = node->outputs[0]->data;
  product.residual = residual ? residual->data : NULL;
  product.epilogue = layer_epilogue(node);
  if (product.input_type != LW_FLOAT32) product.quantization = layer_input_quantization(node);
  return product;
}

static void multiply(const Work *work, size_t begin, size_t end) {
  const Dense *dense = work->state;
  Product product = bound_product(work);
  const char *input = product.input;
  while (begin < end) {
    Block block = product_next_block(&dense->grid, &begin, end);
    product.input = input + block.batch * dense->group_input_bytes;
    block.column_begin += block.batch * dense->group_outputs;
    block.column_end += block.batch * dense->group_outputs;
    product_run(&product, &block, work->thread_scratch);
  }
}

static void multiply_sparse(const Work *work, size_t begin, size_t end) {
  const Dense *dense = work->state;
  Product product = bound_product(work);
  size_t rows = shape_rows(&work->node->outputs[0]->shape);
  sparse_run(&product, dense->sparse, begin * SPARSE_TILE_ROWS, MIN(end * SPARSE_TILE_ROWS, rows),
             (float *)work->thread_scratch);
}

// Returns false unless the weights are pruned enough for it to pay.
static bool plan_sparse(Step *step, Dense *dense, Weights *weights, size_t rows) {
  const Product *product = &dense->product;
  const Panels *panels = &product->weights;
  size_t all = panels->columns * panels->depth, tiles = divide_up(rows, SPARSE_TILE_ROWS);
  if (product->input_type != LW_FLOAT32 || panels->type != LW_FLOAT32 || panels->pair_sums ||
      !weights->arena || product->run_count > 1 || product->rows.counts[0] ||
      dense->group_outputs != panels->columns || rows < SPARSE_TILE_ROWS)
    return false;
  if (!weights->non_zeros) weights->non_zeros = sparse_count(panels, all / 2);
  double tile_cycles = 5.0 * (double)weights->non_zeros + 12.0 * (double)panels->depth +
                       36.0 * (double)panels->columns;
  if (weights->non_zeros > all / 2 ||
      tile_cycles * (double)tiles > 0.9 * (double)rows * (double)all / 8)
    return false;

  void *sparse;
  size_t entries = weights->non_zeros + round_up(panels->columns, PANEL_COLUMNS);
  if (weights_derive(weights, DERIVED_SPARSE, entries * sizeof(SparseWeight), &sparse))
    sparse_compress(panels, sparse);
  dense->sparse = sparse;
  step_request_thread_scratch(step, checked_size(sparse_scratch_bytes(panels)), 1);
  step_add_stage(step, multiply_sparse, tiles, tile_cycles);
  step->routine = "Conv sparse";
  return true;
}

static void plan_padding(Step *step, Dense *dense, const WindowGeometry *geometry, size_t images) {
  Border *border = &dense->border;
  size_t pixels = images;
  for (int i = 0; i < MAX_SPATIAL_RANK; i++) {
    const WindowAxis *axis = &geometry->axes[i];
    int64_t reach = (int64_t)(geometry->output[i] - 1) * axis->stride + window_extent(axis);
    border->inner[i] = (size_t)geometry->input[i];
    border->before[i] = (size_t)axis->pad_begin;
    border->outer[i] = (size_t)reach;
    dense->is_padded |= axis->pad_begin > 0 || reach > geometry->input[i];
  }
  if (!dense->is_padded) return;
  for (int i = 0; i < MAX_SPATIAL_RANK; i++) pixels = checked_multiply(pixels, border->outer[i]);
  step_request_scratch(step, pixels, border->pixel_bytes);
  step_add_stage(step, pad_input, pixels / border->outer[2],
                 (double)(border->outer[2] * border->pixel_bytes) / 16 + 30);
}

// `pitches` are the bytes from one depth, row and pixel of the input to the next.
static void plan_runs(Step *step, Product *product, const WindowAxis *axes, const size_t *pitches,
                      size_t group_bytes) {
  bool rows_are_runs = pitches[2] * (size_t)axes[2].dilation == group_bytes;
  size_t counts[] = {(size_t)axes[0].size, (size_t)axes[1].size,
                     rows_are_runs ? 1 : (size_t)axes[2].size};
  product->run_count = counts[0] * counts[1] * counts[2];
  uint32_t *offsets = arena_array(step->arena, uint32_t, product->run_count);
  for (size_t run = 0; run < product->run_count; run++)
    for (size_t i = MAX_SPATIAL_RANK, rest = run; i-- > 0; rest /= counts[i])
      offsets[run] += (uint32_t)(rest % counts[i] * (size_t)axes[i].dilation * pitches[i]);
  product->run_offsets = offsets;
}

// Adds a level, or lengthens the last one if the new one carries straight on from it.
static void add_row_level(RowMap *map, int *levels, size_t count, size_t step) {
  int last = *levels - 1;
  if (count == 1) return;
  if (last >= 0 && map->counts[last] * map->steps[last] == step) {
    map->counts[last] *= count;
    return;
  }
  map->counts[*levels] = count;
  map->steps[(*levels)++] = step;
}

static void plan_window(Step *step, Dense *dense, const Node *node) {
  const LayerParams *params = node->params;
  const Shape *input = &node->inputs[LAYER_X]->shape;
  WindowGeometry geometry = window_geometry(&params->window, input, &params->shape);
  plan_padding(step, dense, &geometry, (size_t)input->dims[0]);

  const Border *border = &dense->border;
  size_t pitches[MAX_SPATIAL_RANK];
  size_t pitch = dense->is_padded ? border->pixel_bytes : border->pixel_stride;
  RowMap map = {0};
  int levels = 0;
  for (int i = MAX_SPATIAL_RANK - 1; i >= 0; i--) {
    pitches[i] = pitch;
    add_row_level(&map, &levels, (size_t)geometry.output[i],
                  pitch * (size_t)geometry.axes[i].stride);
    pitch *= dense->is_padded ? border->outer[i] : border->inner[i];
  }
  add_row_level(&map, &levels, (size_t)input->dims[0], pitch);
  map.counts[MAX(levels - 1, 0)] = 0;
  dense->product.rows = map;
  plan_runs(step, &dense->product, geometry.axes, pitches, dense->group_input_bytes);
}

void prepare_dense(Step *step, const Node *node, Weights *weights) {
  const LayerParams *params = node->params;
  const Tensor *x = node->inputs[LAYER_X], *output = node->outputs[0];
  const Tensor *residual = optional_input(node, LAYER_RESIDUAL);
  size_t element_bytes = type_size(x->type), channels = (size_t)shape_last(&x->shape);
  size_t group_inputs = (size_t)layer_group_inputs(params), groups = channels / group_inputs;

  Dense *dense = step_state(step, Dense);
  dense->group_input_bytes = group_inputs * element_bytes;
  dense->group_outputs = (size_t)params->outputs / groups;
  dense->border.pixel_bytes = channels * element_bytes;
  dense->border.pixel_stride = x->row_stride * element_bytes;
  Product *product = &dense->product;
  *product = (Product){
      .input_type = x->type,
      .rows.steps[0] = dense->border.pixel_stride,
      .run_count = 1,
      .scheme = dot_scheme(),
      .weights = params->takes_integers ? weights->panels : weights_for_floats(weights),
      .output_stride = output->row_stride * type_size(output->type),
  };
  if (residual) {
    product->residual_stride = residual->row_stride * sizeof(float);
    product->residual_columns = (size_t)shape_last(&residual->shape);
  }
  if (params->window_rank) plan_window(step, dense, node);
  size_t rows = shape_rows(&output->shape);
  if (plan_sparse(step, dense, weights, rows)) return;
  dense->grid = add_product_stage(step, multiply, product, groups, rows, dense->group_outputs);
  static const char *const routines[2][2] = {{"MatMul", "Conv"}, {"MatMul int8", "Conv int8"}};
  step->routine = routines[params->takes_integers][params->window_rank > 0];
}
