// Fourier transforms and complex numbers.
#include "import/tflite/operators.h"
#include "ops/compose.h"
#include "ops/fourier.h"

void tflite_rfft2d(Operation *operation) {
  Graph *graph = operation->graph;
  Tensor *x = emit_unsqueeze(graph, operand(operation, 0), -1), *lengths = operand(operation, 1);
  FourierParams along_rows = {.axis = -2, .one_sided = true}, along_columns = {.axis = -3};
  x = emit(graph, &op_fourier, &along_rows, x, emit_slice(graph, lengths, 0, 1, 2));
  x = emit(graph, &op_fourier, &along_columns, x, emit_slice(graph, lengths, 0, 0, 1));
  set_result(operation, 0, x);
}

static Tensor *complex_operand(const Operation *operation) {
  require(input_value(operation, 0)->is_complex, "the input must be complex");
  return operand(operation, 0);
}

void tflite_complex_part(Operation *operation) {
  set_result(operation, 0,
             emit_pick(operation->graph, complex_operand(operation), -1, operation->row->variant));
}

void tflite_complex_abs(Operation *operation) {
  set_result(operation, 0, emit(operation->graph, &op_magnitude, NULL, complex_operand(operation)));
}
