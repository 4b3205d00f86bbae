// ONNX convolutions and pools arrive between transposes to channels-last and back. A node that
// reads a transpose is applied to the transpose's input instead, and its result is transposed. So a
// pending transpose always comes last, until it meets the next one and they cancel.
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/quantize.h"
#include "ops/reduction.h"
#include "ops/resample.h"
#include "passes/passes.h"
#include "passes/sinking.h"

// A constant is transposed again for each new set of shapes, which is free only if it is small.
enum { MOST_FREE_CONSTANT_ELEMENTS = 1 << 14 };

// A node on its way to the other side of a transpose. Its axis i is axis order.dims[i] there.
typedef struct Sinking {
  Graph *graph;
  Node *node;
  Tensor *source;
  TransposeParams pending;
  const Shape *order;
} Sinking;

static TransposeParams compose(const TransposeParams *first, const TransposeParams *second) {
  TransposeParams both = {shape_permuted(&first->order, &second->order)};
  // Once the channels are last again and no longer second, the network has left its convolutions.
  const int32_t *axes = both.order.dims, last = both.order.rank - 1;
  both.leaves_channels_last = (first->leaves_channels_last || second->leaves_channels_last) &&
                              (axes[last] != last || axes[1] > axes[2]);
  return both;
}

// Makes `*x` and `*params` describe the same tensor with one transpose, where they took two.
static void bypass_transpose(Tensor **x, TransposeParams *params) {
  const Node *earlier = produced_by(*x, &op_transpose);
  if (!earlier) return;
  *params = compose(earlier->params, params);
  *x = earlier->inputs[0];
}

Tensor *emit_final_transpose(Graph *graph, Tensor *x, TransposeParams params) {
  bool (*rewrite)(Graph *, Node *) = graph->rewrite;
  bypass_transpose(&x, &params);
  // What only moves axes of length 1 is a reshape, which may sink a dequantize.
  if (transpose_moves_elements(&x->shape, &params.order)) graph->rewrite = NULL;
  x = emit(graph, &op_transpose, &params, x);
  graph->rewrite = rewrite;
  return x;
}

// Emits the node, whose parameters and inputs are for the other side by now.
static bool finish(Sinking *sinking, int transposed_outputs) {
  Node *node = sinking->node;
  Tensor **results = emit_node(sinking->graph, node->op, node->params, node->inputs,
                               node->input_count, node->output_count);
  for (int i = 0; i < node->output_count; i++)
    node->outputs[i] = i < transposed_outputs
                           ? emit_final_transpose(sinking->graph, results[i], sinking->pending)
                           : results[i];
  return true;
}

static bool finish_on_source(Sinking *sinking) {
  sinking->node->inputs[0] = sinking->source;
  return finish(sinking, sinking->node->output_count);
}

static int32_t source_axis(const Sinking *sinking, int32_t axis) {
  return sinking->order->dims[resolve_axis(axis, sinking->order->rank)];
}

static uint32_t source_mask(const Sinking *sinking, uint32_t mask) {
  uint32_t moved = 0;
  for (int axis = 0; axis < sinking->order->rank; axis++)
    moved |= (mask >> axis & 1) << sinking->order->dims[axis];
  return moved;
}

// For an array with a number for each axis.
static void move_to_source_axes(const Sinking *sinking, int32_t values[MAX_RANK]) {
  Shape moved = {0};
  for (int axis = 0; axis < sinking->order->rank; axis++)
    moved.dims[sinking->order->dims[axis]] = values[axis];
  for (int axis = 0; axis < sinking->order->rank; axis++) values[axis] = moved.dims[axis];
}

// For a result in which `count` axes stand in place of the source's axis `replaced`.
static void replace_axis(Sinking *sinking, int32_t replaced, int count) {
  Shape order = {0};
  for (int i = 0; i < sinking->order->rank; i++) {
    int32_t axis = sinking->order->dims[i];
    if (axis != replaced) shape_append(&order, axis > replaced ? axis + count - 1 : axis);
    for (int added = 0; axis == replaced && added < count; added++)
      shape_append(&order, axis + added);
  }
  sinking->pending.order = order;
}

// ---- Nodes with several operands ----

// The elements that must really be moved to bring an operand to the other side.
static size_t cost_of_crossing(const Sinking *sinking, Tensor *operand) {
  size_t count = tensor_count(operand);
  if (operand->is_constant &&
      (count <= MOST_FREE_CONSTANT_ELEMENTS || sinking->pending.leaves_channels_last))
    return 0;
  TransposeParams back = {inverse_order(sinking->order)};
  if (operand->shape.rank == back.order.rank) bypass_transpose(&operand, &back);
  Shape ones = {back.order.rank, {1, 1, 1, 1, 1, 1, 1, 1}};
  Shape shape = shape_broadcast(&operand->shape, &ones);
  return transpose_moves_elements(&shape, &back.order) ? count : 0;
}

