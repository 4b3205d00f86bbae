// Layers that give the exact int32 sums of 8-bit inputs and weights.
#include "graph/edit.h"
#include "ops/layer.h"

static void make_integer(LayerParams *layer, const Tensor *filter, const Tensor *zero_point) {
  require(type_is_8_bit_integer(filter->type), "the weights must be 8-bit");
  require(!zero_point || (zero_point->type == filter->type &&
                          (tensor_count(zero_point) == 1 ||
                           tensor_count(zero_point) == (size_t)layer->outputs)),
          "the weights need one zero point of their own type, or one for each output channel");
  layer->takes_integers = true;
  layer->output_type = LW_INT32;
}

void pack_integer_layer(Graph *graph, Node *node, LayerParams *layer) {
  WeightSource source = {node->inputs[1], layer->layout, .zero_point = optional_input(node, 3)};
  if (source.zero_point && !source.zero_point->is_constant) return;
  make_integer(layer, source.values, source.zero_point);
  layer->weights = weights_pack(graph, &source);
  Tensor *inputs[LAYER_INPUTS] = {node->inputs[0], [LAYER_X_ZERO_POINT] = optional_input(node, 2)};
  node_replace(graph, node, &op_layer, layer, inputs, LAYER_INPUTS);
  weights_release_source(graph, &source);
}

Tensor *emit_integer_layer(Graph *graph, LayerParams *layer, Tensor *x, Tensor *filter,
                           Tensor *x_zero_point, Tensor *filter_zero_point) {
  make_integer(layer, filter, filter_zero_point);
  Tensor *inputs[LAYER_INPUTS] = {x, [LAYER_X_ZERO_POINT] = x_zero_point, filter,
                                  filter_zero_point};
  return emit_node(graph, &op_layer, layer, inputs, LAYER_INPUTS, 1)[0];
}
