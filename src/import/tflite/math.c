// Operators that work element by element.
#include <math.h>

#include "import/tflite/operators.h"
#include "ops/compose.h"
#include "ops/fourier.h"
#include "ops/reduction.h"
#include "ops/typing.h"

void tflite_unary(Operation *operation) {
  set_result(operation, 0,
             emit_unary(operation->graph, operation->row->variant, operand(operation, 0)));
}

static Tensor *apply_binary(const Operation *operation) {
  Tensor *a = operand(operation, 0), *b = operand(operation, 1);
  if (input_value(operation, 0)->is_complex && operation->row->variant == FN_MULTIPLY)
    return emit_complex_product(operation->graph, a, b);
  return emit_binary(operation->graph, operation->row->variant, a, b);
}

void tflite_binary(Operation *operation) {
  set_result(operation, 0, apply_binary(operation));
}

void tflite_arithmetic(Operation *operation) {
  enum { ACTIVATION };
  set_result(operation, 0, fused_activation(operation, ACTIVATION, apply_binary(operation)));
}

static void apply_activation(const Operation *operation, Function function, float alpha) {
  set_result(operation, 0,
             emit_activation(operation->graph, function, operand(operation, 0), alpha, 0));
}

void tflite_leaky_relu(Operation *operation) {
  enum { ALPHA };
  apply_activation(operation, FN_LEAKY_RELU, flat_float(&operation->options, ALPHA));
}

void tflite_elu(Operation *operation) {
  apply_activation(operation, FN_ELU, 1);
}

void tflite_gelu(Operation *operation) {
  enum { APPROXIMATE };
  apply_activation(operation, flat_byte(&operation->options, APPROXIMATE) ? FN_GELU_TANH : FN_GELU,
                   0);
}

void tflite_add_n(Operation *operation) {
  Type type = output_value(operation, 0)->type;
  for (int i = 0; i < operation->input_count; i++)
    require(input_value(operation, i)->type == type, "input %d is %s, but the output is %s", i,
            type_name(operation->inputs[i]->type), type_name(type));
  map_directly(operation, &op_add_n, &(AddNParams){.broadcasts = false});
}

static void select_by(const Operation *operation, Tensor *condition) {
  Tensor *chosen = operand(operation, 1), *otherwise = operand(operation, 2);
  set_result(operation, 0, emit_select(operation->graph, condition, chosen, otherwise));
}

void tflite_select(Operation *operation) {
  select_by(operation, operand(operation, 0));
}

// In the first version of the operator, a vector of conditions runs along the first axis.
void tflite_select_rows(Operation *operation) {
  Tensor *condition = operand(operation, 0);
  if (input_value(operation, 0)->shape.rank == 1)
    for (int axis = 1; axis < input_value(operation, 1)->shape.rank; axis++)
      condition = emit_unsqueeze(operation->graph, condition, axis);
  select_by(operation, condition);
}

void tflite_cast(Operation *operation) {
  Graph *graph = operation->graph;
  const Value *from = input_value(operation, 0), *to = output_value(operation, 0);
  Tensor *x = operand(operation, 0);
  if (from->is_complex && !to->is_complex)
    x = emit_pick(graph, value_to_real(graph, from, x), -1, 0);
  if (type_is_4_bit(from->type))
    x = emit(graph, &op_dequantize, &(QuantizeParams){0}, x, constant_float(graph, 1));
  if (to->is_complex && !from->is_complex) {
    x = emit_unsqueeze(graph, emit_cast(graph, x, LW_FLOAT32), -1);
    x = emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x, CONSTANT_INTS(graph, 0, 1), NULL,
             CONSTANT_INTS(graph, -1));
    x = value_from_real(graph, to, x);
  }
  set_result(operation, 0, emit_cast(graph, x, to->type));
}

void tflite_bitcast(Operation *operation) {
  set_result(
      operation, 0,
      emit_bit_cast(operation->graph, operand(operation, 0), output_value(operation, 0)->type));
}

// QUANTIZE and DEQUANTIZE change only how a number is stored.
void tflite_convert(Operation *operation) {
  Graph *graph = operation->graph;
  const Value *from = input_value(operation, 0);
  Value *to = output_value(operation, 0);
  require((from->scale || type_is_float(from->type)) && (to->scale || type_is_float(to->type)),
          "an integer tensor has no scale");
  Tensor *real = value_to_real(graph, from, value_stored(graph, from));
  value_store(graph, to, value_from_real(graph, to, real));
}

void tflite_fake_quant(Operation *operation) {
  enum { MINIMUM, MAXIMUM, BITS, NARROW_RANGE };
  Graph *graph = operation->graph;
  const FlatTable *options = &operation->options;
  float low = flat_float(options, MINIMUM), high = flat_float(options, MAXIMUM);
  int32_t bits = flat_int(options, BITS);
  require(low < high && bits >= 2 && bits <= 16, "needs a range, and from 2 to 16 bits");
  // The range is nudged so that zero falls on a step.
  float steps = (float)((1 << bits) - 1 - (flat_byte(options, NARROW_RANGE) != 0));
  float step = (high - low) / steps;
  float zero = roundf(fminf(fmaxf(-low / step, 0), steps));
  Tensor *lowest = constant_float(graph, -zero * step), *scale = constant_float(graph, step);
  QuantizeParams params = {.ties_away = true};
  Tensor *x = emit_subtract(graph, operand(operation, 0), lowest);
  x = emit_activation(graph, FN_CLAMP, x, 0, steps * step);
  x = emit(graph, &op_quantize, &params, x, scale, typed_scalar(graph, LW_UINT16, 0));
  x = emit(graph, &op_dequantize, &params, x, scale);
  set_result(operation, 0, emit_add(graph, x, lowest));
}

// An element's bucket is the number of boundaries that it is not below.
void tflite_bucketize(Operation *operation) {
  enum { BOUNDARIES };
  Graph *graph = operation->graph;
  FlatVector list = flat_vector(&operation->options, BOUNDARIES, sizeof(float));
  Tensor *boundaries = constant_in_file(graph, LW_FLOAT32, SHAPE(list.count),
                                        operation->importer->file, list.position);
  Tensor *x = operand(operation, 0);
  if (input_value(operation, 0)->type != LW_FLOAT64) x = emit_cast(graph, x, LW_FLOAT32);
  Tensor *is_below = emit_binary(graph, FN_LESS, emit_unsqueeze(graph, x, -1),
                                 emit_cast_like(graph, boundaries, x));
  Tensor *passed = emit_cast(graph, emit_unary(graph, FN_NOT, is_below), LW_INT32);
  set_index_result(operation, 0,
                   emit_squeeze(graph, emit_reduce(graph, REDUCE_SUM, passed, -1), -1));
}
