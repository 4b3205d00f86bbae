// A layer takes over what comes just before it, and then, one node at a time, what comes after.
// The fused layer stands where the last of those nodes stood, so every operand is ready by then.
#include <math.h>
#include <string.h>

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/layer.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "passes/passes.h"

// ---- Before a layer ----

// Absent stands for zero.
static bool same_element(const Tensor *a, const Tensor *b) {
  const Tensor *both[] = {a, b};
  double values[2] = {0};
  for (int i = 0; i < 2; i++) {
    if (!both[i]) continue;
    if (!both[i]->is_constant || tensor_count(both[i]) != 1) return a == b;
    values[i] = constant_real_at(both[i], 0);
  }
  return values[0] == values[1];
}

// The parameters of the pad that made `tensor`, if it fills with `value`.
static const PadParams *constant_pad(const Tensor *tensor, const Tensor *value) {
  const Node *pad = produced_by(tensor, &op_pad);
  if (!pad) return NULL;
  const PadParams *params = pad->params;
  return params->mode == PAD_CONSTANT && same_element(optional_input(pad, 1), value) ? params
                                                                                     : NULL;
}

static void absorb_padding(Graph *graph, Node *node) {
  LayerParams *layer = node->params;
  Tensor *x = node->inputs[LAYER_X];
  const PadParams *pad = constant_pad(x, optional_input(node, LAYER_X_ZERO_POINT));
  int last = x->shape.rank - 1;
  if (!layer->window_rank || !pad || pad->begin[0] || pad->end[0] || pad->begin[last] ||
      pad->end[last])
    return;
  for (int i = 0; i < layer->window_rank; i++) {
    layer->window.axes[i].pad_begin += pad->begin[i + 1];
    layer->window.axes[i].pad_end += pad->end[i + 1];
  }
  node_set_input(graph, node, LAYER_X, x->producer->inputs[0]);
}

static bool only_rearranges(const Node *node) {
  return node && (node->op == &op_reshape || node->op == &op_transpose);
}

// Does to the integers what was done to their dequantized form.
static Tensor *rearrange_integers(Graph *graph, const Tensor *real) {
  const Node *node = real->producer;
  if (node->op == &op_dequantize) return node->inputs[0];
  Tensor *integers = rearrange_integers(graph, node->inputs[0]);
  return node->op == &op_reshape ? emit_reshape(graph, integers, real->shape)
                                 : emit(graph, node->op, node->params, integers);
}

static bool has_scale_for_each_sample(const Node *dequantize, const Tensor *x) {
  const QuantizeParams *params = dequantize->params;
  const Tensor *zero_point = optional_input(dequantize, 2);
  size_t count = tensor_count(dequantize->inputs[1]);
  return x->producer == dequantize && x->shape.rank > 1 && !params->block_size &&
         resolve_axis(params->axis, x->shape.rank) == 0 &&
         (!zero_point || tensor_count(zero_point) == count);
}

// When one layer writes bytes for another alone, they can have the sign that its dot takes.
static void match_signedness(Graph *graph, Node *node) {
  Tensor *x = node->inputs[LAYER_X];
  const Tensor *zero_point = node->inputs[LAYER_X_ZERO_POINT];
  const Node *writer = sole_use_of(x, &op_layer);
  int shift = dot_shift(dot_scheme(), x->type == LW_INT8);
  if (!writer || !shift || !zero_point || !zero_point->is_constant || tensor_count(zero_point) != 1)
    return;
  LayerParams *params = writer->params;
  params->output_type = x->type = x->type == LW_INT8 ? LW_UINT8 : LW_INT8;
  params->output_zero_point += shift;
  uint8_t shifted = (uint8_t)(constant_int_at(zero_point, 0) + shift);
  node_set_input(graph, node, LAYER_X_ZERO_POINT,
                 constant_new(graph, x->type, (Shape){0}, &shifted));
}

