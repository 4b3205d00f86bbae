// Operators that only read or relabel a shape. None is left in a concrete graph.
#include "graph/constant.h"
#include "ops/movement.h"

static bool lower_shape(Graph *graph, Node *node) {
  node->outputs[0] = constant_dims(graph, &node->inputs[0]->shape);
  return true;
}

const Op op_shape = {.name = "Shape", .required_inputs = 1, .lower = lower_shape};

static uint32_t axis_mask(const int64_t *axes, int count, int rank) {
  uint32_t mask = 0;
  for (int i = 0; i < count; i++) mask |= 1u << resolve_axis(axes[i], rank);
  return mask;
}

static bool lower_squeeze(Graph *graph, Node *node) {
  const Shape *input = &node->inputs[0]->shape;
  int64_t axes[MAX_RANK];
  uint32_t mask = axis_mask(axes, constant_axis_list(optional_input(node, 1), axes), input->rank);
  Shape shape = {0};
  for (int axis = 0; axis < input->rank; axis++) {
    int32_t dim = input->dims[axis];
    if (mask ? mask >> axis & 1 : dim == 1)
      require(dim == 1, "cannot squeeze axis %d, of length %d", axis, dim);
    else
      shape_append(&shape, dim);
  }
  node->outputs[0] = emit_reshape(graph, node->inputs[0], shape);
  return true;
}

const Op op_squeeze = {
    .name = "Squeeze",
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_squeeze,
};

static bool lower_unsqueeze(Graph *graph, Node *node) {
  const Shape *input = &node->inputs[0]->shape;
  int64_t axes[MAX_RANK];
  int count = constant_axis_list(node->inputs[1], axes), rank = input->rank + count;
  uint32_t mask = axis_mask(axes, count, rank);
  require(__builtin_popcount(mask) == count, "an axis is repeated");
  Shape shape = {0};
  for (int axis = 0, kept = 0; axis < rank; axis++)
    shape_append(&shape, mask >> axis & 1 ? 1 : input->dims[kept++]);
  node->outputs[0] = emit_reshape(graph, node->inputs[0], shape);
  return true;
}

const Op op_unsqueeze = {
    .name = "Unsqueeze",
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_unsqueeze,
};

Tensor *emit_squeeze(Graph *graph, Tensor *x, int axis) {
  return emit(graph, &op_squeeze, NULL, x, CONSTANT_INTS(graph, axis));
}

Tensor *emit_unsqueeze(Graph *graph, Tensor *x, int axis) {
  return emit(graph, &op_unsqueeze, NULL, x, CONSTANT_INTS(graph, axis));
}

Tensor *emit_with_rank(Graph *graph, Tensor *x, int rank) {
  Shape shape = {0};
  for (int axis = x->shape.rank - rank; axis < x->shape.rank; axis++)
    shape_append(&shape, axis < 0 ? 1 : x->shape.dims[axis]);
  return emit_reshape(graph, x, shape);
}
