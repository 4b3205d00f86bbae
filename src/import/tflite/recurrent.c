// RNNs, LSTMs and SVDF. Their state is in variable tensors, and lasts from run to run.
//
// Quantized forms differ only in how weights and state are stored: the steps run in float32.
#include "ops/recurrent.h"

#include "import/tflite/operators.h"
#include "ops/arrangement.h"
#include "ops/compose.h"
#include "ops/linear.h"
#include "ops/reduction.h"

enum { X, ABSENT = INT16_MAX };

// One direction of a layer: its options, and the indices of its inputs. Where there is a tensor for
// each gate, that of the first.
typedef struct Layer {
  const Operation *operation;
  RecurrentParams params;
  bool is_time_major, asymmetric;
  int x, weights, state, norms;
  int auxiliary, auxiliary_weights; // A second input, whose products are added to the first's.
} Layer;

// From a layer's first weights.
enum { RNN_RECURRENT = 1, RNN_BIAS, RNN_STATE, RNN_INPUTS };
enum {
  LSTM_RECURRENT = 4,
  LSTM_PEEPHOLES = 8,
  LSTM_BIASES = 11,
  LSTM_PROJECTION = 15,
  LSTM_PROJECTION_BIAS,
  LSTM_INPUTS,
};

// ---- Gates ----

// The file has input, forget, candidate and output. It may leave out the input gate, which is then
// 1 less the forget gate, and any values can stand in for it.
static int gate_index(const Layer *layer, int first, int gate) {
  static const uint8_t offsets[] = {0, 3, 1, 2};
  bool is_derived = gate == 0 && layer->params.coupling == COUPLING_DERIVES_INPUT;
  return first + (is_derived ? 1 : offsets[gate]);
}

static int gate_count(const Layer *layer) {
  return layer->params.cell == CELL_LSTM ? 4 : 1;
}

// Quantized gates are joined as integers, with a scale for each row, to keep an integer product.
static Tensor *join_weights(const Layer *layer, int first) {
  const Operation *operation = layer->operation;
  Graph *graph = operation->graph;
  Tensor *weights = NULL, *scales = NULL;
  for (int gate = 0; gate < gate_count(layer); gate++) {
    int index = gate_index(layer, first, gate);
    const Value *value = input_value(operation, index);
    Tensor *part = value->scale ? signed_weights(operation, index) : operand(operation, index);
    if (value->shape.rank == 1)
      part = emit(graph, &op_set_diagonal, NULL, emit_number_like(graph, 0, part), part);
    weights = emit_join(graph, weights, part, 0);
    if (!value->scale) continue;
    Tensor *rows = CONSTANT_INTS(graph, value->shape.dims[0]);
    scales = emit_join(graph, scales, emit(graph, &op_expand, NULL, value->scale, rows), 0);
  }
  return scales ? emit(graph, &op_dequantize, &(QuantizeParams){.axis = 0}, weights, scales)
                : weights;
}

// For a vector whose own scale is right, even if it has 32 bits.
static Tensor *real_operand(const Operation *operation, int index) {
  if (!has_operand(operation, index)) return NULL;
  const Value *value = operation->inputs[index];
  if (value->type == LW_UINT8 && value->scale) return weights_operand(operation, index);
  return value_to_real(operation->graph, value, value_stored(operation->graph, value));
}

static Tensor *join_vectors(const Layer *layer, int first) {
  Tensor *joined = NULL;
  for (int gate = 0; gate < gate_count(layer); gate++) {
    int index = gate_index(layer, first, gate);
    input_value(layer->operation, index);
    joined = emit_join(layer->operation->graph, joined, real_operand(layer->operation, index), 0);
  }
  return joined;
}

static Tensor *join_biases(const Layer *layer, int first) {
  const Operation *operation = layer->operation;
  Tensor *joined = NULL;
  for (int gate = 0; gate < gate_count(layer); gate++) {
    int index = gate_index(layer, first, gate);
    input_value(operation, index);
    Tensor *bias =
        bias_operand(operation, index, layer->x, gate_index(layer, layer->weights, gate));
    joined = emit_join(operation->graph, joined, bias, 0);
  }
  return joined;
}