static void absorb_dequantize(Graph *graph, Node *node) {
  enum { MOST_REARRANGEMENTS = 4 };
  LayerParams *layer = node->params;
  if (layer->takes_integers || !layer->weights || !layer->weights->panels.sums ||
      layer->depth > MOST_EXACT_DEPTH)
    return;
  Tensor *x = node->inputs[LAYER_X];
  const Node *dequantize = x->producer;
  for (int i = 0; i < MOST_REARRANGEMENTS && only_rearranges(dequantize); i++)
    dequantize = dequantize->inputs[0]->producer;
  if (!dequantize || dequantize->op != &op_dequantize ||
      !type_is_8_bit_integer(dequantize->inputs[0]->type))
    return;
  Tensor *scale = dequantize->inputs[1], *zero_point = optional_input(dequantize, 2);
  if (scale->type != LW_FLOAT32 ||
      (zero_point && zero_point->type != dequantize->inputs[0]->type) ||
      (tensor_count(scale) != 1 && !has_scale_for_each_sample(dequantize, x)))
    return;
  layer->takes_integers = true;
  node_set_input(graph, node, LAYER_X_SCALE, scale);
  node_set_input(graph, node, LAYER_X_ZERO_POINT, zero_point);
  node_set_input(graph, node, LAYER_X, rearrange_integers(graph, x));
  absorb_padding(graph, node);
  match_signedness(graph, node);
}

// ---- After a layer ----

// A copy of a layer, being extended by the node that uses it.
typedef struct Fusion {
  Graph *graph;
  const Node *layer;
  LayerParams params;
  Tensor *inputs[LAYER_INPUTS];
} Fusion;

static bool is_unclamped(const LayerParams *params) {
  return params->low == -INFINITY && params->high == INFINITY;
}

static bool ends_with_clamp(const Fusion *fusion) {
  return !fusion->params.has_activation && !fusion->inputs[LAYER_SLOPE];
}

static bool is_still_linear(const Fusion *fusion) {
  return ends_with_clamp(fusion) && is_unclamped(&fusion->params);
}

static bool is_per_column(const Fusion *fusion, const Tensor *operand) {
  size_t count = tensor_count(operand);
  return operand->type == LW_FLOAT32 && count == (size_t)shape_last(&operand->shape) &&
         (count == 1 || count == (size_t)fusion->params.outputs);
}

static void combine(Fusion *fusion, int input, Function function, Tensor *operand) {
  Tensor **held = &fusion->inputs[input];
  *held = *held ? emit_binary(fusion->graph, function, *held, operand) : operand;
}

// An infinite factor does not distribute over a sum: its terms would cancel to NaN.
static bool is_finite(const Tensor *constant) {
  const float *values = constant->data;
  for (size_t i = tensor_count(constant); i-- > 0;)
    if (!isfinite(values[i])) return false;
  return true;
}

static bool fuse_scale(Fusion *fusion, Tensor *factor) {
  if (!is_still_linear(fusion) || fusion->inputs[LAYER_RESIDUAL] || !is_per_column(fusion, factor))
    return false;
  // A float32 depthwise layer would have to rebuild its table for each computed factor.
  if (factor->is_constant ? !is_finite(factor) : !fusion->params.takes_integers) return false;
  combine(fusion, LAYER_SCALE, FN_MULTIPLY, factor);
  if (fusion->inputs[LAYER_BIAS]) combine(fusion, LAYER_BIAS, FN_MULTIPLY, factor);
  return true;
}

// What a pad of zeros at the end of the channels was given; the kernel adds nothing there.
static Tensor *without_channel_padding(Tensor *residual) {
  const PadParams *pad = constant_pad(residual, NULL);
  if (!pad) return residual;
  Tensor *inner = residual->producer->inputs[0];
  int last = inner->shape.rank - 1;
  bool is_skippable = pad->begin[last] == 0 && shape_last(&inner->shape) % 4 == 0 &&
                      shape_rows(&inner->shape) == shape_rows(&residual->shape);
  return is_skippable ? inner : residual;
}

static bool fuse_addend(Fusion *fusion, Tensor *addend) {
  if (!is_still_linear(fusion)) return false;
  if (addend->is_constant && is_per_column(fusion, addend)) {
    combine(fusion, LAYER_BIAS, FN_ADD, addend);
    return true;
  }
  const Tensor *output = fusion->layer->outputs[0];
  if (fusion->inputs[LAYER_RESIDUAL] || layer_is_depthwise(fusion->layer) ||
      tensor_count(addend) != tensor_count(output))
    return false;
  fusion->inputs[LAYER_RESIDUAL] = without_channel_padding(addend);
  return true;
}

static bool fuse_slope(Fusion *fusion, Tensor *slope) {
  if (!ends_with_clamp(fusion) || layer_is_depthwise(fusion->layer) ||
      !is_per_column(fusion, slope))
    return false;
  fusion->inputs[LAYER_SLOPE] = slope;
  return true;
}

