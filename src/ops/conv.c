// Convolutions become layers: at load if their filter is a constant, and otherwise when traced.
#include "graph/edit.h"
#include "ops/layer.h"
#include "ops/linear.h"

static int output_axis(FilterLayout layout, int rank) {
  return layout == FILTER_ISO ? rank - 1 : 0;
}

static LayerParams describe(const Node *node, const Shape *filter) {
  const ConvParams *conv = node->params;
  Window window = conv->window;
  int32_t cells = window_fit_filter(&window, filter, conv->layout == FILTER_OIS ? 2 : 1);
  int32_t outputs = filter->dims[output_axis(conv->layout, filter->rank)];
  int32_t depth = (int32_t)shape_count(filter) / outputs, inputs = depth / cells;

  LayerParams layer = layer_params((size_t)outputs, (size_t)depth);
  layer.window_rank = filter->rank - 2;
  layer.window = window;
  if (conv->layout == FILTER_ISO) {
    require(inputs == 1, "a depthwise filter's first dimension must be 1");
    layer.layout = matrix_layout(&SHAPE(cells, outputs), false);
  } else if (conv->layout == FILTER_OSI || cells == 1 || inputs == 1) {
    layer.layout = matrix_layout(&SHAPE(outputs, depth), true);
  } else {
    layer.layout = (WeightLayout){{[1] = {outputs, 1, 0}, {inputs, 0, 1}, {cells, 0, inputs}}};
  }
  return layer;
}

static void pack(Graph *graph, Node *node) {
  WeightSource source;
  if (!weights_trace(graph, node->inputs[1], &source)) return;
  const Shape *filter = &source.values->shape;
  LayerParams layer = describe(node, filter);
  if (!weights_can_pack(&source, output_axis(((ConvParams *)node->params)->layout, filter->rank)))
    return;
  source.layout = layer.layout;
  layer.weights = weights_pack(graph, &source);
  Tensor *inputs[LAYER_INPUTS] = {node->inputs[0], [LAYER_BIAS] = optional_input(node, 2)};
  node_replace(graph, node, &op_layer, &layer, inputs, LAYER_INPUTS);
  weights_release_source(graph, &source);
}

static bool lower(Graph *graph, Node *node) {
  Tensor *filter = node->inputs[1];
  require_type(filter, LW_FLOAT32);
  LayerParams layer = describe(node, &filter->shape);
  Tensor *inputs[LAYER_INPUTS] = {node->inputs[0], [LAYER_FILTER] = filter,
                                  [LAYER_BIAS] = optional_input(node, 2)};
  node->outputs = emit_node(graph, &op_layer, &layer, inputs, LAYER_INPUTS, 1);
  return true;
}

const Op op_conv = {
    .name = "Conv",
    .params_size = sizeof(ConvParams),
    .required_inputs = 2,
    .pack = pack,
    .lower = lower,
};

static void pack_integer(Graph *graph, Node *node) {
  if (!node->inputs[1]->is_constant) return;
  LayerParams layer = describe(node, &node->inputs[1]->shape);
  pack_integer_layer(graph, node, &layer);
}

static bool lower_integer(Graph *graph, Node *node) {
  LayerParams layer = describe(node, &node->inputs[1]->shape);
  node->outputs[0] = emit_integer_layer(graph, &layer, node->inputs[0], node->inputs[1],
                                        optional_input(node, 2), optional_input(node, 3));
  return true;
}

const Op op_conv_integer = {
    .name = "ConvInteger",
    .params_size = sizeof(ConvParams),
    .required_inputs = 2,
    .pack = pack_integer,
    .lower = lower_integer,
};
