#include "ops/attention_product.h"

#include <math.h>
#include <string.h>

#include "kernels/attention_words.h"
#include "kernels/gemm.h"
#include "kernels/mask.h"
#include "kernels/softmax.h"
#include "ops/movement.h"
#include "ops/products.h"

enum { QUERY, KEY, VALUE, MASK, OUTPUT, STACK_COUNT };

// An item is a chunk of queries, which go through both products together. The last of a matrix
// takes the remainder too.
enum { CHUNK_QUERIES = 4 * TILE_ROWS, SOFTMAX_CYCLES = 3 };
_Static_assert(2 * CHUNK_QUERIES <= MOST_WORD_QUERIES, "a chunk must fit");

// With fewer queries, converting the keys costs what 16 bits would save. With fewer keys, attention
// is too small a part of a model to be worth any difference in its rounding.
enum { LEAST_WORD_QUERIES = CHUNK_QUERIES, LEAST_WORD_KEYS = 256 };

typedef struct Attention {
  Stack stacks[STACK_COUNT];
  Product products[2]; // With the keys, and with the values.
  size_t queries, keys, chunks;
  bool tries_words;
  // In the thread's scratch.
  size_t packed_offsets[2], word_offsets[2], queries_offset, scores_offset;
} Attention;

static float *matrix_of(const Work *work, int which, size_t batch) {
  const Attention *attention = work->state;
  const Tensor *tensor =
      which == OUTPUT ? work->node->outputs[0] : optional_input(work->node, which);
  if (!tensor) return NULL;
  return (float *)tensor->data +
         stack_offset(&attention->stacks[which], &attention->stacks[OUTPUT].shape, batch);
}

static void attend_in_floats(Product products[2], size_t rows, size_t keys, bool clears_nans,
                             char *scratch) {
  float *scores = (float *)products[0].output;
  product_run(&products[0], &(Block){.row_end = rows, .column_end = keys}, scratch);
  softmax_rows(rows, keys, scores, scores, false);
  // A NaN reaches its row's sum, and so the whole row.
  for (size_t row = 0; row < rows && clears_nans; row++, scores += keys)
    if (isnan(*scores)) memset(scores, 0, keys * sizeof *scores);
  Product mix = products[1];
  mix.weights.depth = keys;
  product_run(&mix, &(Block){.row_end = rows, .column_end = mix.weights.columns}, scratch);
}

static void pack(const Work *work, size_t batch, Product products[2], WordPanels words[2]) {
  const Attention *attention = work->state;
  for (int i = 0; i < 2; i++) {
    Product *product = &products[i];
    *product = attention->products[i];
    product->unpacked = matrix_of(work, KEY + i, batch);
    if (product->reads_in_place) continue;
    Panels *panels = &product->weights;
    panels->data = work->thread_scratch + attention->packed_offsets[i];
    panels_from_strided((float *)panels->data, product->unpacked, panels->depth, panels->columns,
                        product->unpacked_stride);
    words[i].data = work->thread_scratch + attention->word_offsets[i];
  }
  if (attention->tries_words) word_attention_pack(words, products);
}

static void run(const Work *work, size_t begin, size_t end) {
  const Attention *attention = work->state;
  bool clears_nans = ((const AttentionProductParams *)work->node->params)->clears_nans;
  Product products[2], *scores = &products[0], *mix = &products[1];
  WordPanels words[2];
  for (size_t item = begin; item < end; item++) {
    size_t batch = item / attention->chunks, chunk = item % attention->chunks;
    size_t first = chunk * CHUNK_QUERIES, keys = attention->keys;
    size_t rows = chunk + 1 < attention->chunks ? CHUNK_QUERIES : attention->queries - first;
    if (item == begin || chunk == 0) pack(work, batch, products, words);
    scores->input = (char *)matrix_of(work, QUERY, batch) + first * scores->rows.steps[0];
    if (scores->residual_columns) {
      scores->residual = (char *)matrix_of(work, MASK, batch) + first * scores->residual_stride;
      keys = mask_visible_keys(scores->residual, rows, scores->residual_stride, keys);
    }
    mix->input = scores->output = work->thread_scratch + attention->scores_offset;
    mix->rows.steps[0] = scores->output_stride = keys * sizeof(float);
    mix->output = (char *)matrix_of(work, OUTPUT, batch) + first * mix->output_stride;
    if (!attention->tries_words ||
        !word_attention_run(words, products, rows, keys, clears_nans,
                            work->thread_scratch + attention->queries_offset))
      attend_in_floats(products, rows, keys, clears_nans, work->thread_scratch);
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

static void request_scratch(Step *step, Attention *attention) {
  const Panels *keys = &attention->products[0].weights, *values = &attention->products[1].weights;
  size_t most_rows = attention->queries - (attention->chunks - 1) * CHUNK_QUERIES;
  step_request_thread_scratch(step, round_up(MAX(keys->columns, values->columns), PANEL_COLUMNS),
                              PRODUCT_SCRATCH_PER_COLUMN);
  if (attention->tries_words)
    attention->queries_offset =
        step_request_thread_scratch(step, round_up(keys->depth, 8), most_rows * sizeof(int16_t));
  for (int i = 0; i < 2; i++) {
    const Panels *panels = i ? values : keys;
    size_t count = panel_count(panels->columns);
    if (!attention->products[i].reads_in_place)
      attention->packed_offsets[i] = step_request_thread_scratch(step, count, panels->panel_bytes);
    if (attention->tries_words)
      attention->word_offsets[i] =
          step_request_thread_scratch(step, count, word_panel_bytes(panels->depth));
  }
  attention->scores_offset =
      step_request_thread_scratch(step, attention->keys, most_rows * sizeof(float));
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
  attention->chunks = MAX(attention->queries / CHUNK_QUERIES, 1);
  // Arm, which the signed dot betrays, has no quick instruction for the 16-bit one.
  attention->tries_words = params->may_use_words && dot_scheme() != DOT_SIGNED &&
                           attention->queries >= LEAST_WORD_QUERIES &&
                           attention->keys >= LEAST_WORD_KEYS && attention->keys <= MOST_WORD_KEYS;
  describe_products(attention, node);
  request_scratch(step, attention);

  size_t key_size = attention->products[0].weights.depth;
  size_t value_size = attention->products[1].weights.columns;
  size_t rows = tensor_count(node->outputs[0]) / value_size;
  double per_query = (double)attention->keys * (double)(key_size + value_size);
  step->flops = 2 * (double)rows * per_query;
  step->routine = attention->tries_words ? "Attention int16" : NULL;
  step_add_stage(step, run, rows / attention->queries * attention->chunks,
                 (double)MAX(attention->queries / attention->chunks, 2) *
                     (per_query / 8 + (double)attention->keys * SOFTMAX_CYCLES));
}

const Op op_attention_product = {
    .name = "Attention",
    .params_size = sizeof(AttentionProductParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .prepare = prepare,
};
