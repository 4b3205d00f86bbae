#include "ops/recurrent.h"

#include <string.h>

#include "kernels/normalize.h"
#include "ops/compose.h"
#include "ops/weights_matrix.h"

// Rows of the batch do not affect each other, so they are shared among threads in groups.
enum { GROUP_ROWS = 4 };

enum { GATE_ACTIVATION, CANDIDATE_ACTIVATION, CELL_ACTIVATION };
enum { INPUT_GATE, OUTPUT_GATE, FORGET_GATE, CANDIDATE };

typedef struct Layer {
  RecurrentParams params;
  size_t steps, batch, units, width, gate_width, scratch;
  const WeightsMatrix *weights;
  const WeightsMatrix *second_weights; // An LSTM's projection, or a GRU's candidate weights.
  ElementKernel *add, *subtract, *multiply, *clamp, *activations[3];
} Layer;

// One thread's view of a group of rows.
typedef struct Group {
  const Work *work;
  const Layer *layer;
  float *gates;     // [GROUP_ROWS, gate_width]
  float *temporary; // [units]
} Group;

static size_t gate_count(Cell cell) {
  return cell == CELL_LSTM ? 4 : cell == CELL_GRU ? 3 : 1;
}

static const float *floats_of(const Work *work, int index) {
  const Tensor *input = optional_input(work->node, index);
  return input ? input->data : NULL;
}

static void combine(ElementKernel *kernel, size_t count, float *y, const float *a, const float *b) {
  kernel(count, y, (const void *[]){a, b}, &(ElementwiseParams){0});
}

static void clip(const Layer *layer, size_t count, float *x, float bound) {
  if (bound > 0)
    layer->clamp(count, x, (const void *[]){x}, &(ElementwiseParams){FN_CLAMP, -bound, bound});
}

static void activate(const Layer *layer, int which, size_t count, float *y, const float *x) {
  layer->activations[which](count, y, (const void *[]){x}, &layer->params.activations[which]);
}

static void activate_gates(const Layer *layer, int which, size_t count, float *gates) {
  clip(layer, count, gates, layer->params.gate_clip);
  activate(layer, which, count, gates, gates);
}

// y += a * b, over one gate.
static void add_product(const Group *group, float *y, const float *a, const float *b) {
  const Layer *layer = group->layer;
  combine(layer->multiply, layer->units, group->temporary, a, b);
  combine(layer->add, layer->units, y, y, group->temporary);
}

static void add_optional(const Layer *layer, size_t count, float *y, const float *addend) {
  if (addend) combine(layer->add, count, y, y, addend);
}

// ---- Cells ----

static float *finish_lstm_gate(const Group *group, float *gates, int gate, const float *cell) {
  const Layer *layer = group->layer;
  size_t units = layer->units, offset = (size_t)gate * units;
  float *values = gates + offset;
  const float *peepholes = floats_of(group->work, RECURRENT_PEEPHOLES);
  const float *scale = floats_of(group->work, RECURRENT_NORM_SCALE);
  const float *bias = floats_of(group->work, RECURRENT_NORM_BIAS);
  if (peepholes && gate != CANDIDATE) add_product(group, values, peepholes + offset, cell);
  if (scale)
    normalize_rows(1, units, values, values, scale + offset, NULL, layer->params.norm_epsilon,
                   false);
  if (bias) add_optional(layer, units, values, bias + offset);
  activate_gates(layer, gate == CANDIDATE ? CANDIDATE_ACTIVATION : GATE_ACTIVATION, units, values);
  return values;
}

// Sets `y` to kept * share + other * (1 - share). `y` may be either of them.
static void blend(const Group *group, float *y, const float *share, const float *kept,
                  const float *other) {
  const Layer *layer = group->layer;
  combine(layer->subtract, layer->units, group->temporary, kept, other);
  combine(layer->multiply, layer->units, group->temporary, group->temporary, share);
  combine(layer->add, layer->units, y, other, group->temporary);
}

static void step_lstm(const Group *group, float *gates, float *state, float *cell) {
  const Layer *layer = group->layer;
  size_t units = layer->units;
  float *input = finish_lstm_gate(group, gates, INPUT_GATE, cell);
  float *forget = finish_lstm_gate(group, gates, FORGET_GATE, cell);
  float *candidate = finish_lstm_gate(group, gates, CANDIDATE, cell);
  if (layer->params.coupling == COUPLING_DERIVES_FORGET) {
    blend(group, cell, input, candidate, cell);
  } else if (layer->params.coupling == COUPLING_DERIVES_INPUT) {
    blend(group, cell, forget, cell, candidate);
  } else {
    combine(layer->multiply, units, cell, cell, forget);
    add_product(group, cell, input, candidate);
  }
  clip(layer, units, cell, layer->params.cell_clip);

  float *output = finish_lstm_gate(group, gates, OUTPUT_GATE, cell);
  activate(layer, CELL_ACTIVATION, units, candidate, cell);
  combine(layer->multiply, units, layer->second_weights ? output : state, output, candidate);
  if (!layer->second_weights) return;
  weights_matrix_multiply(group->work, layer->second_weights, 1, output,
                          floats_of(group->work, RECURRENT_PROJECTION_BIAS), state);
  clip(layer, layer->width, state, layer->params.projection_clip);
}