// Sinks if that moves at most `allowance` elements of the other operands.
static bool cross_with_operands(Sinking *sinking, uint64_t allowance) {
  Node *node = sinking->node;
  uint64_t cost = 0;
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i]) cost += cost_of_crossing(sinking, node->inputs[i]);
  if (cost > allowance) return false;

  TransposeParams back = {inverse_order(sinking->order)};
  for (int i = 0; i < node->input_count; i++) {
    Tensor *operand = node->inputs[i];
    bool is_scalar = operand && tensor_count(operand) == 1 && node->op != &op_concat;
    if (!operand || is_scalar) continue;
    operand = emit_with_rank(sinking->graph, operand, back.order.rank);
    node->inputs[i] = emit_final_transpose(sinking->graph, operand, back);
  }
  return true;
}

// Where half is on each side, a convolution's layout wins, so that a residual stream enters it
// once. Any other transpose stays put, so that the stream does not follow it.
static bool sink_elementwise(Sinking *sinking) {
  size_t count = tensor_count(sinking->node->outputs[0]);
  return tensor_count(sinking->source) == count &&
         cross_with_operands(sinking, sinking->pending.leaves_channels_last ? count : count / 2) &&
         finish(sinking, 1);
}

// A key-value cache must stay as it is, so only a convolution's layout is worth any cost.
static bool sink_concat(Sinking *sinking) {
  AxisParams *params = sinking->node->params;
  size_t half = tensor_count(sinking->node->outputs[0]) / 2;
  if (!cross_with_operands(sinking, sinking->pending.leaves_channels_last ? half : 0)) return false;
  params->axis = source_axis(sinking, params->axis);
  return finish(sinking, 1);
}

// ---- Nodes that name axes ----

static bool sink_quantization(Sinking *sinking) {
  QuantizeParams *params = sinking->node->params;
  if (params->block_size) return false;
  for (int i = 1; i < sinking->node->input_count; i++) {
    if (!sinking->node->inputs[i] || tensor_count(sinking->node->inputs[i]) == 1) continue;
    params->axis = source_axis(sinking, params->axis);
    break;
  }
  return finish_on_source(sinking);
}

static bool sink_dynamic_quantize(Sinking *sinking) {
  const DynamicQuantizeParams *params = sinking->node->params;
  if (params->range != RANGE_TENSOR_UINT8 && sinking->order->dims[0] != 0) return false;
  sinking->node->inputs[0] = sinking->source;
  return finish(sinking, 1);
}

static bool sink_split(Sinking *sinking) {
  SplitParams *params = sinking->node->params;
  params->axis = source_axis(sinking, params->axis);
  sinking->node->input_count = MIN(sinking->node->input_count, 2);
  return finish_on_source(sinking);
}

static bool sink_slice(Sinking *sinking) {
  SliceParams *params = sinking->node->params;
  move_to_source_axes(sinking, params->shape.dims);
  move_to_source_axes(sinking, params->start);
  move_to_source_axes(sinking, params->step);
  return finish_on_source(sinking);
}

static bool sink_pad(Sinking *sinking) {
  PadParams *params = sinking->node->params;
  move_to_source_axes(sinking, params->begin);
  move_to_source_axes(sinking, params->end);
  return finish_on_source(sinking);
}

static bool sink_resample(Sinking *sinking) {
  ResampleParams *params = sinking->node->params;
  Shape back = inverse_order(sinking->order);
  *params = resample_permuted(params, &back);
  return finish_on_source(sinking);
}

static bool sink_gather(Sinking *sinking) {
  GatherParams *params = sinking->node->params;
  if (params->batch_dims) return false;
  params->axis = source_axis(sinking, params->axis);
  replace_axis(sinking, params->axis, sinking->node->inputs[1]->shape.rank);
  return finish_on_source(sinking);
}

static bool sink_reduce(Sinking *sinking) {
  ReduceParams *params = sinking->node->params;
  params->mask = source_mask(sinking, params->mask);
  sinking->node->input_count = 1;
  for (int axis = sinking->order->rank - 1; axis >= 0 && !params->keep_dims; axis--)
    if (params->mask >> axis & 1) replace_axis(sinking, axis, 0);
  return finish_on_source(sinking);
}

static bool sink_arg_extreme(Sinking *sinking) {
  ArgExtremeParams *params = sinking->node->params;
  params->axis = source_axis(sinking, params->axis);
  sinking->node->input_count = 1;
  if (!params->keep_dims) replace_axis(sinking, params->axis, 0);
  return finish_on_source(sinking);
}

