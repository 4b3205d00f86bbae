// Operators that read or write at positions given by data.
#include "ops/indexing.h"

#include <float.h>

#include "import/tflite/operators.h"
#include "ops/compose.h"
#include "ops/reduction.h"

// A quantized table may have float rows, or 4-bit ones wider rows.
static void keep_stored_only_if_types_agree(Operation *operation, int table_index) {
  operation->on_stored &=
      input_value(operation, table_index)->type == output_value(operation, 0)->type;
}

void tflite_gather(Operation *operation) {
  enum { AXIS, BATCH_DIMS };
  GatherParams params = {flat_int(&operation->options, AXIS),
                         flat_int(&operation->options, BATCH_DIMS)};
  if (params.batch_dims < 0) params.batch_dims += input_value(operation, 1)->shape.rank;
  keep_stored_only_if_types_agree(operation, 0);
  map_directly(operation, &op_gather, &params);
}

void tflite_embedding_lookup(Operation *operation) {
  keep_stored_only_if_types_agree(operation, 1);
  Tensor *indices = operand(operation, 0), *table = operand(operation, 1);
  set_result(operation, 0, emit_gather(operation->graph, table, indices, 0));
}

static Tensor *scatter_into(Graph *graph, ScatterMode mode, Tensor *background, Tensor *shape,
                            Tensor *indices, Tensor *updates) {
  Tensor *filled = emit(graph, &op_expand, NULL, background, shape);
  return emit(graph, &op_scatter_nd, &(ScatterParams){.mode = mode}, filled, indices, updates);
}

void tflite_scatter_nd(Operation *operation) {
  Graph *graph = operation->graph;
  Tensor *indices = operand(operation, 0), *updates = operand(operation, 1);
  Tensor *zero = emit_number_like(graph, 0, updates);
  // Adding booleans is taking their maximum.
  ScatterMode mode = input_value(operation, 1)->type == LW_BOOL ? SCATTER_MAXIMUM : SCATTER_ADD;
  set_result(operation, 0,
             scatter_into(graph, mode, zero, operand(operation, 2), indices, updates));
}

void tflite_sparse_to_dense(Operation *operation) {
  enum { INDICES, DENSE_SHAPE, VALUES, BACKGROUND };
  Graph *graph = operation->graph;
  Tensor *indices = operand(operation, INDICES);
  if (input_value(operation, INDICES)->shape.rank < 2)
    indices = emit_reshape(graph, indices, SHAPE(-1, 1));
  Tensor *count = emit_slice(graph, emit_shape_of(graph, indices), 0, 0, 1);
  Tensor *values = emit(graph, &op_expand, NULL, operand(operation, VALUES), count);
  Tensor *background = emit_as_scalar(graph, operand(operation, BACKGROUND));
  set_result(operation, 0,
             scatter_into(graph, SCATTER_REPLACE, background, operand(operation, DENSE_SHAPE),
                          indices, values));
}

// What a segment without members gets.
static Tensor *empty_segment(Graph *graph, ScatterMode mode, Type type) {
  double largest = type_is_float(type) ? FLT_MAX : INT32_MAX;
  double lowest = type_is_float(type) ? -FLT_MAX : INT32_MIN;
  return typed_scalar(graph, type_is_half(type) ? LW_FLOAT32 : type,
                      mode == SCATTER_MINIMUM   ? largest
                      : mode == SCATTER_MAXIMUM ? lowest
                                                : mode == SCATTER_MULTIPLY);
}

// `ids` and `count` are int64.
static Tensor *combine_segments(const Operation *operation, ScatterMode mode, Tensor *ids,
                                Tensor *count) {
  Graph *graph = operation->graph;
  Tensor *data = operand(operation, 0);
  Tensor *member_shape = emit_slice(graph, emit_shape_of(graph, data), 0,
                                    input_value(operation, 1)->shape.rank, MAX_RANK);
  Tensor *shape = emit_join(graph, emit_reshape(graph, count, SHAPE(1)), member_shape, 0);
  return scatter_into(graph, mode, empty_segment(graph, mode, input_value(operation, 0)->type),
                      shape, emit_unsqueeze(graph, ids, -1), data);
}

static Tensor *successor(Graph *graph, Tensor *x) {
  return emit_add(graph, emit_cast(graph, x, LW_INT64), constant_int(graph, 1));
}

void tflite_segment_sum(Operation *operation) {
  Graph *graph = operation->graph;
  Tensor *ids = operand(operation, 1);
  Tensor *count = successor(graph, emit_reduce(graph, REDUCE_MAXIMUM, ids, 0));
  count = emit_binary(graph, FN_MAXIMUM, count, constant_int(graph, 0));
  set_result(operation, 0, combine_segments(operation, SCATTER_ADD, ids, count));
}

// Members with negative ids go to an extra first segment, which is then dropped.
void tflite_unsorted_segment(Operation *operation) {
  Graph *graph = operation->graph;
  Tensor *ids = successor(graph, operand(operation, 1));
  ids = emit_binary(graph, FN_MAXIMUM, ids, constant_int(graph, 0));
  Tensor *segments = combine_segments(operation, operation->row->variant, ids,
                                      successor(graph, operand(operation, 2)));
  set_result(operation, 0, emit_slice(graph, segments, 0, 1, INT32_MAX));
}

void tflite_one_hot(Operation *operation) {
  enum { AXIS };
  enum { INDICES, DEPTH, ON, OFF };
  require(operation->input_count > OFF, "needs four inputs");
  Tensor **inputs = all_operands(operation);
  OneHotParams params = {flat_int(&operation->options, AXIS)};
  set_result(operation, 0,
             emit(operation->graph, &op_one_hot, &params, inputs[INDICES], inputs[DEPTH],
                  inputs[OFF], inputs[ON]));
}

void tflite_reverse_sequence(Operation *operation) {
  enum { TIME_AXIS, BATCH_AXIS };
  ReverseSequenceParams params = {flat_int(&operation->options, BATCH_AXIS),
                                  flat_int(&operation->options, TIME_AXIS)};
  map_directly(operation, &op_reverse_sequence, &params);
}

void tflite_where(Operation *operation) {
  Tensor *positions = emit_non_zero(operation->graph, operand(operation, 0));
  set_index_result(operation, 0, emit_transpose(operation->graph, positions, SHAPE(1, 0)));
}

void tflite_unique(Operation *operation) {
  Tensor *results[4];
  emit_unique(operation->graph, operand(operation, 0), 0, false, results);
  set_result(operation, 0, results[0]);
  set_index_result(operation, 1, results[2]);
}