// `gates` has the state's products alone, and the candidate's only if the reset comes after them.
static void step_gru(const Group *group, float *gates, const float *products, float *state,
                     float *candidate) {
  const Layer *layer = group->layer;
  size_t units = layer->units;
  float *reset = gates + units;
  const float *bias = floats_of(group->work, RECURRENT_CANDIDATE_BIAS);
  combine(layer->add, 2 * units, gates, gates, products);
  activate_gates(layer, GATE_ACTIVATION, 2 * units, gates);
  if (layer->second_weights) {
    combine(layer->multiply, units, reset, reset, state);
    weights_matrix_multiply(group->work, layer->second_weights, 1, reset, bias, candidate);
  } else {
    add_optional(layer, units, reset + units, bias);
    combine(layer->multiply, units, candidate, reset, reset + units);
  }
  combine(layer->add, units, candidate, candidate, products + 2 * units);
  activate_gates(layer, CANDIDATE_ACTIVATION, units, candidate);
  blend(group, state, gates, state, candidate);
}

// ---- Time ----

static size_t length_of(const Work *work, const Layer *layer, size_t row) {
  const Tensor *lengths = optional_input(work->node, RECURRENT_LENGTHS);
  if (!lengths) return layer->steps;
  int64_t length = integer_at(lengths->type, lengths->data, row);
  if (length >= 0 && length <= (int64_t)layer->steps) return (size_t)length;
  work_report(work, "the sequence length %lld is out of range", length);
  return 0;
}

static void start_row(float *state, const float *initial, size_t row, size_t count) {
  if (initial)
    memcpy(state + row * count, initial + row * count, count * sizeof(float));
  else
    memset(state + row * count, 0, count * sizeof(float));
}

static void run_group(const Group *group, size_t first, size_t rows) {
  const Work *work = group->work;
  const Layer *layer = group->layer;
  Cell cell = layer->params.cell;
  size_t width = layer->width, units = layer->units, all_gates = gate_count(cell) * units;
  Tensor *const *outputs = work->node->outputs;
  float *history = outputs[0]->data, *states = outputs[1]->data, *cells = outputs[2]->data;
  size_t lengths[GROUP_ROWS];
  for (size_t i = 0; i < rows; i++) {
    lengths[i] = length_of(work, layer, first + i);
    bool is_void = !lengths[i] && optional_input(work->node, RECURRENT_LENGTHS);
    start_row(states, is_void ? NULL : floats_of(work, RECURRENT_STATE), first + i, width);
    start_row(cells, is_void ? NULL : floats_of(work, RECURRENT_CELL_STATE), first + i, units);
  }

  for (size_t step = 0; step < layer->steps; step++) {
    size_t time = layer->params.reverse ? layer->steps - 1 - step : step;
    size_t place = time * layer->batch + first;
    const float *products = floats_of(work, RECURRENT_PRODUCTS) + place * all_gates;
    weights_matrix_multiply(work, layer->weights, rows, states + first * width,
                            cell == CELL_GRU ? NULL : products, group->gates);
    for (size_t i = 0; i < rows; i++) {
      float *gates = group->gates + i * layer->gate_width, *output = history + (place + i) * width;
      float *state = states + (first + i) * width, *cell_state = cells + (first + i) * units;
      if (time >= lengths[i]) {
        memset(output, 0, width * sizeof(float));
        continue;
      }
      if (cell == CELL_LSTM) {
        step_lstm(group, gates, state, cell_state);
      } else if (cell == CELL_GRU) {
        step_gru(group, gates, products + i * all_gates, state, cell_state);
      } else {
        clip(layer, units, gates, layer->params.gate_clip);
        activate(layer, GATE_ACTIVATION, units, state, gates);
      }
      memcpy(output, state, width * sizeof(float));
    }
  }
}

static void run_recurrent(const Work *work, size_t begin, size_t end) {
  const Layer *layer = work->state;
  Group group = {work, layer, .temporary = (float *)(work->thread_scratch + layer->scratch)};
  group.gates = group.temporary + layer->units;
  for (size_t first = begin * GROUP_ROWS; first < end * GROUP_ROWS; first += GROUP_ROWS)
    run_group(&group, first, MIN(GROUP_ROWS, layer->batch - first));
}

// ---- The operator ----

static void require_floats(const Node *node, int index, const char *name, int64_t count) {
  const Tensor *input = optional_input(node, index);
  if (!input) return;
  require_type(input, LW_FLOAT32);
  require((int64_t)tensor_count(input) == count, "%s must have %lld elements", name,
          (long long)count);
}

