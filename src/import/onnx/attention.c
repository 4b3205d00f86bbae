// Attention and rotary embedding, in ONNX's own forms and ONNX Runtime's.
#include "ops/attention.h"

#include <math.h>

#include "import/onnx/call.h"
#include "ops/linear.h"
#include "ops/quantize.h"
#include "ops/rotary.h"

enum { TOKEN_AXIS = 2 };

// The inputs of op_attention.
typedef struct Attending {
  Tensor *queries, *keys, *values, *mask, *padding, *causal_mask, *sinks;
} Attending;

// The result has its heads merged if `like` has. The scores become output 3.
static Tensor *attend(Call *call, const Attending *parts, ScoreStage reported, Tensor *like) {
  AttentionParams params = {float_attribute(call, "scale", 0), float_attribute(call, "softcap", 0),
                            reported};
  Tensor **results = emit_node(call->graph, &op_attention, &params,
                               TENSORS(parts->queries, parts->keys, parts->values, parts->mask,
                                       parts->padding, parts->causal_mask, parts->sinks),
                               2);
  call->outputs[3] = results[1];
  return emit(call->graph, &op_merge_heads, NULL, results[0], like);
}

// The present keys and values become outputs 1 and 2.
static void prepend_past(Call *call, Attending *parts, Tensor *keys, Tensor *values) {
  require(!keys == !values, "past keys and past values go together");
  parts->keys = call->outputs[1] = emit_join(call->graph, keys, parts->keys, TOKEN_AXIS);
  parts->values = call->outputs[2] = emit_join(call->graph, values, parts->values, TOKEN_AXIS);
}

static Tensor *token_count(Graph *graph, Tensor *x) {
  return x ? emit_length(graph, x, TOKEN_AXIS) : constant_int(graph, 0);
}

// `first` is the first query's position, for all rows of the batch or for each.
static void hide_future(Graph *graph, Attending *parts, Tensor *first) {
  Tensor *positions = emit_add(graph, emit_reshape(graph, first, SHAPE(-1, 1)),
                               emit_iota(graph, token_count(graph, parts->queries)));
  parts->causal_mask = emit(graph, &op_causal_mask, &(CausalParams){0}, positions, parts->keys);
}

static void hide_padding(Graph *graph, Attending *parts, Tensor *marks, float penalty) {
  if (marks)
    parts->padding = emit(graph, &op_padding_mask, &(PaddingParams){penalty}, marks, parts->keys);
}

static Tensor *attention(Call *call) {
  enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs;
  int key_heads = int_attribute(call, "kv_num_heads", 0);
  Attending parts = {
      emit_split_heads(graph, inputs[QUERIES], NULL, int_attribute(call, "q_num_heads", 0)),
      emit_split_heads(graph, inputs[KEYS], NULL, key_heads),
      emit_split_heads(graph, inputs[VALUES], NULL, key_heads), inputs[MASK]};
  prepend_past(call, &parts, inputs[PAST_KEYS], inputs[PAST_VALUES]);
  hide_padding(graph, &parts, inputs[KEY_COUNTS], -INFINITY);
  if (flag_attribute(call, "is_causal"))
    hide_future(graph, &parts,
                inputs[KEY_COUNTS]
                    ? emit_subtract(graph, inputs[KEY_COUNTS], token_count(graph, parts.queries))
                    : token_count(graph, inputs[PAST_KEYS]));
  ignore_attributes(call, "softmax_precision");
  int reported = int_attribute(call, "qk_matmul_output_mode", 0);
  require(reported >= 0 && reported <= SCORES_NORMALIZED, "qk_matmul_output_mode is out of range");
  return attend(call, &parts, reported, inputs[QUERIES]);
}

