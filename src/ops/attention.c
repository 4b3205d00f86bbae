#include "ops/attention.h"

#include <math.h>

#include "ops/compose.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/reduction.h"

enum { BATCH, HEADS, TOKENS, SIZE, RANK };

static Tensor *pad_end(Graph *graph, Tensor *x, int axis, int32_t length, Tensor *value) {
  int32_t missing = length - x->shape.dims[axis];
  if (missing <= 0) return x;
  return emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x, CONSTANT_INTS(graph, 0, missing),
              value, CONSTANT_INTS(graph, axis));
}

// As numbers to add, with an element for each key.
static Tensor *additive_mask(Graph *graph, Tensor *mask, Type type, int32_t keys) {
  if (mask->type == LW_BOOL)
    mask = emit_select(graph, mask, constant_float(graph, 0), constant_float(graph, -INFINITY));
  require(mask->shape.rank <= RANK, "a mask has at most %d dimensions", RANK);
  mask = emit_with_rank(graph, emit_cast(graph, mask, type), RANK);
  if (shape_last(&mask->shape) == 1) return mask;
  return pad_end(graph, mask, RANK - 1, keys, emit_number_like(graph, -INFINITY, mask));
}

static Tensor *weigh(Graph *graph, Tensor *scores, Tensor *sinks) {
  SoftmaxParams params = {.axis = -1};
  if (!sinks) return emit(graph, &op_softmax, &params, scores);
  Shape column = scores->shape;
  column.dims[column.rank - 1] = 1;
  scores = emit_join(graph, scores, emit_broadcast(graph, sinks, column), -1);
  return emit_slice(graph, emit(graph, &op_softmax, &params, scores), -1, 0, -1);
}

// How the query heads that share a key head meet it, so that keys and values are never copied. They
// get an axis of their own, along which those broadcast. If there is a single query, they take its
// place as the rows of one product, which reads each key once.
typedef struct Grouping {
  int32_t key_heads, members;
  bool members_are_rows;
} Grouping;

// For a tensor that has the queries' heads, or the keys', or one for all.
static Tensor *group_heads(Graph *graph, const Grouping *grouping, Tensor *x) {
  const int32_t *dims = x->shape.dims;
  if (grouping->members == 1) return x;
  bool has_members = dims[HEADS] == grouping->key_heads * grouping->members;
  if (!has_members) return grouping->members_are_rows ? x : emit_unsqueeze(graph, x, TOKENS);
  Shape shape = SHAPE(dims[BATCH], grouping->key_heads, grouping->members);
  if (!grouping->members_are_rows) shape_append(&shape, dims[TOKENS]);
  shape_append(&shape, dims[SIZE]);
  return emit_reshape(graph, x, shape);
}

// The masks are summed first and nothing is reshaped on the way, so that a pass can fuse the rest.
static bool lower_attention(Graph *graph, Node *node) {
  enum { QUERIES, KEYS, VALUES, FIRST_MASK, SINKS = FIRST_MASK + 3 };
  const AttentionParams *params = node->params;
  Tensor **inputs = node->inputs, *sinks = optional_input(node, SINKS), *mask = NULL;
  const int32_t *query = dims_of_rank(inputs[QUERIES], RANK, "the queries");
  const int32_t *key = dims_of_rank(inputs[KEYS], RANK, "the keys");
  const int32_t *value = dims_of_rank(inputs[VALUES], RANK, "the values");
  require(key[HEADS] && query[HEADS] % key[HEADS] == 0 && value[HEADS] == key[HEADS],
          "the query heads cannot be shared among the key and value heads");
  Grouping grouping = {key[HEADS], query[HEADS] / key[HEADS], query[TOKENS] == 1};
  Shape by_head = SHAPE(query[BATCH], query[HEADS], query[TOKENS], key[TOKENS]);
  for (int i = FIRST_MASK; i < SINKS; i++) {
    if (!optional_input(node, i)) continue;
    mask = emit_add_optional(
        graph, additive_mask(graph, inputs[i], inputs[QUERIES]->type, key[TOKENS]), mask);
    Shape masked = shape_broadcast(&mask->shape, &by_head);
    require(shape_equal(&masked, &by_head), "a mask is larger than the scores");
  }
  if (mask) mask = group_heads(graph, &grouping, mask);
  if (sinks) sinks = group_heads(graph, &grouping, emit_reshape(graph, sinks, SHAPE(1, -1, 1, 1)));

  Tensor *stages[SCORES_NORMALIZED + 1];
  Tensor *scores = emit_matmul(graph, group_heads(graph, &grouping, inputs[QUERIES]),
                               group_heads(graph, &grouping, inputs[KEYS]), true);
  double scale = params->scale ? params->scale : 1 / sqrt(query[SIZE]);
  scores = stages[SCORES_SCALED] = emit_with_number(graph, FN_MULTIPLY, scores, scale);
  if (params->softcap > 0) {
    scores =
        emit_unary(graph, FN_TANH, emit_with_number(graph, FN_DIVIDE, scores, params->softcap));
    scores = emit_with_number(graph, FN_MULTIPLY, scores, params->softcap);
  }
  stages[SCORES_CAPPED] = scores;
  scores = stages[SCORES_MASKED] = emit_add_optional(graph, scores, mask);
  scores = stages[SCORES_NORMALIZED] = weigh(graph, scores, sinks);
  Tensor *result = emit_matmul(graph, scores, group_heads(graph, &grouping, inputs[VALUES]), false);

  node->outputs[1] = emit_reshape(graph, stages[params->reported], by_head);
  by_head.dims[SIZE] = value[SIZE];
  return lowered_to(node, emit_reshape(graph, result, by_head));
}

