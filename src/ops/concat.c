// Concat joins tensors along one axis. Where the planner can, their producers write them in place.
#include "ops/movement.h"
#include "ops/moves.h"

// Exporters give an empty past whatever other dimensions come to hand, so those are not checked.
static bool adds_nothing(const Tensor *part, int32_t axis) {
  const Shape *shape = &part->shape;
  if (shape->rank == 1) return shape->dims[0] == 0;
  return shape->dims[resolve_axis(axis, shape->rank)] == 0;
}

static bool lower(Graph *graph, Node *node) {
  (void)graph;
  const AxisParams *params = node->params;
  Type type = node->inputs[0]->type;
  int kept = 0;
  for (int i = 0; i < node->input_count; i++) {
    Tensor *part = node->inputs[i];
    require(part, "input %d is missing", i);
    require(part->type == type, "cannot join %s and %s", type_name(type), type_name(part->type));
    if (!adds_nothing(part, params->axis)) node->inputs[kept++] = part;
  }
  node->input_count = MAX(kept, 1);
  if (kept > 1) return false;
  node->outputs[0] = node->inputs[0];
  return true;
}

static void infer(Node *node) {
  AxisParams *params = node->params;
  const Tensor *first = node->inputs[0];
  int axis = params->axis = resolve_axis(params->axis, first->shape.rank);
  Shape shape = first->shape;
  int64_t length = 0;
  for (int i = 0; i < node->input_count; i++) {
    const Shape *part = &node->inputs[i]->shape;
    shape.dims[axis] = part->dims[axis];
    require(shape_equal(part, &shape), "cannot join %s and %s along axis %d",
            shape_text(&first->shape).text, shape_text(part).text, axis);
    length += part->dims[axis];
  }
  shape.dims[axis] = checked_dim(length);
  node->outputs[0]->type = first->type;
  node->outputs[0]->shape = shape;
}

static bool locate_part(const Node *node, int part, size_t earlier, size_t *first_element) {
  const AxisParams *params = node->params;
  return locate_along_axis(node->outputs[0], node->inputs[part], params->axis, earlier,
                           first_element);
}

static void prepare(Step *step, const Node *node) {
  const AxisParams *params = node->params;
  Moves *moves = step_state(step, Moves);
  Region to = region_of(node->outputs[0]);
  for (int i = 0; i < node->input_count; i++) {
    const Tensor *part = node->inputs[i];
    Region from = region_of(part);
    if (!is_view_of(part, to.tensor)) moves_add(step, moves, &to, &from, &part->shape);
    region_advance(&to, params->axis, part->shape.dims[params->axis]);
  }
  moves_add_stage(step, moves);
}

const Op op_concat = {
    .name = "Concat",
    .params_size = sizeof(AxisParams),
    .flags = OP_JOINS | OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .locate_part = locate_part,
    .prepare = prepare,
};
