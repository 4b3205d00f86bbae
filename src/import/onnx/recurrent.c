// RNN, GRU and LSTM.
#include "ops/recurrent.h"

#include <math.h>

#include "import/onnx/call.h"
#include "ops/linear.h"

enum { X, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, STATE, CELL_STATE, PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

// The lists of activations and of their constants, which those that have constants take in turn.
typedef struct Activations {
  const Attribute *names, *alphas, *betas;
  int next_name, next_alpha, next_beta;
} Activations;

static float next_constant(const Attribute *list, int *next, float fallback) {
  return list && *next < list->count ? list->floats[(*next)++] : fallback;
}

static ElementwiseParams next_activation(Activations *lists, Function fallback) {
  enum { FIRST_WITH_ALPHA = 4 };
  static const ElementwiseParams known[] = {
      {FN_SIGMOID},           {FN_TANH},   {FN_CLAMP, 0, INFINITY},      {FN_SOFTPLUS},
      {FN_LEAKY_RELU, 0.01f}, {FN_ELU, 1}, {FN_HARD_SIGMOID, 0.2f, 0.5f}};
  if (!lists->names) return (ElementwiseParams){fallback};
  require(lists->next_name < lists->names->count, "there are too few activations");
  const char *name = lists->names->strings[lists->next_name++];
  int index = find_choice("Sigmoid Tanh Relu Softplus LeakyRelu Elu HardSigmoid", name);
  if (index < 0) fail_unsupported("the activation '%s' is not supported", name);
  ElementwiseParams activation = known[index];
  if (index >= FIRST_WITH_ALPHA)
    activation.alpha = next_constant(lists->alphas, &lists->next_alpha, activation.alpha);
  if (activation.function == FN_HARD_SIGMOID)
    activation.beta = next_constant(lists->betas, &lists->next_beta, activation.beta);
  return activation;
}

static void read_activations(Activations *lists, RecurrentParams *params) {
  params->activations[0] =
      next_activation(lists, params->cell == CELL_PLAIN ? FN_TANH : FN_SIGMOID);
  if (params->cell != CELL_PLAIN) params->activations[1] = next_activation(lists, FN_TANH);
  if (params->cell == CELL_LSTM) params->activations[2] = next_activation(lists, FN_TANH);
}

static Tensor *for_direction(Call *call, int input, int direction) {
  return call->inputs[input] ? emit_pick(call->graph, call->inputs[input], 0, direction) : NULL;
}

// The input's and the state's biases are summed, but for the state's one of a GRU's candidate.
static Tensor *merge_biases(Graph *graph, Cell cell, Tensor *both, Tensor **candidate_bias) {
  Tensor *pair = emit_reshape(graph, both, SHAPE(2, cell == CELL_GRU ? 3 : 1, -1));
  Tensor *of_input = emit_pick(graph, pair, 0, 0), *of_state = emit_pick(graph, pair, 0, 1);
  Tensor *sum = emit_add(graph, of_input, of_state);
  if (cell == CELL_GRU) {
    *candidate_bias = emit_pick(graph, of_state, 0, 2);
    sum =
        emit_join(graph, emit_slice(graph, sum, 0, 0, 2), emit_slice(graph, of_input, 0, 2, 3), 0);
  }
  return emit_as_vector(graph, sum);
}

static Tensor **run_direction(Call *call, const RecurrentParams *params, int direction) {
  Graph *graph = call->graph;
  Tensor *inputs[RECURRENT_INPUT_COUNT] = {
      [RECURRENT_WEIGHTS] = for_direction(call, STATE_WEIGHTS, direction),
      [RECURRENT_STATE] = for_direction(call, STATE, direction),
      [RECURRENT_CELL_STATE] = for_direction(call, CELL_STATE, direction),
      [RECURRENT_LENGTHS] = call->inputs[LENGTHS],
      [RECURRENT_PEEPHOLES] = for_direction(call, PEEPHOLES, direction)};
  if (params->cell == CELL_GRU && !flag_attribute(call, "linear_before_reset")) {
    Tensor **parts =
        emit_node(graph, &op_split, &(SplitParams){0}, &inputs[RECURRENT_WEIGHTS], 1, 3);
    inputs[RECURRENT_WEIGHTS] = emit_join(graph, parts[0], parts[1], 0);
    inputs[RECURRENT_CANDIDATE_WEIGHTS] = parts[2];
  }
  Tensor *bias = for_direction(call, BIASES, direction);
  if (bias) bias = merge_biases(graph, params->cell, bias, &inputs[RECURRENT_CANDIDATE_BIAS]);
  Tensor *weights = for_direction(call, INPUT_WEIGHTS, direction);
  inputs[RECURRENT_PRODUCTS] =
      emit_add_optional(graph, emit_matmul(graph, call->inputs[X], weights, true), bias);
  return emit_node(graph, &op_recurrent, params, inputs, RECURRENT_INPUT_COUNT, 3);
}

static void swap_leading_axes(Graph *graph, Tensor **tensor) {
  if (*tensor) *tensor = emit_transpose(graph, *tensor, SHAPE(1, 0, 2));
}

static Tensor *recurrent_layer(Call *call) {
  Graph *graph = call->graph;
  RecurrentParams params = {call->variant, .gate_clip = float_attribute(call, "clip", 0)};
  if (params.cell == CELL_LSTM && flag_attribute(call, "input_forget"))
    params.coupling = COUPLING_DERIVES_FORGET;
  ignore_attributes(call, "hidden_size"); // The weights' shapes say the same.
  Activations lists = {find_attribute(call, "activations", ATTRIBUTE_STRINGS),
                       find_attribute(call, "activation_alpha", ATTRIBUTE_FLOATS),
                       find_attribute(call, "activation_beta", ATTRIBUTE_FLOATS)};
  bool is_batch_first = flag_attribute(call, "layout");
  if (is_batch_first) {
    swap_leading_axes(graph, &call->inputs[X]);
    swap_leading_axes(graph, &call->inputs[STATE]);
    swap_leading_axes(graph, &call->inputs[CELL_STATE]);
  }

  Tensor **outputs = call->outputs;
  int way = choice_attribute(call, "direction", "forward reverse bidirectional");
  for (int direction = 0; direction < (way == BIDIRECTIONAL ? 2 : 1); direction++) {
    params.reverse = direction || way == REVERSE;
    read_activations(&lists, &params);
    Tensor **results = run_direction(call, &params, direction);
    for (int i = 0; i < (params.cell == CELL_LSTM ? 3 : 2); i++)
      outputs[i] = emit_join(graph, outputs[i], emit_unsqueeze(graph, results[i], -3), -3);
  }
  if (!is_batch_first) return outputs[0];
  swap_leading_axes(graph, &outputs[1]);
  swap_leading_axes(graph, &outputs[2]);
  return emit_transpose(graph, outputs[0], SHAPE(2, 0, 1, 3));
}

// Its weights are [directions, inputs, gates * units], with a scale for a direction or a column.
static Tensor *real_weights(Graph *graph, Tensor *stored, Tensor *scale, Tensor *zero_point) {
  require(scale && zero_point, "the weights' scale or zero point is missing");
  Tensor *offset = emit_cast(graph, emit_regroup(graph, zero_point, SHAPE(0, 1, -1)), LW_FLOAT32);
  Tensor *weights =
      emit_multiply(graph, emit_subtract(graph, emit_cast(graph, stored, LW_FLOAT32), offset),
                    emit_regroup(graph, scale, SHAPE(0, 1, -1)));
  return emit_transpose(graph, weights, SHAPE(0, 2, 1));
}

// The input and the state keep their precision.
static Tensor *quantized_lstm(Call *call) {
  enum { INPUT_SCALE = PEEPHOLES + 1, INPUT_ZERO, STATE_SCALE, STATE_ZERO };
  Tensor **inputs = call->inputs;
  inputs[INPUT_WEIGHTS] =
      real_weights(call->graph, inputs[INPUT_WEIGHTS], inputs[INPUT_SCALE], inputs[INPUT_ZERO]);
  inputs[STATE_WEIGHTS] =
      real_weights(call->graph, inputs[STATE_WEIGHTS], inputs[STATE_SCALE], inputs[STATE_ZERO]);
  return recurrent_layer(call);
}

const OperatorRow onnx_recurrent_rows[] = {
    {"GRU", recurrent_layer, 3, 6, CELL_GRU},
    {"LSTM", recurrent_layer, 3, 8, CELL_LSTM},
    {"RNN", recurrent_layer, 3, 6, CELL_PLAIN},
    {"com.microsoft:DynamicQuantizeLSTM", quantized_lstm, 3, 12, CELL_LSTM},
    {0},
};
