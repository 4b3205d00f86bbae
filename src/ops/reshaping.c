#include "ops/reshaping.h"

#include "ops/compose.h"

static int axis_of(const Node *node, const Tensor *tensor) {
  return resolve_axis(((const AxisParams *)node->params)->axis, tensor->shape.rank);
}

static bool lower_flatten(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  int rank = x->shape.rank;
  int axis = ((const AxisParams *)node->params)->axis == rank ? rank : axis_of(node, x);
  Shape matrix = SHAPE((int32_t)shape_product(&x->shape, 0, axis),
                       (int32_t)shape_product(&x->shape, axis, rank));
  return lowered_to(node, emit_reshape(graph, x, matrix));
}

const Op op_flatten = {"Flatten", sizeof(AxisParams), .required_inputs = 1, .lower = lower_flatten};

static bool lower_merge_trailing(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  Shape shape = x->shape;
  shape.rank = axis_of(node, x);
  shape_append(&shape, (int64_t)shape_product(&x->shape, shape.rank, x->shape.rank));
  return lowered_to(node, emit_reshape(graph, x, shape));
}

const Op op_merge_trailing = {"MergeTrailing", sizeof(AxisParams), .required_inputs = 1,
                              .lower = lower_merge_trailing};

static bool lower_along_axis(Graph *graph, Node *node) {
  Tensor *vector = node->inputs[0], *like = node->inputs[1];
  Shape shape = SHAPE((int32_t)tensor_count(vector));
  for (int i = axis_of(node, like) + 1; i < like->shape.rank; i++) shape_append(&shape, 1);
  return lowered_to(node, emit_reshape(graph, vector, shape));
}

static const Op op_along_axis = {"AlongAxis", sizeof(AxisParams), .required_inputs = 2,
                                 .lower = lower_along_axis};

Tensor *emit_along_axis(Graph *graph, Tensor *vector, Tensor *like, int axis) {
  return emit(graph, &op_along_axis, &(AxisParams){axis}, vector, like);
}
