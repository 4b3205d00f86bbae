// Split cuts a tensor into consecutive parts along one axis.
//
// It is the example of an operator with several outputs and with views. locate_part() tells the
// planner where each part lies in the input; a part whose readers accept it there is never copied.
#include "graph/constant.h"
#include "ops/movement.h"
#include "ops/moves.h"

enum { DATA, SIZES, AXIS };

static void check_size_count(const Node *node, const Tensor *sizes) {
  require(tensor_count(sizes) == (size_t)node->output_count, "there are %zu sizes for %d parts",
          tensor_count(sizes), node->output_count);
}

// What is wrong whatever the input's shape fails the load, not the first run.
static void check_at_load(Graph *graph, Node *node) {
  (void)graph;
  const Tensor *sizes = optional_input(node, SIZES);
  require(node->output_count > 0, "there must be at least one part");
  if (sizes && sizes->is_constant) check_size_count(node, sizes);
}

static void cut_evenly(Node *node, int axis, int32_t length) {
  const SplitParams *params = node->params;
  int count = node->output_count;
  int32_t size = (int32_t)divide_up((size_t)length, (size_t)count);
  require(length % count == 0 || params->last_may_be_short,
          "a length of %d does not split into %d equal parts", length, count);
  for (int i = 0; i < count; i++) {
    node->outputs[i]->shape.dims[axis] = MIN(size, length);
    length -= MIN(size, length);
  }
}

static void cut_by_sizes(Node *node, int axis, int32_t length, const Tensor *sizes) {
  check_size_count(node, sizes);
  int32_t *open = NULL;
  int64_t total = 0;
  for (int i = 0; i < node->output_count; i++) {
    int32_t *dim = &node->outputs[i]->shape.dims[axis];
    int64_t size = constant_int_at(sizes, (size_t)i);
    if (size == -1) {
      require(!open, "only one size may be -1");
      open = dim;
    } else {
      *dim = checked_dim(size);
      total += size;
    }
  }
  require(open ? total <= length : total == length,
          "the sizes add up to %lld, but the axis has length %d", (long long)total, length);
  if (open) *open = (int32_t)(length - total);
}

static void infer(Node *node) {
  SplitParams *params = node->params;
  const Tensor *input = node->inputs[DATA];
  const Tensor *sizes = optional_input(node, SIZES), *axis = optional_input(node, AXIS);
  params->axis = resolve_axis(axis ? constant_int_at(axis, 0) : params->axis, input->shape.rank);
  for (int i = 0; i < node->output_count; i++) {
    node->outputs[i]->type = input->type;
    node->outputs[i]->shape = input->shape;
  }
  if (sizes)
    cut_by_sizes(node, params->axis, input->shape.dims[params->axis], sizes);
  else
    cut_evenly(node, params->axis, input->shape.dims[params->axis]);
}

static bool locate_part(const Node *node, int part, size_t earlier, size_t *first_element) {
  const SplitParams *params = node->params;
  return locate_along_axis(node->inputs[DATA], node->outputs[part], params->axis, earlier,
                           first_element);
}

static void prepare(Step *step, const Node *node) {
  const SplitParams *params = node->params;
  Moves *moves = step_state(step, Moves);
  Region from = region_of(node->inputs[DATA]);
  for (int i = 0; i < node->output_count; i++) {
    const Tensor *part = node->outputs[i];
    Region to = region_of(part);
    if (!is_view_of(part, from.tensor)) moves_add(step, moves, &to, &from, &part->shape);
    region_advance(&from, params->axis, part->shape.dims[params->axis]);
  }
  moves_add_stage(step, moves);
}

const Op op_split = {
    .name = "Split",
    .params_size = sizeof(SplitParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(SIZES) | INPUT_BIT(AXIS),
    .pack = check_at_load,
    .infer = infer,
    .locate_part = locate_part,
    .prepare = prepare,
};
