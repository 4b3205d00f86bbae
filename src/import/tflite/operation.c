// An operator's inputs and outputs.
#include <math.h>

#include "import/tflite/operators.h"
#include "kernels/convert.h"
#include "ops/custom.h"
#include "ops/elementwise.h"

// Wider integers have a scale only as biases. Other operators ignore it.
static bool is_quantized(const Value *value) {
  return value && value->scale && type_size(value->type) <= sizeof(int16_t);
}

static Value *value_in_turn(const Operation *operation, int index) {
  int inputs = operation->input_count;
  return index < inputs ? operation->inputs[index] : operation->outputs[index - inputs];
}

static bool quantization_is_shared(const Operation *operation) {
  const Value *first = NULL;
  for (int i = 0; i < operation->input_count + operation->output_count; i++) {
    const Value *value = value_in_turn(operation, i);
    if (!is_quantized(value)) continue;
    if (!first) first = value;
    if (!quantization_agrees(first, value)) return false;
  }
  return true;
}

static bool is_registered(const Operation *operation) {
  int type = has_operand(operation, 0) ? (int)operation->inputs[0]->type : ANY_TYPE;
  return custom_find(operation->importer->program, "", operation->row->name, type);
}

void operation_translate(Operation *operation) {
  const OperatorRow *row = operation->row;
  for (int i = 0; i < operation->output_count; i++) {
    const Value *output = operation->outputs[i];
    require(!output->tensor && !output->resource, "an output already has a value");
  }
  operation->is_registered = !row->translate || is_registered(operation);
  if (operation->is_registered) {
    operation->on_stored = true;
    tflite_registered(operation);
  } else {
    operation->on_stored =
        row->flags & STORED || (row->flags & MOVES && quantization_is_shared(operation));
    row->translate(operation);
  }
  for (int i = 0; i < operation->output_count; i++) {
    Value *output = operation->outputs[i];
    require(output->tensor || output->variable || output->resource, "there are too many outputs");
    output->producer = operation;
  }
}

bool has_operand(const Operation *operation, int index) {
  return index < operation->input_count && operation->inputs[index];
}

Value *input_value(const Operation *operation, int index) {
  require(has_operand(operation, index), "input %d is missing", index);
  return operation->inputs[index];
}

Value *output_value(const Operation *operation, int index) {
  require(index < operation->output_count, "output %d is missing", index);
  return operation->outputs[index];
}

static bool stays_stored(const Operation *operation, const Value *value) {
  if (operation->on_stored) return true;
  if (value->is_complex && !(operation->row->flags & COMPLEX))
    fail_unsupported("complex tensors are not supported here");
  return value->scale && !is_quantized(value);
}

Tensor *operand(const Operation *operation, int index) {
  const Value *value = input_value(operation, index);
  Tensor *stored = value_stored(operation->graph, value);
  return stays_stored(operation, value) ? stored : value_to_real(operation->graph, value, stored);
}

Tensor *optional_operand(const Operation *operation, int index) {
  return has_operand(operation, index) ? operand(operation, index) : NULL;
}

Tensor **all_operands(const Operation *operation) {
  Tensor **operands = arena_array(operation->importer->temporary, Tensor *, operation->input_count);
  for (int i = 0; i < operation->input_count; i++) operands[i] = operand(operation, i);
  return operands;
}

void set_result(const Operation *operation, int index, Tensor *result) {
  Value *value = output_value(operation, index);
  if (!stays_stored(operation, value)) result = value_from_real(operation->graph, value, result);
  value_store(operation->graph, value, result);
}

void map_directly(const Operation *operation, const Op *op, const void *params) {
  Tensor **inputs = all_operands(operation);
  set_result(operation, 0,
             emit_node(operation->graph, op, params, inputs, operation->input_count, 1)[0]);
}

void set_index_result(const Operation *operation, int index, Tensor *result) {
  Value *value = output_value(operation, index);
  value_store(operation->graph, value, emit_cast(operation->graph, result, value->type));
}

static const ElementwiseParams activations[] = {
    [FUSED_NONE] = {FN_CLAMP, -INFINITY, INFINITY},
    [FUSED_RELU] = {FN_CLAMP, 0, INFINITY},
    [FUSED_RELU_N1_TO_1] = {FN_CLAMP, -1, 1},
    [FUSED_RELU6] = {FN_CLAMP, 0, 6},
    [FUSED_TANH] = {FN_TANH},
    [RELU_0_TO_1] = {FN_CLAMP, 0, 1},
};

void tflite_relu(Operation *operation) {
  map_directly(operation, &op_elementwise, &activations[operation->row->variant]);
}

ElementwiseParams activation_option(const Operation *operation, int slot) {
  uint8_t kind = flat_byte(&operation->options, slot);
  if (kind > FUSED_TANH) fail_unsupported("fused activation %d is not supported", kind);
  return activations[kind];
}

Tensor *fused_activation(const Operation *operation, int slot, Tensor *x) {
  if (flat_byte(&operation->options, slot) == FUSED_NONE) return x;
  ElementwiseParams activation = activation_option(operation, slot);
  return emit(operation->graph, &op_elementwise, &activation, x);
}

Subgraph *subgraph_option(const Operation *operation, int slot) {
  return subgraph_at(operation->importer, flat_int(&operation->options, slot));
}

Tensor *typed_scalar(Graph *graph, Type type, double value) {
  if (type_is_4_bit(type)) fail_unsupported("4-bit tensors are supported only as weights");
  Tensor *scalar = constant_new(graph, type, (Shape){0}, NULL);
  convert_elements(1, type, scalar->data, LW_FLOAT64, &value);
  return scalar;
}

Window window_options(const Operation *operation) {
  enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT };
  const FlatTable *options = &operation->options;
  Window window = window_default();
  if (flat_byte(options, PADDING) == FILE_PADDING_SAME) window.padding = PADDING_SAME_UPPER;
  window.axes[0].stride = flat_int(options, STRIDE_HEIGHT);
  window.axes[1].stride = flat_int(options, STRIDE_WIDTH);
  return window;
}