// ---- Layers ----

// Between the file's order and [steps, batch, features].
static Tensor *swap_time(const Layer *layer, Tensor *x) {
  return layer->is_time_major ? x : emit_transpose(layer->operation->graph, x, SHAPE(1, 0, 2));
}

static bool is_one_step(const Layer *layer) {
  return input_value(layer->operation, layer->x)->shape.rank == 2;
}

// An input times every gate's weights, plus a bias: [steps, batch, gates * units].
static Tensor *emit_products(const Layer *layer, int x_index, int first_weights, Tensor *bias) {
  const Operation *operation = layer->operation;
  Graph *graph = operation->graph;
  const Value *input = input_value(operation, x_index);
  Tensor *steps = value_stored(graph, input);
  steps = is_one_step(layer) ? emit_unsqueeze(graph, steps, 0) : swap_time(layer, steps);
  Tensor *rows = value_to_real(graph, input, emit_rows_like(graph, steps, steps));
  if (is_dynamic_range(operation, x_index, gate_index(layer, first_weights, 0)))
    rows = emit_quantized_rows(graph, rows, layer->asymmetric);
  Tensor *products = emit_matmul(graph, rows, join_weights(layer, first_weights), true);
  return emit_unflatten(graph, emit_add_optional(graph, products, bias), steps);
}

// A state may be declared flat, or with the batch first.
static Tensor *read_state(const Operation *operation, int index, const Value *like, int axis) {
  require(like->shape.rank > 0, "weights must not be scalars");
  int32_t width = like->shape.dims[MIN(axis, like->shape.rank - 1)];
  return emit_reshape(operation->graph, operand(operation, index), SHAPE(-1, width));
}

static void write_state(const Operation *operation, int index, Tensor *state) {
  Graph *graph = operation->graph;
  Value *value = input_value(operation, index);
  require(value->variable, "input %d must be a variable tensor", index);
  value_store(graph, value,
              value_from_real(graph, value, emit_reshape(graph, state, value->shape)));
}

static void add_lstm_inputs(Layer *layer, Tensor **inputs) {
  const Operation *operation = layer->operation;
  Graph *graph = operation->graph;
  int first = layer->weights, peepholes = first + LSTM_PEEPHOLES;
  if (has_operand(operation, peepholes + 1)) {
    Tensor *forget = real_operand(operation, peepholes + 1);
    Tensor *input = has_operand(operation, peepholes) ? real_operand(operation, peepholes) : forget;
    inputs[RECURRENT_PEEPHOLES] = emit(graph, &op_concat, &(AxisParams){0}, input,
                                       real_operand(operation, peepholes + 2), forget);
  }
  inputs[RECURRENT_PROJECTION] = real_operand(operation, first + LSTM_PROJECTION);
  inputs[RECURRENT_PROJECTION_BIAS] = real_operand(operation, first + LSTM_PROJECTION_BIAS);
  inputs[RECURRENT_CELL_STATE] =
      read_state(operation, layer->state + 1, input_value(operation, first + 1), 0);
  // An int16 cell state saturates.
  float scale, *clip = &layer->params.cell_clip;
  if (constant_is_float_scalar(operation->inputs[layer->state + 1]->scale, &scale))
    *clip = *clip > 0 ? MIN(*clip, scale * INT16_MAX) : scale * INT16_MAX;
}

