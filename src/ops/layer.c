#include "ops/layer.h"

#include <math.h>

#include "graph/constant.h"
#include "ops/movement.h"

LayerParams layer_params(size_t outputs, size_t depth) {
  return (LayerParams){.outputs = (int32_t)outputs,
                       .depth = (int32_t)depth,
                       .window = window_default(),
                       .low = -INFINITY,
                       .high = INFINITY};
}

int32_t layer_group_inputs(const LayerParams *params) {
  int32_t inputs = params->depth;
  for (int i = 0; i < params->window_rank; i++) inputs /= params->window.axes[i].size;
  return inputs;
}

static bool has_group_per_channel(const Node *node) {
  const LayerParams *params = node->params;
  return params->window_rank >= 1 && params->window_rank <= 2 && layer_group_inputs(params) == 1 &&
         shape_last(&node->inputs[LAYER_X]->shape) > 1;
}

bool layer_is_depthwise(const Node *node) {
  const LayerParams *params = node->params;
  return has_group_per_channel(node) &&
         shape_last(&node->inputs[LAYER_X]->shape) == params->outputs;
}

// Repeating each input channel turns a depth multiplier into a plain depthwise convolution.
static bool lower(Graph *graph, Node *node) {
  const LayerParams *params = node->params;
  Tensor *x = node->inputs[LAYER_X];
  int32_t channels = shape_last(&x->shape);
  if (!has_group_per_channel(node) || params->outputs == channels || params->outputs % channels)
    return false;
  int32_t count = (int32_t)tensor_count(x);
  Shape repeated = x->shape;
  repeated.dims[repeated.rank - 1] = params->outputs;
  x = emit_broadcast(graph, emit_reshape(graph, x, SHAPE(count, 1)),
                     SHAPE(count, params->outputs / channels));
  node->inputs[LAYER_X] = emit_reshape(graph, x, repeated);
  return false;
}

static void check_channels(const LayerParams *params, const Shape *input) {
  int32_t channels = shape_last(input), inputs = layer_group_inputs(params);
  if (!params->window_rank) {
    require(input->rank > 0 && channels == inputs,
            "the input's last dimension is %d, but the weights take %d", channels, inputs);
    return;
  }
  require(input->rank == params->window_rank + 2, "the input has %d dimensions, but the filter %d",
          input->rank, params->window_rank + 2);
  require(channels > 0 && channels % inputs == 0 && params->outputs % (channels / inputs) == 0 &&
              (!params->groups || channels / inputs == params->groups),
          "an input of %d channels does not fit a filter with %d outputs that each read %d",
          channels, params->outputs, inputs);
}

static void check_zero_point(const Tensor *x, const Tensor *zero_point) {
  if (!zero_point) return;
  size_t count = tensor_count(zero_point);
  require(zero_point->type == x->type, "a zero point must have its tensor's type");
  require(count == 1 || (x->shape.rank > 1 && count == (size_t)x->shape.dims[0]),
          "the input needs one zero point, or one for each row");
}

static void infer(Node *node) {
  LayerParams *params = node->params;
  const Tensor *x = node->inputs[LAYER_X], *bias = optional_input(node, LAYER_BIAS);
  if (params->takes_integers)
    require(type_is_8_bit_integer(x->type), "the input must be 8-bit");
  else
    require_type(x, LW_FLOAT32);
  check_channels(params, &x->shape);
  check_zero_point(x, optional_input(node, LAYER_X_ZERO_POINT));
  if (bias) {
    require_type(bias, LW_FLOAT32);
    require(tensor_count(bias) == 1 || tensor_count(bias) == (size_t)params->outputs,
            "the bias has %zu elements, but the output has %d channels", tensor_count(bias),
            params->outputs);
  }
  Tensor *output = node->outputs[0];
  output->type = params->output_type;
  output->shape = params->window_rank ? window_resolve(&params->window, &x->shape) : x->shape;
  output->shape.dims[output->shape.rank - 1] = params->outputs;
  params->shape = output->shape;
}

static PerColumn per_column(const Node *node, int input) {
  const Tensor *tensor = optional_input(node, input);
  return tensor ? (PerColumn){tensor->data, tensor_count(tensor) > 1} : (PerColumn){0};
}

Epilogue layer_epilogue(const Node *node) {
  const LayerParams *params = node->params;
  return (Epilogue){
      .scale = per_column(node, LAYER_SCALE),
      .bias = per_column(node, LAYER_BIAS),
      .slope = per_column(node, LAYER_SLOPE),
      .low = params->low,
      .high = params->high,
      .activation =
          params->has_activation ? element_kernel(params->activation.function, LW_FLOAT32) : NULL,
      .activation_params = params->activation,
      .output_type = params->output_type,
      .output_scale = params->output_scale,
      .output_zero_point = params->output_zero_point,
      .ties_to_even = params->ties_to_even,
  };
}

InputQuantization layer_input_quantization(const Node *node) {
  const Tensor *scale = optional_input(node, LAYER_X_SCALE);
  const Tensor *zero_point = optional_input(node, LAYER_X_ZERO_POINT);
  size_t samples = scale ? tensor_count(scale) : zero_point ? tensor_count(zero_point) : 1;
  return (InputQuantization){.scales = scale ? scale->data : NULL,
                             .zero_points = zero_point ? zero_point->data : NULL,
                             .rows_per_sample =
                                 samples > 1 ? shape_rows(&node->outputs[0]->shape) / samples : 0};
}

static void prepare(Step *step, const Node *node) {
  const LayerParams *params = node->params;
  Weights *weights = params->weights;
  if (!weights)
    weights = weights_prepare(
        step, &(WeightSource){.values = node->inputs[LAYER_FILTER],
                              .layout = params->layout,
                              .zero_point = optional_input(node, LAYER_FILTER_ZERO_POINT)});
  step->flops = 2.0 * (double)tensor_count(node->outputs[0]) * params->depth;
  if (layer_is_depthwise(node))
    prepare_depthwise(step, node, weights);
  else if (!prepare_winograd(step, node, weights))
    prepare_dense(step, node, weights);
}

const Op op_layer = {
    .name = "Layer",
    .params_size = sizeof(LayerParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT | OP_LIKES_SKEW,
    .required_inputs = 1,
    .dense_inputs = ~(INPUT_BIT(LAYER_X) | INPUT_BIT(LAYER_RESIDUAL)),
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