const Op op_attention = {"Attention", sizeof(AttentionParams), .required_inputs = 3,
                         .lower = lower_attention};

// ---- Heads ----

static Tensor *swap_heads_and_tokens(Graph *graph, Tensor *x) {
  return emit_transpose(graph, x, SHAPE(0, 2, 1, 3));
}

static bool lower_split_heads(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  if (x->shape.rank == RANK) return lowered_to(node, x);
  const int32_t *dims = dims_of_rank(x, 3, "the input"), heads = *(const int32_t *)node->params;
  require(heads > 0 && dims[2] % heads == 0, "%d cannot be cut into %d heads", dims[2], heads);
  x = emit_add_optional(graph, x, optional_input(node, 1));
  x = emit_reshape(graph, x, SHAPE(dims[0], dims[1], heads, dims[2] / heads));
  return lowered_to(node, swap_heads_and_tokens(graph, x));
}

static const Op op_split_heads = {"SplitHeads", sizeof(int32_t), .required_inputs = 1,
                                  .lower = lower_split_heads};

Tensor *emit_split_heads(Graph *graph, Tensor *x, Tensor *bias, int32_t heads) {
  return emit(graph, &op_split_heads, &heads, x, bias);
}

static bool lower_merge_heads(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  if (node->inputs[1]->shape.rank == RANK) return lowered_to(node, x);
  const int32_t *dims = x->shape.dims;
  Shape merged = SHAPE(dims[BATCH], dims[TOKENS], checked_dim((int64_t)dims[HEADS] * dims[SIZE]));
  return lowered_to(node, emit_reshape(graph, swap_heads_and_tokens(graph, x), merged));
}

const Op op_merge_heads = {"MergeHeads", .required_inputs = 2, .lower = lower_merge_heads};

// ---- Masks ----

static void infer_causal_mask(Node *node) {
  require_type(node->inputs[0], LW_INT64);
  const int32_t *dims = dims_of_rank(node->inputs[0], 2, "the positions");
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape =
      SHAPE(dims[0], 1, dims[1], dims_of_rank(node->inputs[1], RANK, "the keys")[TOKENS]);
}

static void run_causal_mask(const Work *work, size_t begin, size_t end) {
  const int64_t *positions = work->node->inputs[0]->data;
  const Tensor *mask = work->node->outputs[0];
  int32_t keys = shape_last(&mask->shape), window = ((CausalParams *)work->node->params)->window;
  for (size_t query = begin; query < end; query++) {
    float *row = (float *)mask->data + query * (size_t)keys;
    int32_t last = (int32_t)MAX(MIN(positions[query], INT32_MAX), -1);
    int32_t before_first = window > 0 ? last - window : -1;
    for (int32_t key = 0; key < keys; key++)
      row[key] = key > before_first && key <= last ? 0 : -INFINITY;
  }
}

static void prepare_causal_mask(Step *step, const Node *node) {
  step_add_stage(step, run_causal_mask, tensor_count(node->inputs[0]),
                 shape_last(&node->outputs[0]->shape));
}

const Op op_causal_mask = {"CausalMask", sizeof(CausalParams), .required_inputs = 2,
                           .infer = infer_causal_mask, .prepare = prepare_causal_mask};

static Tensor *keys_in_range(Graph *graph, Tensor *marks, const int32_t *keys) {
  Tensor *places = emit_iota(graph, constant_int(graph, keys[TOKENS]));
  Tensor *limits =
      emit_reshape(graph, emit_cast(graph, marks, LW_INT64), SHAPE(-1, keys[BATCH], 1));
  int32_t count = limits->shape.dims[0];
  if (count > 2) fail_unsupported("masks with offsets into packed rows are not supported");
  Tensor *counts = emit_binary(graph, FN_LESS, places, emit_pick(graph, limits, 0, 0));
  if (count == 1) return counts;
  Tensor *has_begun = emit_binary(graph, FN_GREATER_EQUAL, places, emit_pick(graph, limits, 0, 1));
  return emit_binary(graph, FN_AND, counts, has_begun);
}