// Statistics are fastest along the last axis, and what follows them there is a matrix product.
static bool would_lose_last_axis(const Sinking *sinking, int32_t axis) {
  int last = sinking->order->rank - 1;
  return resolve_axis(axis, last + 1) == last && sinking->order->dims[last] != last &&
         !sinking->pending.leaves_channels_last;
}

static bool sink_softmax(Sinking *sinking) {
  SoftmaxParams *params = sinking->node->params;
  if (would_lose_last_axis(sinking, params->axis)) return false;
  params->axis = source_axis(sinking, params->axis);
  return finish_on_source(sinking);
}

static bool sink_normalize(Sinking *sinking) {
  NormalizeParams *params = sinking->node->params;
  int rank = sinking->order->rank;
  int first = resolve_axis(params->first_axis, rank), last = resolve_axis(params->last_axis, rank);
  uint32_t mask = source_mask(sinking, (2u << last) - (1u << first));
  int lowest = __builtin_ctz(mask), highest = 31 - __builtin_clz(mask);
  if (highest - lowest != last - first || would_lose_last_axis(sinking, last) ||
      !cross_with_operands(sinking, tensor_count(sinking->source) / 2))
    return false;
  params->first_axis = lowest;
  params->last_axis = highest;
  return finish(sinking, 1);
}

static bool sink_transpose(Sinking *sinking) {
  Node *node = sinking->node;
  node->outputs[0] =
      emit_final_transpose(sinking->graph, node->inputs[0], *(const TransposeParams *)node->params);
  return true;
}

static bool sink_reshape(Sinking *sinking) {
  return sink_past_reshape(sinking->graph, sinking->node, sinking->node->inputs[0]->producer);
}

enum RuleFlags {
  ANY_INPUT = 1, // The transpose may be on an input other than the first.
  MAY_GROW = 2,  // The result can be far larger, which pays only if the transpose will be undone.
};

static const struct Rule {
  const Op *op;
  bool (*sink)(Sinking *sinking);
  uint8_t flags;
} rules[] = {
    {&op_transpose, sink_transpose},
    {&op_elementwise, sink_elementwise, ANY_INPUT},
    {&op_reshape, sink_reshape},
    {&op_quantize, sink_quantization},
    {&op_dequantize, sink_quantization},
    {&op_dynamic_quantize, sink_dynamic_quantize},
    {&op_cast, finish_on_source},
    {&op_add_n, sink_elementwise, ANY_INPUT},
    {&op_concat, sink_concat, ANY_INPUT},
    {&op_split, sink_split},
    {&op_strided_slice, sink_slice, MAY_GROW},
    {&op_pad, sink_pad, MAY_GROW},
    {&op_resample, sink_resample, MAY_GROW},
    {&op_gather, sink_gather, MAY_GROW},
    {&op_reduce, sink_reduce},
    {&op_arg_extreme, sink_arg_extreme},
    {&op_softmax, sink_softmax},
    {&op_normalize, sink_normalize},
};

// The transpose with the most elements among those that make the first `count` inputs.
static const Node *largest_transpose(const Node *node, int count) {
  const Node *largest = NULL;
  for (int i = 0; i < count; i++) {
    const Node *transpose = produced_by(node->inputs[i], &op_transpose);
    if (!transpose) continue;
    if (!largest || tensor_count(node->inputs[i]) > tensor_count(largest->outputs[0]))
      largest = transpose;
  }
  return largest;
}

static bool sink_by_rule(Graph *graph, Node *node, const struct Rule *rule) {
  const Node *transpose = largest_transpose(node, rule->flags & ANY_INPUT ? node->input_count : 1);
  if (!transpose || tensor_count(transpose->outputs[0]) == 0) return false;
  Sinking sinking = {graph, node, transpose->inputs[0],
                     *(const TransposeParams *)transpose->params};
  sinking.order = &sinking.pending.order;
  if ((rule->flags & ANY_INPUT) && sinking.order->rank != node->outputs[0]->shape.rank)
    return false;
  if ((rule->flags & MAY_GROW) && !sinking.pending.leaves_channels_last &&
      tensor_count(node->outputs[0]) / 2 >= tensor_count(sinking.source))
    return false;

  // What is emitted on the other side must not be sunk back.
  graph->rewrite = sink_dequantize;
  bool is_replaced = rule->sink(&sinking);
  graph->rewrite = sink_transposes;
  return is_replaced;
}

bool sink_transposes(Graph *graph, Node *node) {
  if (largest_transpose(node, node->input_count))
    for (const struct Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
      if (rule->op == node->op && sink_by_rule(graph, node, rule)) return true;
  if (node->op == &op_normalize) return sink_group_norm(graph, node);
  // A transpose stays after a dequantize, where the next node will find it.
  return node->op != &op_transpose && sink_dequantize(graph, node);
}
