// The quantized operands of products.
#include "import/tflite/operators.h"
#include "ops/compose.h"
#include "ops/linear.h"
#include "ops/typing.h"

bool is_dynamic_range(const Operation *operation, int x_index, int weights_index) {
  return input_value(operation, x_index)->type == LW_FLOAT32 &&
         input_value(operation, weights_index)->scale;
}

static bool is_symmetric(const Value *value) {
  return !value->zero_point->shape.rank && constant_int_at(value->zero_point, 0) == 0;
}

// The first dynamic-range models declared their signed weights as uint8.
Tensor *signed_weights(const Operation *operation, int index) {
  const Value *weights = input_value(operation, index);
  if (!is_symmetric(weights) || weights->quantization.axis != 0)
    fail_unsupported("these weights need a zero point of 0, and at most one scale for each row");
  Tensor *stored = value_stored(operation->graph, weights);
  return weights->type == LW_UINT8 ? emit_bit_cast(operation->graph, stored, LW_INT8) : stored;
}

Tensor *weights_operand(const Operation *operation, int index) {
  const Value *weights = input_value(operation, index);
  if (weights->type != LW_UINT8 || !is_dynamic_range(operation, 0, index) || !is_symmetric(weights))
    return operand(operation, index);
  return emit(operation->graph, &op_dequantize, &weights->quantization,
              signed_weights(operation, index), weights->scale);
}

// An integer bias is added to integer sums, so their scale is its own whatever the file says.
Tensor *bias_operand(const Operation *operation, int index, int x_index, int weights_index) {
  Tensor *bias = optional_operand(operation, index);
  const Value *x = input_value(operation, x_index),
              *weights = input_value(operation, weights_index);
  if (!bias || !type_is_integer(operation->inputs[index]->type) || !weights->scale) return bias;
  float x_scale;
  require(constant_is_float_scalar(x->scale, &x_scale) && !weights->quantization.block_size,
          "an integer bias needs an input with one scale, and weights with one for each channel");
  Graph *graph = operation->graph;
  importer_spend(operation->importer, tensor_count(weights->scale));
  Tensor *scale = constant_new(graph, LW_FLOAT32, weights->scale->shape, weights->scale->data);
  for (size_t i = 0; i < tensor_count(scale); i++) ((float *)scale->data)[i] *= x_scale;
  return emit(graph, &op_dequantize, &(QuantizeParams){.axis = 0},
              value_stored(graph, operation->inputs[index]), scale);
}

Tensor *emit_quantized_rows(Graph *graph, Tensor *x, bool asymmetric) {
  DynamicQuantizeParams params = {asymmetric ? RANGE_ROWS_ASYMMETRIC : RANGE_ROWS_SYMMETRIC};
  Tensor **parts = emit_node(graph, &op_dynamic_quantize, &params, &x, 1, 3);
  return emit_node(graph, &op_dequantize, &(QuantizeParams){.axis = 0}, parts, 3, 1)[0];
}

Tensor *multiply_rows(const Operation *operation, Tensor *x, int weights_index, bool asymmetric) {
  if (is_dynamic_range(operation, 0, weights_index))
    x = emit_quantized_rows(operation->graph, x, asymmetric);
  return emit_matmul(operation->graph, x, weights_operand(operation, weights_index), true);
}

Tensor *emit_rows_like(Graph *graph, Tensor *x, Tensor *like) {
  if (like->is_constant) return emit_reshape(graph, x, SHAPE(-1, shape_last(&like->shape)));
  Tensor *length = emit_slice(graph, emit_shape_of(graph, like), 0, -1, INT32_MAX);
  return emit_reshape_to(graph, x, emit_join(graph, CONSTANT_INTS(graph, -1), length, 0));
}

Tensor *emit_unflatten(Graph *graph, Tensor *rows, Tensor *like) {
  Tensor *leading = emit_slice(graph, emit_shape_of(graph, like), 0, 0, -1);
  Tensor *length = emit_slice(graph, emit_shape_of(graph, rows), 0, -1, INT32_MAX);
  return emit_reshape_to(graph, rows, emit_join(graph, leading, length, 0));
}