static bool fuse_activation(Fusion *fusion, const ElementwiseParams *activation) {
  LayerParams *params = &fusion->params;
  if (activation->function == FN_CLAMP && ends_with_clamp(fusion) &&
      activation->alpha <= activation->beta) {
    params->low = MIN(MAX(params->low, activation->alpha), activation->beta);
    params->high = MIN(MAX(params->high, activation->alpha), activation->beta);
    return true;
  }
  if (activation->function == FN_LEAKY_RELU &&
      fuse_slope(fusion, constant_float(fusion->graph, activation->alpha)))
    return true;
  if (params->has_activation || !element_kernel(activation->function, LW_FLOAT32)) return false;
  params->has_activation = true;
  params->activation = *activation;
  return true;
}

static bool fuse_elementwise_node(Fusion *fusion, const Node *node, int position) {
  const ElementwiseParams *params = node->params;
  const Shape *result = &node->outputs[0]->shape, *given = &node->inputs[position]->shape;
  if (shape_count(result) != shape_count(given) || shape_last(result) != shape_last(given))
    return false;
  Tensor *other = optional_input(node, 1 - position);
  if (!other) return fuse_activation(fusion, params);
  float divisor;
  switch (params->function) {
  case FN_ADD: return fuse_addend(fusion, other);
  case FN_MULTIPLY: return fuse_scale(fusion, other);
  case FN_PRELU: return position == 0 && fuse_slope(fusion, other);
  case FN_SUBTRACT:
    return position == 0 && other->is_constant && is_per_column(fusion, other) &&
           fuse_addend(fusion, emit_unary(fusion->graph, FN_NEGATE, other));
  case FN_DIVIDE:
    return position == 0 && constant_is_float_scalar(other, &divisor) && isnormal(1 / divisor) &&
           fuse_scale(fusion, constant_float(fusion->graph, 1 / divisor));
  default: return false;
  }
}

static bool fuse_quantize(Fusion *fusion, const Node *node) {
  LayerParams *params = &fusion->params;
  const Tensor *zero_point = node->inputs[2];
  if (!params->takes_integers || !ends_with_clamp(fusion) || fusion->inputs[LAYER_RESIDUAL] ||
      !constant_is_float_scalar(node->inputs[1], &params->output_scale) ||
      !(params->output_scale > 0) || !isnormal(1 / params->output_scale) ||
      !zero_point->is_constant || !type_is_8_bit_integer(zero_point->type))
    return false;
  params->output_zero_point = (int32_t)constant_int_at(zero_point, 0);
  params->ties_to_even = !((const QuantizeParams *)node->params)->ties_away;
  return true;
}

static bool extend(Fusion *fusion, const Node *node, int position) {
  Type from = fusion->params.output_type, to = node->outputs[0]->type;
  fusion->params.output_type = to;
  if (node->op == &op_reshape)
    return position == 0 && shape_last(&node->outputs[0]->shape) == fusion->params.outputs;
  if (node->op == &op_cast) return position == 0 && from == LW_INT32 && to == LW_FLOAT32;
  if (from != LW_FLOAT32) return false;
  if (node->op == &op_quantize) return position == 0 && fuse_quantize(fusion, node);
  return node->op == &op_elementwise && to == LW_FLOAT32 &&
         fuse_elementwise_node(fusion, node, position);
}

static bool try_fusing(Graph *graph, Node *node, int position) {
  const Node *layer = sole_use_of(optional_input(node, position), &op_layer);
  if (!layer) return false;
  Fusion fusion = {graph, layer, *(const LayerParams *)layer->params};
  memcpy(fusion.inputs, layer->inputs, (size_t)layer->input_count * sizeof(Tensor *));
  if (!extend(&fusion, node, position)) return false;
  node->origin = layer->origin;
  node_replace(graph, node, &op_layer, &fusion.params, fusion.inputs, LAYER_INPUTS);
  return true;
}

void fuse_layers(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    graph_insert_before(graph, node);
    if (node->op == &op_layer) {
      absorb_padding(graph, node);
      absorb_dequantize(graph, node);
      continue;
    }
    // Of two layers that are added, the later one's input is the more likely to be in the cache.
    const Tensor *first = optional_input(node, 0), *second = optional_input(node, 1);
    int preferred = first && second && second->id > first->id;
    if (!try_fusing(graph, node, preferred)) try_fusing(graph, node, !preferred);
  }
  graph->cursor = NULL;
}
