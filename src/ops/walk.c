// Several transposes, slices and broadcasts, merged into one copy.
#include "ops/movement.h"
#include "ops/moves.h"

static void infer(Node *node) {
  node->outputs[0]->type = node->inputs[0]->type;
  node->outputs[0]->shape = ((const WalkParams *)node->params)->shape;
}

static void prepare(Step *step, const Node *node) {
  const WalkParams *walk = node->params;
  size_t size = type_size(node->inputs[0]->type);
  Region from = {.tensor = node->inputs[0], .offset = (size_t)walk->first * size};
  for (int axis = 0; axis < walk->loops.rank; axis++)
    from.strides[axis] = walk->strides[axis] * (ptrdiff_t)size;
  Region to = region_as(node->outputs[0], &walk->loops);
  prepare_move(step, &to, &from, &walk->loops);
}

const Op op_walk = {
    .name = "Copy",
    .params_size = sizeof(WalkParams),
    .required_inputs = 1,
    .infer = infer,
    .prepare = prepare,
};