static Tensor *multi_head_attention(Call *call) {
  enum { QUERIES, KEYS, VALUES, BIAS, PADDING, SCORE_BIAS, PAST_KEYS, PAST_VALUES };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs, *projections[3], *biases[3] = {0};
  if (!inputs[KEYS] || !inputs[VALUES])
    fail_unsupported("packed keys and values are not supported");
  if (inputs[BIAS]) {
    Tensor *width = emit_slice(graph, emit_shape_of(graph, inputs[QUERIES]), 0, -1, MAX_RANK);
    Tensor *sizes =
        emit(graph, &op_concat, &(AxisParams){0}, width, width, CONSTANT_INTS(graph, -1));
    Tensor **parts =
        emit_node(graph, &op_split, &(SplitParams){0}, TENSORS(inputs[BIAS], sizes), 3);
    for (int i = 0; i < 3; i++) biases[i] = parts[i];
  }
  for (int i = 0; i < 3; i++)
    projections[i] =
        emit_split_heads(graph, inputs[i], biases[i], required_int_attribute(call, "num_heads"));
  Attending parts = {projections[QUERIES], projections[KEYS], projections[VALUES],
                     inputs[SCORE_BIAS]};
  prepend_past(call, &parts, inputs[PAST_KEYS], inputs[PAST_VALUES]);
  hide_padding(graph, &parts, inputs[PADDING], float_attribute(call, "mask_filter_value", -10000));
  if (flag_attribute(call, "unidirectional"))
    hide_future(graph, &parts, token_count(graph, inputs[PAST_KEYS]));
  return attend(call, &parts, SCORES_MASKED, inputs[QUERIES]);
}

// The older operator, which also projects its input, and stacks keys and values in one cache.
static Tensor *projecting_attention(Call *call) {
  enum { X, WEIGHTS, BIAS, PADDING, PAST, SCORE_BIAS };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs, *past = inputs[PAST];
  if (flag_attribute(call, "do_rotary") || flag_attribute(call, "past_present_share_buffer"))
    fail_unsupported("do_rotary and past_present_share_buffer are not supported");
  ignore_attributes(call, "rotary_embedding_dim");
  Tensor *all =
      emit_add_optional(graph, emit_matmul(graph, inputs[X], inputs[WEIGHTS], false), inputs[BIAS]);
  Tensor **parts = emit_node(graph, &op_split, &(SplitParams){-1},
                             TENSORS(all, ints_attribute(call, "qkv_hidden_sizes")), 3);
  Tensor *y = translate_as(call, "com.microsoft:MultiHeadAttention",
                           TENSORS(parts[0], parts[1], parts[2], NULL, inputs[PADDING],
                                   inputs[SCORE_BIAS], past ? emit_pick(graph, past, 0, 0) : NULL,
                                   past ? emit_pick(graph, past, 0, 1) : NULL));
  call->outputs[1] = emit_join(graph, emit_unsqueeze(graph, call->outputs[1], 0),
                               emit_unsqueeze(graph, call->outputs[2], 0), 0);
  return y;
}

static Tensor *quantized_attention(Call *call) {
  enum { X, WEIGHTS, BIAS, X_SCALE, WEIGHT_SCALE, PADDING, X_ZERO, WEIGHT_ZERO, PAST };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs;
  QuantizeParams params = {.axis = -1};
  Tensor *x = emit(graph, &op_dequantize, &params, inputs[X], inputs[X_SCALE], inputs[X_ZERO]);
  Tensor *weights = emit(graph, &op_dequantize, &params, inputs[WEIGHTS], inputs[WEIGHT_SCALE],
                         inputs[WEIGHT_ZERO]);
  return translate_as(call, "com.microsoft:Attention",
                      TENSORS(x, weights, inputs[BIAS], inputs[PADDING], inputs[PAST]));
}

// Cuts [batch, tokens, queries + keys + values] apart, in place of the first three inputs.
static void unpack_projections(Call *call, int query_heads, int key_heads) {
  Graph *graph = call->graph;
  Tensor *size = emit_divide(graph, emit_length(graph, call->inputs[0], -1),
                             constant_int(graph, query_heads + 2 * (int64_t)key_heads));
  Tensor *sizes =
      emit_multiply(graph, CONSTANT_INTS(graph, query_heads, key_heads, key_heads), size);
  Tensor **parts =
      emit_node(graph, &op_split, &(SplitParams){-1}, TENSORS(call->inputs[0], sizes), 3);
  for (int i = 0; i < 3; i++) call->inputs[i] = parts[i];
}