static void infer_recurrent(Node *node) {
  const RecurrentParams *params = node->params;
  const int32_t *dims = dims_of_rank(node->inputs[RECURRENT_PRODUCTS], 3, "the input");
  const int32_t *weights = dims_of_rank(node->inputs[RECURRENT_WEIGHTS], 2, "the weights");
  const Tensor *projection = optional_input(node, RECURRENT_PROJECTION);
  const Tensor *candidate = optional_input(node, RECURRENT_CANDIDATE_WEIGHTS);
  const Tensor *lengths = optional_input(node, RECURRENT_LENGTHS);
  int64_t batch = dims[1], gates = (int64_t)gate_count(params->cell);
  int64_t units = dims[2] / gates, width = weights[1];
  require(units && width && units * gates == dims[2] && (projection || width == units),
          "the weights do not fit %lld gates", (long long)gates);
  require(!projection || (params->cell == CELL_LSTM &&
                          dims_of_rank(projection, 2, "the projection")[0] == width),
          "the projection does not fit");
  require(!candidate || (params->cell == CELL_GRU &&
                         dims_of_rank(candidate, 2, "the candidate's weights")[0] == units),
          "the candidate's weights do not fit");
  require(!lengths || (type_is_integer(lengths->type) && (int64_t)tensor_count(lengths) == batch),
          "each row of the batch needs an integer length");
  require_type(node->inputs[RECURRENT_PRODUCTS], LW_FLOAT32);
  require_floats(node, RECURRENT_WEIGHTS, "the weights", (gates - !!candidate) * units * width);
  require_floats(node, RECURRENT_STATE, "the state", batch * width);
  require_floats(node, RECURRENT_CELL_STATE, "the cell state", batch * units);
  require_floats(node, RECURRENT_CANDIDATE_WEIGHTS, "the candidate's weights", units * units);
  require_floats(node, RECURRENT_CANDIDATE_BIAS, "the candidate's bias", units);
  require_floats(node, RECURRENT_PEEPHOLES, "the peepholes", 3 * units);
  require_floats(node, RECURRENT_NORM_SCALE, "the normalization's scale", 4 * units);
  require_floats(node, RECURRENT_NORM_BIAS, "the normalization's bias", 4 * units);
  require_floats(node, RECURRENT_PROJECTION, "the projection", width * units);
  require_floats(node, RECURRENT_PROJECTION_BIAS, "the projection's bias", width);

  for (int i = 0; i < 3; i++) node->outputs[i]->type = LW_FLOAT32;
  node->outputs[0]->shape = SHAPE(dims[0], dims[1], weights[1]);
  node->outputs[1]->shape = SHAPE(dims[1], weights[1]);
  node->outputs[2]->shape = SHAPE(dims[1], (int32_t)units);
}

static void prepare_recurrent(Step *step, const Node *node) {
  Layer *layer = step_state(step, Layer);
  const Tensor *weights = node->inputs[RECURRENT_WEIGHTS];
  const Tensor *second = optional_input(node, RECURRENT_PROJECTION);
  if (!second) second = optional_input(node, RECURRENT_CANDIDATE_WEIGHTS);
  const int32_t *dims = node->outputs[0]->shape.dims;
  *layer = (Layer){*(const RecurrentParams *)node->params,
                   .steps = (size_t)dims[0],
                   .batch = (size_t)dims[1],
                   .width = (size_t)dims[2],
                   .units = (size_t)node->outputs[2]->shape.dims[1],
                   .gate_width = (size_t)weights->shape.dims[0],
                   .weights = weights_matrix_prepare(step, weights),
                   .second_weights = second ? weights_matrix_prepare(step, second) : NULL,
                   .add = element_kernel(FN_ADD, LW_FLOAT32),
                   .subtract = element_kernel(FN_SUBTRACT, LW_FLOAT32),
                   .multiply = element_kernel(FN_MULTIPLY, LW_FLOAT32),
                   .clamp = element_kernel(FN_CLAMP, LW_FLOAT32)};
  for (int i = 0; i < 3; i++)
    layer->activations[i] = element_kernel(layer->params.activations[i].function, LW_FLOAT32);
  layer->scratch =
      step_request_thread_scratch(step, layer->gate_width, (GROUP_ROWS + 1) * sizeof(float));

  double row_products =
      (double)layer->steps * (double)(tensor_count(weights) + (second ? tensor_count(second) : 0));
  step->flops = 2 * row_products * (double)layer->batch;
  step_add_stage(step, run_recurrent, divide_up(layer->batch, GROUP_ROWS),
                 row_products / 4 * (double)MIN(layer->batch, GROUP_ROWS));
}

const Op op_recurrent = {"Recurrent", sizeof(RecurrentParams), .required_inputs = 2,
                         .infer = infer_recurrent, .prepare = prepare_recurrent};
