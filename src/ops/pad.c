// Pad surrounds a tensor with a constant, or with copies of its own elements.
#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/moves.h"
#include "ops/remap.h"

enum { DATA, PADS, VALUE, AXES };
enum { RESOLVED_VALUE = 1 };

// Moves the pads into the parameters, and crops by the negative ones.
static Tensor *resolve(Graph *graph, const Node *node) {
  Tensor *x = node->inputs[DATA], *value = optional_input(node, VALUE);
  const Tensor *pads = optional_input(node, PADS), *axis_list = optional_input(node, AXES);
  int64_t axes[MAX_RANK];
  size_t count = (size_t)(axis_list ? constant_axis_list(axis_list, axes) : x->shape.rank);
  require(pads && tensor_count(pads) == 2 * count, "%zu axes need %zu pads", count, 2 * count);

  PadParams params = {.mode = ((const PadParams *)node->params)->mode, .is_resolved = true};
  SliceParams crop = slice_of_everything(&x->shape);
  for (size_t i = 0; i < count; i++) {
    int axis = axis_list ? resolve_axis(axes[i], x->shape.rank) : (int)i;
    int64_t begin = constant_int_at(pads, i), end = constant_int_at(pads, count + i);
    int64_t length = x->shape.dims[axis];
    require(begin >= -length && end >= -length - MIN(begin, 0),
            "the pads crop more than all of axis %d", axis);
    params.begin[axis] = checked_dim(MAX(begin, 0));
    params.end[axis] = checked_dim(MAX(end, 0));
    crop.start[axis] = (int32_t)-MIN(begin, 0);
    crop.shape.dims[axis] = (int32_t)(length + MIN(begin, 0) + MIN(end, 0));
  }
  if (!shape_equal(&crop.shape, &x->shape)) x = emit(graph, &op_strided_slice, &crop, x);

  if (!value || params.mode != PAD_CONSTANT || tensor_count(value) == 0)
    return emit(graph, &op_pad, &params, x);
  require(tensor_count(value) == 1, "the padding value must be a single number");
  if (value->type != x->type) value = emit_cast(graph, value, x->type);
  return emit(graph, &op_pad, &params, x, value);
}

static bool lower(Graph *graph, Node *node) {
  const PadParams *params = node->params;
  if (!params->is_resolved) {
    node->outputs[0] = resolve(graph, node);
    return true;
  }
  for (int axis = 0; axis < node->inputs[DATA]->shape.rank; axis++)
    if (params->begin[axis] || params->end[axis]) return false;
  node->outputs[0] = node->inputs[DATA];
  return true;
}

static void infer(Node *node) {
  const PadParams *params = node->params;
  const Tensor *input = node->inputs[DATA];
  Shape shape = {0};
  for (int axis = 0; axis < input->shape.rank; axis++) {
    int64_t length = input->shape.dims[axis];
    int64_t added = (int64_t)params->begin[axis] + params->end[axis];
    require(length || !added || params->mode == PAD_CONSTANT,
            "an empty axis can only be padded with a constant");
    shape_append(&shape, length + added);
  }
  node->outputs[0]->type = input->type;
  node->outputs[0]->shape = shape;
}

// The input's producer can write straight into the middle of a constant border.
static bool locate_part(const Node *node, int part, size_t earlier, size_t *first_element) {
  (void)earlier;
  const PadParams *params = node->params;
  return part == DATA && params->mode == PAD_CONSTANT &&
         locate_box(&node->outputs[0]->shape, &node->inputs[DATA]->shape, params->begin,
                    first_element);
}

// Peels the two borders of each axis off the output, which leaves the place of the input.
static void prepare_constant(Step *step, const Node *node) {
  const PadParams *params = node->params;
  const Tensor *input = node->inputs[DATA], *output = node->outputs[0];
  Moves *moves = step_state(step, Moves);
  Region value = region_filled(optional_input(node, RESOLVED_VALUE)), to = region_of(output);
  Shape box = output->shape;
  for (int axis = 0; axis < box.rank; axis++) {
    box.dims[axis] = params->begin[axis];
    moves_add(step, moves, &to, &value, &box);
    region_advance(&to, axis, params->begin[axis]);

    Region after = to;
    region_advance(&after, axis, input->shape.dims[axis]);
    box.dims[axis] = params->end[axis];
    moves_add(step, moves, &after, &value, &box);
    box.dims[axis] = input->shape.dims[axis];
  }
  Region from = region_of(input);
  if (!is_view_of(input, output)) moves_add(step, moves, &to, &from, &box);
  moves_add_stage(step, moves);
}

static int32_t source_position(PadMode mode, int64_t position, int64_t length) {
  bool is_inside = position >= 0 && position < length;
  if (is_inside || mode == PAD_EDGE || length == 1)
    return (int32_t)MIN(MAX(position, 0), length - 1);
  int64_t period = mode == PAD_WRAP ? length : mode == PAD_REFLECT ? 2 * length - 2 : 2 * length;
  int64_t phase = (position % period + period) % period;
  return (int32_t)(phase < length ? phase : period - phase - (mode == PAD_SYMMETRIC));
}

static void prepare_copies(Step *step, const Node *node) {
  const PadParams *params = node->params;
  const Shape *input = &node->inputs[DATA]->shape, *output = &node->outputs[0]->shape;
  const int32_t *tables[MAX_RANK] = {0};
  for (int axis = 0; axis < output->rank; axis++) {
    if (output->dims[axis] == input->dims[axis]) continue;
    int32_t *table = arena_array(step->arena, int32_t, (size_t)output->dims[axis]);
    for (int32_t i = 0; i < output->dims[axis]; i++)
      table[i] = source_position(params->mode, i - params->begin[axis], input->dims[axis]);
    tables[axis] = table;
  }
  prepare_remap(step, tables, NULL);
}

static void prepare(Step *step, const Node *node) {
  const PadParams *params = node->params;
  (params->mode == PAD_CONSTANT ? prepare_constant : prepare_copies)(step, node);
}

// The value has to be known because, once resolved, it takes the place of the pads.
const Op op_pad = {
    .name = "Pad",
    .params_size = sizeof(PadParams),
    .flags = OP_JOINS | OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(PADS) | INPUT_BIT(VALUE) | INPUT_BIT(AXES),
    .lower = lower,
    .infer = infer,
    .locate_part = locate_part,
    .prepare = prepare,
};
