#include "ops/compose.h"

#include "ops/indexing.h"

bool lowered_to(Node *node, Tensor *result) {
  node->outputs[0] = result;
  return true;
}

Tensor *emit_add(Graph *graph, Tensor *a, Tensor *b) {
  return emit_binary(graph, FN_ADD, a, b);
}

Tensor *emit_subtract(Graph *graph, Tensor *a, Tensor *b) {
  return emit_binary(graph, FN_SUBTRACT, a, b);
}

Tensor *emit_multiply(Graph *graph, Tensor *a, Tensor *b) {
  return emit_binary(graph, FN_MULTIPLY, a, b);
}

Tensor *emit_divide(Graph *graph, Tensor *a, Tensor *b) {
  return emit_binary(graph, FN_DIVIDE, a, b);
}

Tensor *emit_add_optional(Graph *graph, Tensor *x, Tensor *addend) {
  return addend ? emit_add(graph, x, addend) : x;
}

Tensor *emit_number_like(Graph *graph, double value, Tensor *like) {
  return emit_cast_like(graph, constant_new(graph, LW_FLOAT64, (Shape){0}, &value), like);
}

Tensor *emit_with_number(Graph *graph, Function function, Tensor *x, double value) {
  return emit_binary(graph, function, x, emit_number_like(graph, value, x));
}

Tensor *emit_shape_of(Graph *graph, Tensor *x) {
  return emit(graph, &op_shape, NULL, x);
}

Tensor *emit_length(Graph *graph, Tensor *x, int axis) {
  return emit_pick(graph, emit_shape_of(graph, x), 0, axis);
}

Tensor *emit_iota(Graph *graph, Tensor *count) {
  return emit(graph, &op_range, NULL, constant_int(graph, 0), count, constant_int(graph, 1));
}

Tensor *emit_reshape_to(Graph *graph, Tensor *x, Tensor *shape) {
  return emit(graph, &op_reshape, &(ReshapeParams){0}, x, shape);
}

Tensor *emit_regroup(Graph *graph, Tensor *x, Shape shape) {
  return emit(graph, &op_reshape, &(ReshapeParams){.zero_copies = true}, x,
              constant_dims(graph, &shape));
}

Tensor *emit_as_scalar(Graph *graph, Tensor *x) {
  return emit_reshape(graph, x, (Shape){0});
}

Tensor *emit_as_vector(Graph *graph, Tensor *x) {
  return emit_reshape(graph, x, SHAPE(-1));
}

Tensor *emit_pick(Graph *graph, Tensor *x, int axis, int64_t index) {
  return emit_gather(graph, x, constant_int(graph, index), axis);
}

Tensor *emit_reverse(Graph *graph, Tensor *x, int axis) {
  Tensor *backwards = CONSTANT_INTS(graph, -1);
  return emit(graph, &op_slice, NULL, x, backwards, CONSTANT_INTS(graph, INT64_MIN),
              CONSTANT_INTS(graph, axis), backwards);
}

Tensor *emit_join(Graph *graph, Tensor *first, Tensor *second, int axis) {
  return first ? emit(graph, &op_concat, &(AxisParams){axis}, first, second) : second;
}

const int32_t *dims_of_rank(const Tensor *tensor, int rank, const char *name) {
  require(tensor->shape.rank == rank, "%s must have %d dimensions, not shape %s", name, rank,
          shape_text(&tensor->shape).text);
  return tensor->shape.dims;
}