static Tensor *group_query_attention(Call *call) {
  enum {
    QUERIES,
    KEYS,
    VALUES,
    PAST_KEYS,
    PAST_VALUES,
    LAST_POSITIONS,
    TOTAL_LENGTH,
    COSINES,
    SINES,
    POSITION_IDS,
    SCORE_BIAS,
    SINKS
  };
  enum { NO_SCORES, SCORES_BEFORE_SOFTMAX, SCORES_AFTER_SOFTMAX };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs, *total = inputs[TOTAL_LENGTH];
  require(inputs[LAST_POSITIONS] && total && !inputs[KEYS] == !inputs[VALUES],
          "the lengths, keys or values are missing");
  int key_heads = required_int_attribute(call, "kv_num_heads");
  int heads[] = {required_int_attribute(call, "num_heads"), key_heads, key_heads};
  if (!inputs[KEYS]) unpack_projections(call, heads[QUERIES], key_heads);
  Tensor *positions = emit(graph, &op_cache_positions, NULL, inputs[LAST_POSITIONS], total,
                           inputs[QUERIES], inputs[PAST_KEYS]);

  Tensor *split[3];
  bool rotates = flag_attribute(call, "do_rotary");
  bool interleaved = flag_attribute(call, "rotary_interleaved");
  require(!rotates || (inputs[COSINES] && inputs[SINES]), "the rotation tables are missing");
  for (int i = QUERIES; i <= VALUES; i++) {
    Tensor *x = inputs[i];
    if (rotates && i != VALUES)
      x = emit(graph, &op_rotary, (&(RotaryParams){heads[i], 0, interleaved}), x, inputs[COSINES],
               inputs[SINES], inputs[POSITION_IDS] ? inputs[POSITION_IDS] : positions);
    split[i] = emit_split_heads(graph, x, NULL, heads[i]);
    if (i != QUERIES)
      split[i] = call->outputs[i] = emit(graph, &op_cache_update, NULL,
                                         inputs[PAST_KEYS + i - KEYS], total, split[i], positions);
  }

  Attending parts = {split[QUERIES], split[KEYS], split[VALUES], inputs[SCORE_BIAS],
                     .sinks = inputs[SINKS]};
  CausalParams causal = {int_attribute(call, "local_window_size", -1)};
  parts.causal_mask = emit(graph, &op_causal_mask, &causal, positions, parts.keys);
  if (int_attribute(call, "smooth_softmax", 0) == 1 && !parts.sinks)
    parts.sinks = constant_float(graph, 0);
  if (int_attribute(call, "qk_output", NO_SCORES) == SCORES_BEFORE_SOFTMAX)
    fail_unsupported("scores before the softmax are not supported");
  return attend(call, &parts, SCORES_NORMALIZED, inputs[QUERIES]);
}

// ---- Rotary embedding ----

static Tensor *rotary_embedding(Call *call) {
  RotaryParams params = {int_attribute(call, "num_heads", 0),
                         int_attribute(call, "rotary_embedding_dim", 0),
                         flag_attribute(call, "interleaved")};
  return apply(call, &op_rotary, &params);
}

static Tensor *contrib_rotary_embedding(Call *call) {
  Tensor **inputs = call->inputs;
  if (flag_attribute(call, "is_packed_batching") || float_attribute(call, "scale", 1) != 1)
    fail_unsupported("is_packed_batching and scale are not supported");
  return translate_as(call, "RotaryEmbedding", TENSORS(inputs[0], inputs[2], inputs[3], inputs[1]));
}

const OperatorRow onnx_attention_rows[] = {
    {"Attention", attention, 3, 7},
    {"RotaryEmbedding", rotary_embedding, 3, 4},
    {"com.microsoft:Attention", projecting_attention, 2, 6},
    {"com.microsoft:GroupQueryAttention", group_query_attention, 1, 12},
    {"com.microsoft:MultiHeadAttention", multi_head_attention, 1, 8},
    {"com.microsoft:QAttention", quantized_attention, 5, 9},
    {"com.microsoft:RotaryEmbedding", contrib_rotary_embedding, 4, 4},
    {0},
};
