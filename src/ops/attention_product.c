#include "ops/attention_product.h"

#include <math.h>
#include <string.h>

#include "kernels/gemm.h"
#include "kernels/softmax.h"
#include "ops/movement.h"
#include "ops/products.h"

enum { QUERY, KEY, VALUE, MASK, OUTPUT, STACK_COUNT };

// An item is one tile of queries, and this many go through both products together.
enum { CHUNK_QUERIES = 4 * TILE_ROWS, SOFTMAX_CYCLES = 3 };

typedef struct Attention {
  Stack stacks[STACK_COUNT];
  Product products[2]; // With the keys, and with the values.
  size_t queries, keys, tiles;
  size_t packed_offsets[2], scores_offset; // In the thread's scratch.
} Attention;

static float *matrix_of(const Work *work, int which, size_t batch) {
  const Attention *attention = work->state;
  const Tensor *tensor =
      which == OUTPUT ? work->node->outputs[0] : optional_input(work->node, which);
  if (!tensor) return NULL;
  return (float *)tensor->data +
         stack_offset(&attention->stacks[which], &attention->stacks[OUTPUT].shape, batch);
}

static void normalize_scores(const Work *work, size_t rows, float *scores) {
  size_t keys = ((const Attention *)work->state)->keys;
  softmax_rows(rows, keys, scores, scores, false);
  if (!((const AttentionProductParams *)work->node->params)->clears_nans) return;
  // A NaN reaches its row's sum, and so the whole row.
  for (; rows > 0; rows--, scores += keys)
    if (isnan(*scores)) memset(scores, 0, keys * sizeof *scores);
}

static void attend(const Work *work, size_t batch, size_t first, size_t end) {
  const Attention *attention = work->state;
  Product products[2];
  for (int i = 0; i < 2; i++) {
    Product *product = &products[i];
    *product = attention->products[i];
    product->unpacked = matrix_of(work, KEY + i, batch);
    if (product->reads_in_place) continue;
    Panels *panels = &product->weights;
    panels->data = work->thread_scratch + attention->packed_offsets[i];
    panels_from_strided((float *)panels->data, product->unpacked, panels->depth, panels->columns,
                        product->unpacked_stride);
  }
  const char *queries = (char *)matrix_of(work, QUERY, batch),
             *mask = (char *)matrix_of(work, MASK, batch);
  char *output = (char *)matrix_of(work, OUTPUT, batch);
  float *scores = (float *)(work->thread_scratch + attention->scores_offset);
  products[1].input = products[0].output = (char *)scores;
  for (size_t rows; first < end; first += rows) {
    rows = end - first < CHUNK_QUERIES + 2 * TILE_ROWS ? end - first : CHUNK_QUERIES;
    products[0].input = queries + first * products[0].rows.steps[0];
    if (mask) products[0].residual = mask + first * products[0].residual_stride;
    products[1].output = output + first * products[1].output_stride;
    for (int i = 0; i < 2; i++) {
      product_run(&products[i],
                  &(Block){.row_end = rows, .column_end = products[i].weights.columns},
                  work->thread_scratch);
      if (i == 0) normalize_scores(work, rows, scores);
    }
  }
}

static void run(const Work *work, size_t begin, size_t end) {
  const Attention *attention = work->state;
  for (size_t tiles; begin < end; begin += tiles) {
    size_t tile = begin % attention->tiles;
    tiles = MIN(attention->tiles - tile, end - begin);
    attend(work, begin / attention->tiles, tile * TILE_ROWS,
           tile_start(tile + tiles, attention->queries));
  }
}

static void describe_products(Attention *attention, const Node *node) {
  const AttentionProductParams *params = node->params;
  const Stack *stacks = attention->stacks;
  size_t input_strides[] = {stack_step(&stacks[QUERY]).row, attention->keys};
  size_t output_strides[] = {attention->keys, stack_step(&stacks[OUTPUT]).row};
  const float *scales[] = {&params->scores.scale, &params->mix.scale};
  for (int i = 0; i < 2; i++) {
    attention->products[i] = product_with_stack(&stacks[KEY + i], attention->queries,
                                                input_strides[i], output_strides[i], scales[i]);
  }
  if (!optional_input(node, MASK)) return;
  attention->products[0].residual_stride = stack_step(&stacks[MASK]).row * sizeof(float);
  attention->products[0].residual_columns = attention->keys;
}

static void prepare(Step *step, const Node *node) {
  const AttentionProductParams *params = node->params;
  Attention *attention = step_state(step, Attention);
  Shape plain = identity_order(node->outputs[0]->shape.rank);
  const Shape *orders[] = {&params->scores.a_order, &params->scores.b_order, &params->mix.b_order,
                           &plain};
  const int32_t repeats[] = {1, params->scores.b_repeats, params->mix.b_repeats, 1};
  for (int i = QUERY; i <= MASK; i++)
    if (optional_input(node, i))
      attention->stacks[i] = stack_of(node->inputs[i], orders[i], repeats[i]);
  attention->stacks[OUTPUT] = stack_of(node->outputs[0], &params->mix.output_order, 1);
  attention->queries = stack_rows(&attention->stacks[QUERY]);
  attention->keys = stack_columns(&attention->stacks[KEY]);
  attention->tiles = tile_count(attention->queries);
  describe_products(attention, node);

  size_t key_size = attention->products[0].weights.depth;
  size_t value_size = attention->products[1].weights.columns;
  step_request_thread_scratch(step, round_up(MAX(attention->keys, value_size), PANEL_COLUMNS),
                              PRODUCT_SCRATCH_PER_COLUMN);
  for (int i = 0; i < 2; i++) {
    const Panels *panels = &attention->products[i].weights;
    if (!attention->products[i].reads_in_place)
      attention->packed_offsets[i] =
          step_request_thread_scratch(step, panel_count(panels->columns), panels->panel_bytes);
  }
  attention->scores_offset = step_request_thread_scratch(
      step, attention->keys,
      MIN(attention->queries, CHUNK_QUERIES + 2 * TILE_ROWS) * sizeof(float));

  size_t rows = tensor_count(node->outputs[0]) / value_size;
  double per_query = (double)attention->keys * (double)(key_size + value_size);
  step->flops = 2 * (double)rows * per_query;
  step_add_stage(step, run, rows / attention->queries * attention->tiles,
                 (double)MAX(MIN(attention->queries, TILE_ROWS), 2) *
                     (per_query / 8 + (double)attention->keys * SOFTMAX_CYCLES));
}

const Op op_attention_product = {
    .name = "Attention",
    .params_size = sizeof(AttentionProductParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .prepare = prepare,
};
