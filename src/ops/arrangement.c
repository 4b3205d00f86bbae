#include "ops/arrangement.h"

#include "ops/compose.h"

static bool lower_reverse(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  int64_t axes[MAX_RANK];
  int count = constant_axis_list(node->inputs[1], axes);
  for (int i = 0; i < count; i++) x = emit_reverse(graph, x, resolve_axis(axes[i], x->shape.rank));
  return lowered_to(node, x);
}

const Op op_reverse = {"Reverse", .required_inputs = 2, .known_inputs = INPUT_BIT(1),
                       .lower = lower_reverse};

static Tensor *pad_axis(Graph *graph, Tensor *x, int axis, int64_t begin, int64_t end,
                        Tensor *filler) {
  return emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x, CONSTANT_INTS(graph, begin, end),
              filler, CONSTANT_INTS(graph, axis));
}

// ---- Between space and the batch ----

enum { X, BLOCK, MARGINS, FILLER };

static Shape read_block(const Node *node) {
  Shape block = constant_shape(node->inputs[BLOCK]);
  require(shape_count(&block) > 0 && block.rank < node->inputs[X]->shape.rank &&
              tensor_count(node->inputs[MARGINS]) == 2 * (size_t)block.rank,
          "each spatial axis needs a positive block size and two margins");
  return block;
}

// Pads by the margins, or with a sign of -1 crops by them.
static Tensor *apply_margins(Graph *graph, const Node *node, Tensor *x, int64_t sign) {
  int64_t pads[2 * MAX_RANK] = {0};
  int rank = x->shape.rank;
  for (size_t i = 0; i < tensor_count(node->inputs[MARGINS]); i++)
    pads[i % 2 * (size_t)rank + 1 + i / 2] =
        sign * checked_dim(constant_int_at(node->inputs[MARGINS], i));
  return emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x, constant_ints(graph, pads, 2 * rank),
              optional_input(node, FILLER));
}

// Sees `spatial` as [batch, blocks 0, block 0, blocks 1, block 1, ..., channels], and gives the
// order that turns it into [block 0, block 1, ..., batch, blocks 0, blocks 1, ..., channels].
static Shape split_blocks(const Shape *spatial, const Shape *block, Shape *order) {
  Shape split = SHAPE(spatial->dims[0]);
  for (int i = 0; i < block->rank; i++) {
    require(spatial->dims[i + 1] % block->dims[i] == 0, "the blocks do not divide the image");
    shape_append(&split, spatial->dims[i + 1] / block->dims[i]);
    shape_append(&split, block->dims[i]);
  }
  shape_append(&split, (int64_t)shape_product(spatial, block->rank + 1, spatial->rank));
  *order = (Shape){0};
  for (int i = 0; i < block->rank; i++) shape_append(order, 2 * i + 2);
  shape_append(order, 0);
  for (int i = 0; i <= block->rank; i++) shape_append(order, 2 * i + 1);
  return split;
}

static bool lower_space_to_batch(Graph *graph, Node *node) {
  Shape block = read_block(node), order;
  Tensor *x = apply_margins(graph, node, node->inputs[X], 1);
  Shape split = split_blocks(&x->shape, &block, &order), result = x->shape;
  result.dims[0] = checked_dim((int64_t)result.dims[0] * (int64_t)shape_count(&block));
  for (int i = 0; i < block.rank; i++) result.dims[i + 1] /= block.dims[i];
  x = emit_transpose(graph, emit_reshape(graph, x, split), order);
  return lowered_to(node, emit_reshape(graph, x, result));
}

const Op op_space_to_batch = {"SpaceToBatch", .required_inputs = 3,
                              .known_inputs = INPUT_BIT(BLOCK) | INPUT_BIT(MARGINS),
                              .lower = lower_space_to_batch};

static bool lower_batch_to_space(Graph *graph, Node *node) {
  Tensor *x = node->inputs[X];
  Shape block = read_block(node), result = x->shape, order;
  int32_t area = (int32_t)shape_count(&block);
  require(result.dims[0] % area == 0, "the blocks do not divide the batch");
  result.dims[0] /= area;
  for (int i = 0; i < block.rank; i++)
    result.dims[i + 1] = checked_dim((int64_t)result.dims[i + 1] * block.dims[i]);
  Shape split = split_blocks(&result, &block, &order), batched = split, inverse = order;
  for (int i = 0; i < order.rank; i++) {
    batched.dims[i] = split.dims[order.dims[i]];
    inverse.dims[order.dims[i]] = i;
  }
  x = emit_transpose(graph, emit_reshape(graph, x, batched), inverse);
  return lowered_to(node, apply_margins(graph, node, emit_reshape(graph, x, result), -1));
}

const Op op_batch_to_space = {"BatchToSpace", .required_inputs = 3,
                              .known_inputs = INPUT_BIT(BLOCK) | INPUT_BIT(MARGINS),
                              .lower = lower_batch_to_space};

// ---- Others ----

static bool lower_dilate(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  Shape factors = constant_shape(node->inputs[1]);
  require(factors.rank == x->shape.rank, "each axis needs a factor");
  for (int axis = 0; axis < factors.rank; axis++) {
    int64_t gap = factors.dims[axis] - 1;
    require(gap >= 0, "factors must be positive");
    Shape shape = x->shape;
    shape.dims[axis] = checked_dim(shape.dims[axis] * (gap + 1));
    x = pad_axis(graph, emit_unsqueeze(graph, x, axis + 1), axis + 1, 0, gap, node->inputs[2]);
    x = emit_slice(graph, emit_reshape(graph, x, shape), axis, 0, shape.dims[axis] - gap);
  }
  return lowered_to(node, x);
}

const Op op_dilate = {"Dilate", .required_inputs = 3, .known_inputs = INPUT_BIT(1),
                      .lower = lower_dilate};

static bool lower_set_diagonal(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0], *diagonal = node->inputs[1];
  int rank = x->shape.rank;
  int32_t length = shape_last(&diagonal->shape);
  int32_t rows = rank >= 2 ? x->shape.dims[rank - 2] : length;
  int32_t columns = rank >= 2 ? x->shape.dims[rank - 1] : length;
  require(rank != 1 && diagonal->shape.rank > 0 && length == MIN(rows, columns),
          "the diagonal does not fit the matrix");
  Tensor *row = emit_unsqueeze(graph, emit_iota(graph, constant_int(graph, rows)), 1);
  Tensor *is_diagonal =
      emit_binary(graph, FN_EQUAL, row, emit_iota(graph, constant_int(graph, columns)));
  diagonal = emit_unsqueeze(graph, pad_axis(graph, diagonal, -1, 0, rows - length, NULL), -1);
  return lowered_to(node, emit_select(graph, is_diagonal, diagonal, x));
}

const Op op_set_diagonal = {"SetDiagonal", .required_inputs = 2, .lower = lower_set_diagonal};

static bool lower_broadcast_shapes(Graph *graph, Node *node) {
  Shape a = constant_shape(node->inputs[0]), b = constant_shape(node->inputs[1]);
  Shape both = shape_broadcast(&a, &b);
  return lowered_to(node, constant_dims(graph, &both));
}

const Op op_broadcast_shapes = {"BroadcastShapes", .required_inputs = 2,
                                .known_inputs = INPUT_BIT(0) | INPUT_BIT(1),
                                .lower = lower_broadcast_shapes};
