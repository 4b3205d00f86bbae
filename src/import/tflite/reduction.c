// Operators that combine the elements along axes.
#include <math.h>

#include "import/tflite/operators.h"
#include "ops/compose.h"
#include "ops/reduction.h"

void tflite_reduce(Operation *operation) {
  enum { KEEP_DIMS };
  ReduceParams params = {operation->row->variant, flat_byte(&operation->options, KEEP_DIMS)};
  map_directly(operation, &op_reduce, &params);
}

void tflite_arg_extreme(Operation *operation) {
  ArgExtremeParams params = {.smallest = operation->row->variant};
  Tensor *x = operand(operation, 0);
  set_index_result(operation, 0,
                   emit(operation->graph, &op_arg_extreme, &params, x, operand(operation, 1)));
}

void tflite_top_k(Operation *operation) {
  Tensor **results = emit_node(operation->graph, &op_top_k, &(TopKParams){.axis = -1},
                               all_operands(operation), operation->input_count, 2);
  set_result(operation, 0, results[0]);
  set_index_result(operation, 1, results[1]);
}

void tflite_cumsum(Operation *operation) {
  enum { EXCLUSIVE, REVERSE };
  CumulativeParams params = {REDUCE_SUM, flat_byte(&operation->options, EXCLUSIVE),
                             flat_byte(&operation->options, REVERSE)};
  map_directly(operation, &op_cumulative, &params);
}

void tflite_softmax(Operation *operation) {
  enum { BETA };
  Graph *graph = operation->graph;
  Tensor *x = operand(operation, 0);
  float beta = flat_float(&operation->options, BETA);
  if (beta != 1) x = emit_multiply(graph, x, constant_float(graph, beta));
  set_result(operation, 0, emit(graph, &op_softmax, &(SoftmaxParams){.axis = -1}, x));
}

void tflite_log_softmax(Operation *operation) {
  SoftmaxParams params = {.axis = -1, .logarithm = true};
  map_directly(operation, &op_softmax, &params);
}

void tflite_l2_normalization(Operation *operation) {
  enum { ACTIVATION };
  const float smallest_norm = 1e-6f;
  Graph *graph = operation->graph;
  Tensor *x = operand(operation, 0);
  Tensor *norm = emit_reduce(graph, REDUCE_SUM, emit_unary(graph, FN_SQUARE, x), -1);
  norm =
      emit_activation(graph, FN_CLAMP, emit_unary(graph, FN_SQRT, norm), smallest_norm, INFINITY);
  set_result(operation, 0, fused_activation(operation, ACTIVATION, emit_divide(graph, x, norm)));
}

void tflite_local_response(Operation *operation) {
  enum { RADIUS, BIAS, ALPHA, BETA };
  const FlatTable *options = &operation->options;
  int32_t radius = checked_dim(flat_int(options, RADIUS));
  LocalResponseParams params = {radius, radius, flat_float(options, BIAS),
                                flat_float(options, ALPHA), flat_float(options, BETA)};
  map_directly(operation, &op_local_response, &params);
}
