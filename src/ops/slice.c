// Slice, Expand and Tile: each walks the input's axes from a start by a step, which may be zero.
#include "graph/constant.h"
#include "ops/movement.h"
#include "ops/moves.h"

SliceParams slice_of_everything(const Shape *shape) {
  SliceParams slice = {.shape = *shape};
  for (int axis = 0; axis < shape->rank; axis++) slice.step[axis] = 1;
  return slice;
}

static bool has_unit_steps(const SliceParams *slice) {
  for (int axis = 0; axis < slice->shape.rank; axis++)
    if (slice->shape.dims[axis] > 1 && slice->step[axis] != 1) return false;
  return true;
}

static bool lower_strided_slice(Graph *graph, Node *node) {
  (void)graph;
  const SliceParams *slice = node->params;
  if (!shape_equal(&slice->shape, &node->inputs[0]->shape) || !has_unit_steps(slice)) return false;
  node->outputs[0] = node->inputs[0];
  return true;
}

static void infer(Node *node) {
  node->outputs[0]->type = node->inputs[0]->type;
  node->outputs[0]->shape = ((const SliceParams *)node->params)->shape;
}

static bool locate_part(const Node *node, int part, size_t earlier, size_t *first_element) {
  (void)part, (void)earlier;
  const SliceParams *slice = node->params;
  return has_unit_steps(slice) &&
         locate_box(&node->inputs[0]->shape, &slice->shape, slice->start, first_element);
}

static void prepare(Step *step, const Node *node) {
  const SliceParams *slice = node->params;
  if (is_view_of(node->outputs[0], node->inputs[0])) return;
  Region from = region_of(node->inputs[0]), to = region_of(node->outputs[0]);
  for (int axis = 0; axis < slice->shape.rank; axis++) {
    region_advance(&from, axis, slice->start[axis]);
    from.strides[axis] *= slice->step[axis];
  }
  prepare_move(step, &to, &from, &slice->shape);
}

const Op op_strided_slice = {
    .name = "Slice",
    .params_size = sizeof(SliceParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .lower = lower_strided_slice,
    .infer = infer,
    .locate_part = locate_part,
    .prepare = prepare,
};

// ---- Slice ----

static int64_t clamp_position(int64_t position, int64_t length, int64_t lowest, int64_t highest) {
  if (position < 0) position += length;
  return MIN(MAX(position, lowest), highest);
}

static void cut_axis(SliceParams *slice, int axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a step must not be 0");
  int64_t length = slice->shape.dims[axis];
  step = MIN(MAX(step, -INT32_MAX), INT32_MAX);
  bool backwards = step < 0;
  start = clamp_position(start, length, 0, length - backwards);
  end = clamp_position(end, length, -backwards, length - backwards);
  int64_t distance = backwards ? start - end : end - start;
  int64_t count = distance > 0 ? (distance - 1) / (backwards ? -step : step) + 1 : 0;
  slice->shape.dims[axis] = (int32_t)count;
  slice->start[axis] = count ? (int32_t)start : 0;
  slice->step[axis] = count > 1 ? (int32_t)step : 1;
}

static bool lower_slice(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  int64_t starts[MAX_RANK], ends[MAX_RANK], axes[MAX_RANK], steps[MAX_RANK];
  int count = constant_axis_list(node->inputs[1], starts);
  int end_count = constant_axis_list(node->inputs[2], ends);
  int axis_count = constant_axis_list(optional_input(node, 3), axes);
  int step_count = constant_axis_list(optional_input(node, 4), steps);
  require(end_count == count && (!axis_count || axis_count == count) &&
              (!step_count || step_count == count),
          "starts, ends, axes and steps must have one length");

  SliceParams slice = slice_of_everything(&x->shape);
  uint32_t seen = 0;
  for (int i = 0; i < count; i++) {
    int axis = resolve_axis(axis_count ? axes[i] : i, x->shape.rank);
    require(!(seen >> axis & 1), "axis %d is repeated", axis);
    seen |= 1u << axis;
    cut_axis(&slice, axis, starts[i], ends[i], step_count ? steps[i] : 1);
  }
  node->outputs[0] = emit(graph, &op_strided_slice, &slice, x);
  return true;
}

const Op op_slice = {
    .name = "Slice",
    .required_inputs = 3,
    .known_inputs = INPUT_BIT(1) | INPUT_BIT(2) | INPUT_BIT(3) | INPUT_BIT(4),
    .lower = lower_slice,
};

Tensor *emit_slice(Graph *graph, Tensor *x, int axis, int64_t start, int64_t end) {
  if (!graph->is_concrete)
    return emit(graph, &op_slice, NULL, x, CONSTANT_INTS(graph, start), CONSTANT_INTS(graph, end),
                CONSTANT_INTS(graph, axis));
  SliceParams slice = slice_of_everything(&x->shape);
  cut_axis(&slice, resolve_axis(axis, x->shape.rank), start, end, 1);
  return emit(graph, &op_strided_slice, &slice, x);
}

// ---- Expand and Tile ----

Tensor *emit_broadcast(Graph *graph, Tensor *x, Shape shape) {
  SliceParams slice = {.shape = shape_broadcast(&x->shape, &shape)};
  x = emit_with_rank(graph, x, slice.shape.rank);
  for (int axis = 0; axis < slice.shape.rank; axis++)
    slice.step[axis] = x->shape.dims[axis] == slice.shape.dims[axis];
  return emit(graph, &op_strided_slice, &slice, x);
}

static bool lower_expand(Graph *graph, Node *node) {
  node->outputs[0] = emit_broadcast(graph, node->inputs[0], constant_shape(node->inputs[1]));
  return true;
}

const Op op_expand = {
    .name = "Expand",
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_expand,
};

// One broadcast for each repeated axis; merge_movements() makes them one copy.
static bool lower_tile(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  Shape shape = x->shape, repeats = constant_shape(node->inputs[1]);
  require(repeats.rank == shape.rank, "there are %d repeats for %d axes", repeats.rank, shape.rank);
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    if (repeats.dims[axis] == 1) continue;
    int32_t outer = (int32_t)shape_product(&shape, 0, axis);
    int32_t inner = (int32_t)shape_product(&shape, axis, shape.rank);
    x = emit_reshape(graph, x, SHAPE(outer, 1, inner));
    x = emit_broadcast(graph, x, SHAPE(outer, repeats.dims[axis], inner));
    shape.dims[axis] = checked_dim((int64_t)shape.dims[axis] * repeats.dims[axis]);
  }
  node->outputs[0] = emit_reshape(graph, x, shape);
  return true;
}

const Op op_tile = {
    .name = "Tile",
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_tile,
};