// Returns the states of all steps, in the file's order of axes.
static Tensor *emit_layer(Layer *layer) {
  const Operation *operation = layer->operation;
  Graph *graph = operation->graph;
  bool is_lstm = layer->params.cell == CELL_LSTM;
  int first = layer->weights, recurrent = first + (is_lstm ? LSTM_RECURRENT : RNN_RECURRENT);
  if (is_lstm && !has_operand(operation, first)) layer->params.coupling = COUPLING_DERIVES_INPUT;

  Tensor *inputs[RECURRENT_INPUT_COUNT] = {0}, *bias = NULL;
  if (has_operand(operation, layer->norms + 1)) {
    inputs[RECURRENT_NORM_SCALE] = join_vectors(layer, layer->norms);
    inputs[RECURRENT_NORM_BIAS] = join_vectors(layer, first + LSTM_BIASES);
  } else {
    bias = join_biases(layer, first + (is_lstm ? LSTM_BIASES : RNN_BIAS));
  }
  Tensor *products = emit_products(layer, layer->x, first, bias);
  if (layer->auxiliary_weights != ABSENT)
    products = emit_add(graph, products,
                        emit_products(layer, layer->auxiliary, layer->auxiliary_weights, NULL));
  inputs[RECURRENT_PRODUCTS] = products;
  inputs[RECURRENT_WEIGHTS] = join_weights(layer, recurrent);
  inputs[RECURRENT_STATE] = read_state(operation, layer->state,
                                       input_value(operation, gate_index(layer, recurrent, 0)), 1);
  if (is_lstm) add_lstm_inputs(layer, inputs);

  Tensor **results =
      emit_node(graph, &op_recurrent, &layer->params, inputs, RECURRENT_INPUT_COUNT, 3);
  write_state(operation, layer->state, results[1]);
  if (is_lstm) write_state(operation, layer->state + 1, results[2]);
  return is_one_step(layer) ? emit_squeeze(graph, results[0], 0) : swap_time(layer, results[0]);
}

// `backward` differs from `forward` in its indices. The auxiliary input is either a second input
// of both directions or, without weights of its own, the backward direction's only one.
static void emit_both_ways(Layer *forward, Layer *backward, bool merges) {
  const Operation *operation = forward->operation;
  backward->params.reverse = true;
  if (!has_operand(operation, forward->auxiliary_weights + gate_count(forward) - 1)) {
    forward->auxiliary_weights = backward->auxiliary_weights = ABSENT;
    if (has_operand(operation, backward->auxiliary)) backward->x = backward->auxiliary;
  }
  Tensor *first = emit_layer(forward), *second = emit_layer(backward);
  set_result(operation, 0, merges ? emit_join(operation->graph, first, second, -1) : first);
  if (!merges) set_result(operation, 1, second);
}

// ---- RNN ----

static Layer rnn_layer(const Operation *operation, int activation_slot, int asymmetric_slot) {
  const FlatTable *options = &operation->options;
  return (Layer){operation,
                 {CELL_PLAIN, {activation_option(operation, activation_slot)}},
                 .is_time_major = flat_byte(options, 0),
                 .asymmetric = flat_byte(options, asymmetric_slot),
                 .weights = 1,
                 .state = 1 + RNN_STATE,
                 .norms = ABSENT,
                 .auxiliary_weights = ABSENT};
}

void tflite_rnn(Operation *operation) {
  enum { ACTIVATION, ASYMMETRIC };
  Layer layer = rnn_layer(operation, ACTIVATION, ASYMMETRIC);
  set_result(operation, 0, emit_layer(&layer));
}

void tflite_sequence_rnn(Operation *operation) {
  enum { TIME_MAJOR, ACTIVATION, ASYMMETRIC };
  Layer layer = rnn_layer(operation, ACTIVATION, ASYMMETRIC);
  set_result(operation, 0, emit_layer(&layer));
}

void tflite_bidirectional_rnn(Operation *operation) {
  enum { TIME_MAJOR, ACTIVATION, MERGES, ASYMMETRIC };
  Layer forward = rnn_layer(operation, ACTIVATION, ASYMMETRIC);
  forward.auxiliary = 1 + 2 * RNN_INPUTS;
  forward.auxiliary_weights = forward.auxiliary + 1;
  Layer backward = forward;
  backward.weights += RNN_INPUTS;
  backward.state += RNN_INPUTS;
  backward.auxiliary_weights++;
  emit_both_ways(&forward, &backward, flat_byte(&operation->options, MERGES));
}

// ---- LSTM ----

