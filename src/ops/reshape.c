// Reshape gives the same elements, in the same order, another shape.
//
// It is the smallest example of an operator's life. OP_ALIAS lets the planner give the output the
// input's memory, and then nothing runs. Otherwise, as when the input is a band of columns of a
// wider tensor, its rows are copied.
#include "graph/constant.h"
#include "ops/movement.h"
#include "ops/moves.h"

enum { DATA, NEW_SHAPE };

static Shape requested_shape(const Node *node) {
  const ReshapeParams *params = node->params;
  const Shape *input = &node->inputs[DATA]->shape;
  int64_t dims[MAX_RANK];
  int rank = constant_axis_list(node->inputs[NEW_SHAPE], dims), open_axis = -1;

  Shape shape = {0};
  for (int axis = 0; axis < rank; axis++) {
    int64_t dim = dims[axis];
    if (dim == -1) {
      require(open_axis < 0, "only one dimension may be -1");
      open_axis = axis;
      dim = 1;
    } else if (dim == 0 && params->zero_copies) {
      require(axis < input->rank, "the input has no dimension %d to copy", axis);
      dim = input->dims[axis];
    }
    shape_append(&shape, dim);
  }

  size_t count = shape_count(input), known = shape_count(&shape);
  if (open_axis >= 0) {
    require(known > 0, "a dimension of -1 is ambiguous beside one of 0");
    shape.dims[open_axis] = (int32_t)(count / known);
    known *= count / known;
  }
  require(known == count, "cannot reshape %s to %s", shape_text(input).text,
          shape_text(&shape).text);
  return shape;
}

// Reshapes in a row are one reshape, or none.
static bool lower(Graph *graph, Node *node) {
  Shape shape = requested_shape(node);
  Tensor *input = node->inputs[DATA];
  const Node *earlier = produced_by(input, &op_reshape);
  if (shape_equal(&shape, &input->shape))
    node->outputs[0] = input;
  else if (earlier)
    node->outputs[0] = emit_reshape(graph, earlier->inputs[DATA], shape);
  else
    return false;
  return true;
}

static void infer(Node *node) {
  node->outputs[0]->type = node->inputs[DATA]->type;
  node->outputs[0]->shape = requested_shape(node);
}

static void prepare(Step *step, const Node *node) {
  const Tensor *input = node->inputs[DATA], *output = node->outputs[0];
  Region from = region_of(input), to = region_as(output, &input->shape);
  prepare_move(step, &to, &from, &input->shape);
}

const Op op_reshape = {
    .name = "Reshape",
    .params_size = sizeof(ReshapeParams),
    .flags = OP_ALIAS | OP_STRIDED_INPUTS,
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(NEW_SHAPE),
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};

Tensor *emit_reshape(Graph *graph, Tensor *x, Shape shape) {
  if (graph->is_concrete && shape_equal(&x->shape, &shape)) return x;
  return emit(graph, &op_reshape, &(ReshapeParams){0}, x, constant_dims(graph, &shape));
}