static bool lower_padding_mask(Graph *graph, Node *node) {
  Tensor *marks = node->inputs[0];
  const int32_t *keys = dims_of_rank(node->inputs[1], RANK, "the keys");
  if (marks->shape.rank > 3) fail_unsupported("padding masks have at most 3 dimensions");
  Tensor *counts = marks->shape.rank < 2 ? keys_in_range(graph, marks, keys)
                                         : emit_with_number(graph, FN_GREATER, marks, 0);
  while (counts->shape.rank < RANK) counts = emit_unsqueeze(graph, counts, 1);
  Tensor *penalty = constant_float(graph, ((const PaddingParams *)node->params)->penalty);
  return lowered_to(node, emit_select(graph, counts, constant_float(graph, 0), penalty));
}

const Op op_padding_mask = {"PaddingMask", sizeof(PaddingParams), .required_inputs = 2,
                            .lower = lower_padding_mask};

// ---- Caches ----

static int32_t cached_tokens(const Tensor *cache) {
  return cache ? dims_of_rank(cache, RANK, "the cache")[TOKENS] : 0;
}

// Whether every row's new tokens go straight after the whole cache, so that Concat can append them.
static bool appends(int32_t batch, int32_t cached, int32_t tokens, int64_t total) {
  return (int64_t)cached + tokens == total && (batch == 1 || cached == 0);
}

enum { LAST_POSITIONS, TOTAL_LENGTH, NEW_TOKENS, CACHE };

static void infer_cache_positions(Node *node) {
  const Tensor *last = node->inputs[LAST_POSITIONS];
  const int32_t *dims = dims_of_rank(node->inputs[NEW_TOKENS], 3, "the queries");
  require(type_is_integer(last->type) && tensor_count(last) == (size_t)dims[0],
          "each row of the batch needs an integer length");
  require(checked_dim(constant_int_at(node->inputs[TOTAL_LENGTH], 0)) >= dims[1],
          "the total length is less than the number of new tokens");
  cached_tokens(optional_input(node, CACHE));
  node->outputs[0]->type = LW_INT64;
  node->outputs[0]->shape = SHAPE(dims[0], dims[1]);
}

typedef struct Placing {
  int64_t least_start, most_start;
} Placing;

static void run_cache_positions(const Work *work, size_t begin, size_t end) {
  const Placing *placing = work->state;
  const Tensor *last = work->node->inputs[LAST_POSITIONS], *positions = work->node->outputs[0];
  int32_t tokens = shape_last(&positions->shape);
  for (size_t row = begin; row < end; row++) {
    int64_t given = integer_at(last->type, last->data, row);
    int64_t start = placing->most_start ? MAX(given, -1) - (tokens - 1) : 0;
    if (start < placing->least_start || start > placing->most_start) {
      work_report(work, "the last position %lld does not fit the cache and total length", given);
      start = 0;
    }
    for (int32_t token = 0; token < tokens; token++)
      ((int64_t *)positions->data)[row * (size_t)tokens + (size_t)token] = start + token;
  }
}

static void prepare_cache_positions(Step *step, const Node *node) {
  const int32_t *dims = node->outputs[0]->shape.dims;
  int64_t total = constant_int_at(node->inputs[TOTAL_LENGTH], 0);
  int32_t cached = cached_tokens(optional_input(node, CACHE));
  *step_state(step, Placing) =
      (Placing){appends(dims[0], cached, dims[1], total) ? cached : 0, total - dims[1]};
  step_add_stage(step, run_cache_positions, (size_t)dims[0], dims[1]);
}

const Op op_cache_positions = {"CachePositions", .required_inputs = 3,
                               .known_inputs = INPUT_BIT(TOTAL_LENGTH),
                               .infer = infer_cache_positions, .prepare = prepare_cache_positions};

static bool lower_cache_update(Graph *graph, Node *node) {
  Tensor *cache = node->inputs[0], *fresh = node->inputs[NEW_TOKENS], *positions = node->inputs[3];
  const int32_t *dims = dims_of_rank(fresh, RANK, "the new keys and values");
  int32_t total = checked_dim(constant_int_at(node->inputs[TOTAL_LENGTH], 0));
  if (appends(dims[BATCH], cached_tokens(cache), dims[TOKENS], total))
    return lowered_to(node, emit_join(graph, cache, fresh, TOKENS));
  require(cache, "the total length counts earlier tokens, but there is no cache");
  Tensor *places = emit(graph, &op_expand, NULL,
                        emit_reshape(graph, positions, SHAPE(dims[BATCH], 1, dims[TOKENS], 1)),
                        constant_dims(graph, &fresh->shape));
  return lowered_to(node, emit(graph, &op_scatter_elements, &(ScatterParams){TOKENS},
                               pad_end(graph, cache, TOKENS, total, NULL), places, fresh));
}

const Op op_cache_update = {"CacheUpdate", .known_inputs = INPUT_BIT(TOTAL_LENGTH),
                            .lower = lower_cache_update};
