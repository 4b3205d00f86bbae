// Transpose, and the operators that are a transpose by another name.
#include "graph/constant.h"
#include "ops/movement.h"
#include "ops/moves.h"

Shape identity_order(int rank) {
  return (Shape){rank, {0, 1, 2, 3, 4, 5, 6, 7}};
}

Shape inverse_order(const Shape *order) {
  Shape inverse = {.rank = order->rank};
  for (int axis = 0; axis < order->rank; axis++) inverse.dims[order->dims[axis]] = axis;
  return inverse;
}

Shape shape_permuted(const Shape *shape, const Shape *order) {
  Shape permuted = {.rank = order->rank};
  for (int axis = 0; axis < order->rank; axis++)
    permuted.dims[axis] = shape->dims[order->dims[axis]];
  return permuted;
}

static Shape requested_order(const Node *node) {
  const Shape *given = &((const TransposeParams *)node->params)->order;
  const Tensor *list = optional_input(node, 1);
  int64_t axes[MAX_RANK];
  int rank = node->inputs[0]->shape.rank;
  int count = list ? constant_axis_list(list, axes) : given->rank;
  require(count == 0 || count == rank, "the order has %d axes, but the input has %d", count, rank);

  Shape order = {.rank = rank};
  uint32_t seen = 0;
  for (int i = 0; i < rank; i++) {
    int axis = count ? resolve_axis(list ? axes[i] : given->dims[i], rank) : rank - 1 - i;
    require(!(seen >> axis & 1), "the order repeats axis %d", axis);
    seen |= 1u << axis;
    order.dims[i] = axis;
  }
  return order;
}

bool transpose_moves_elements(const Shape *shape, const Shape *order) {
  int previous = -1;
  for (int i = 0; i < order->rank; i++) {
    int axis = order->dims[i];
    if (shape->dims[axis] == 1) continue;
    if (axis < previous) return true;
    previous = axis;
  }
  return false;
}

static bool lower(Graph *graph, Node *node) {
  TransposeParams *params = node->params;
  Tensor *x = node->inputs[0];
  params->order = requested_order(node);
  node->input_count = 1;
  if (transpose_moves_elements(&x->shape, &params->order)) return false;
  node->outputs[0] = emit_reshape(graph, x, shape_permuted(&x->shape, &params->order));
  return true;
}

static void infer(Node *node) {
  const TransposeParams *params = node->params;
  node->outputs[0]->type = node->inputs[0]->type;
  node->outputs[0]->shape = shape_permuted(&node->inputs[0]->shape, &params->order);
}

static void prepare(Step *step, const Node *node) {
  const Shape *order = &((const TransposeParams *)node->params)->order;
  Region input = region_of(node->inputs[0]), from = input, to = region_of(node->outputs[0]);
  for (int axis = 0; axis < order->rank; axis++)
    from.strides[axis] = input.strides[order->dims[axis]];
  prepare_move(step, &to, &from, &node->outputs[0]->shape);
}

const Op op_transpose = {
    .name = "Transpose",
    .params_size = sizeof(TransposeParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(1),
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};

Tensor *emit_transpose(Graph *graph, Tensor *x, Shape order) {
  return emit(graph, &op_transpose, &(TransposeParams){order}, x);
}

// ---- Channels first and last ----

static bool lower_channel_move(Graph *graph, Node *node) {
  int rank = node->inputs[0]->shape.rank;
  require(rank >= 2, "the input needs a batch and channels");
  int shift = node->op == &op_channels_last ? 1 : rank - 2;
  Shape order = {.rank = rank};
  for (int axis = 1; axis < rank; axis++) order.dims[axis] = 1 + (axis - 1 + shift) % (rank - 1);
  TransposeParams params = {order, .leaves_channels_last = node->op == &op_channels_first};
  node->outputs[0] = emit(graph, &op_transpose, &params, node->inputs[0]);
  return true;
}

const Op op_channels_last = {
    .name = "ChannelsLast",
    .required_inputs = 1,
    .lower = lower_channel_move,
};

const Op op_channels_first = {
    .name = "ChannelsFirst",
    .required_inputs = 1,
    .lower = lower_channel_move,
};

// ---- Between channels and blocks of pixels ----

static bool lower_block_move(Graph *graph, Node *node) {
  const BlockParams *params = node->params;
  Tensor *x = node->inputs[0];
  require(x->shape.rank == 4, "the input must have 4 dimensions");
  require(params->block_size > 0, "the block size must be positive");
  int32_t block = params->block_size, area = checked_dim((int64_t)block * block);
  int32_t batch = x->shape.dims[0], height = x->shape.dims[1], width = x->shape.dims[2],
          channels = x->shape.dims[3];

  Shape parts, order = SHAPE(0, 1, 3, 2, 4, 5), result;
  if (node->op == &op_depth_to_space) {
    require(channels % area == 0, "%d channels do not fill blocks of %d", channels, area);
    channels /= area;
    parts = params->channel_major ? SHAPE(batch, height, width, channels, block, block)
                                  : SHAPE(batch, height, width, block, block, channels);
    if (params->channel_major) order = SHAPE(0, 1, 4, 2, 5, 3);
    result = SHAPE(batch, checked_dim((int64_t)height * block), checked_dim((int64_t)width * block),
                   channels);
  } else {
    require(height % block == 0 && width % block == 0,
            "the height and width must be multiples of the block size, %d", block);
    parts = SHAPE(batch, height / block, block, width / block, block, channels);
    if (params->channel_major) order = SHAPE(0, 1, 3, 5, 2, 4);
    result = SHAPE(batch, height / block, width / block, checked_dim((int64_t)channels * area));
  }
  x = emit_transpose(graph, emit_reshape(graph, x, parts), order);
  node->outputs[0] = emit_reshape(graph, x, result);
  return true;
}

const Op op_depth_to_space = {
    .name = "DepthToSpace",
    .params_size = sizeof(BlockParams),
    .required_inputs = 1,
    .lower = lower_block_move,
};

const Op op_space_to_depth = {
    .name = "SpaceToDepth",
    .params_size = sizeof(BlockParams),
    .required_inputs = 1,
    .lower = lower_block_move,
};