static Layer lstm_layer(const Operation *operation, bool is_time_major, int asymmetric_slot) {
  enum { ACTIVATION, CELL_CLIP, PROJECTION_CLIP };
  const FlatTable *options = &operation->options;
  ElementwiseParams activation = activation_option(operation, ACTIVATION);
  RecurrentParams params = {CELL_LSTM,
                            {{FN_SIGMOID}, activation, activation},
                            .cell_clip = flat_float(options, CELL_CLIP),
                            .projection_clip = flat_float(options, PROJECTION_CLIP),
                            .norm_epsilon = 1e-8f};
  return (Layer){operation,
                 params,
                 is_time_major,
                 flat_byte(options, asymmetric_slot),
                 .weights = 1,
                 .state = 1 + LSTM_INPUTS,
                 .norms = 3 + LSTM_INPUTS,
                 .auxiliary_weights = ABSENT};
}

void tflite_lstm(Operation *operation) {
  enum { IS_BASIC = 3, ASYMMETRIC };
  if (flat_byte(&operation->options, IS_BASIC))
    fail_unsupported("the basic LSTM kernel is not supported");
  Layer layer = lstm_layer(operation, true, ASYMMETRIC);
  set_result(operation, 0, emit_layer(&layer));
}

void tflite_sequence_lstm(Operation *operation) {
  enum { TIME_MAJOR = 3, ASYMMETRIC };
  Layer layer = lstm_layer(operation, flat_byte(&operation->options, TIME_MAJOR), ASYMMETRIC);
  set_result(operation, 0, emit_layer(&layer));
}

void tflite_bidirectional_lstm(Operation *operation) {
  enum { MERGES = 3, TIME_MAJOR, ASYMMETRIC };
  const FlatTable *options = &operation->options;
  Layer forward = lstm_layer(operation, flat_byte_or(options, TIME_MAJOR, true), ASYMMETRIC);
  forward.norms = ABSENT;
  forward.state = 1 + 2 * LSTM_INPUTS;
  forward.auxiliary = forward.state + 4;
  forward.auxiliary_weights = forward.auxiliary + 1;
  Layer backward = forward;
  backward.weights += LSTM_INPUTS;
  backward.state += 2;
  backward.auxiliary_weights += gate_count(&forward);
  emit_both_ways(&forward, &backward, flat_byte(options, MERGES));
}

// ---- SVDF ----

// Each filter remembers its last few responses and weighs them. A unit is the sum of `rank`
// filters.
void tflite_svdf(Operation *operation) {
  enum { RANK, ACTIVATION, ASYMMETRIC };
  enum { FEATURE_WEIGHTS = 1, TIME_WEIGHTS, BIAS, STATE };
  Graph *graph = operation->graph;
  const Shape *time = &input_value(operation, TIME_WEIGHTS)->shape;
  int32_t rank = flat_int(&operation->options, RANK);
  require(time->rank == 2 && rank > 0 && time->dims[0] % rank == 0,
          "the rank must divide the number of filters");
  Shape memory = SHAPE(-1, time->dims[0], time->dims[1]);

  Tensor *responses = multiply_rows(operation, operand(operation, X), FEATURE_WEIGHTS,
                                    flat_byte(&operation->options, ASYMMETRIC));
  Tensor *past = emit_reshape(graph, operand(operation, STATE), memory);
  write_state(operation, STATE,
              emit_join(graph, emit_slice(graph, past, 2, 1, INT32_MAX),
                        emit_unsqueeze(graph, responses, 2), 2));

  Tensor *y = emit_reshape(graph, operand(operation, STATE), memory);
  y = emit_multiply(graph, y, weights_operand(operation, TIME_WEIGHTS));
  y = emit_regroup(graph, y, SHAPE(0, time->dims[0] / rank, -1));
  y = emit_squeeze(graph, emit_reduce(graph, REDUCE_SUM, y, 2), 2);
  y = emit_add_optional(graph, y, bias_operand(operation, BIAS, STATE, TIME_WEIGHTS));
  set_result(operation, 0, fused_activation(operation, ACTIVATION, y));
}
