#include "ops/block_access.h"

#include "ops/compose.h"

enum { X, INDICES, BLOCKS };

static Tensor *emit_multiples(Graph *graph, int64_t count, int64_t step) {
  return emit_multiply(graph, emit_iota(graph, constant_int(graph, count)),
                       constant_int(graph, step));
}

static bool has_axis(const Shape *axes, int axis) {
  for (int i = 0; i < axes->rank; i++)
    if (axes->dims[i] == axis) return true;
  return false;
}

// The indices as int64, with their vectors along the last axis.
static Tensor *index_vectors(Graph *graph, const Node *node) {
  const BlockAccessParams *params = node->params;
  Tensor *indices = emit_cast(graph, node->inputs[INDICES], LW_INT64);
  if (params->vector_axis == indices->shape.rank) return emit_unsqueeze(graph, indices, -1);
  Shape order = {0};
  for (int axis = 0; axis < indices->shape.rank; axis++)
    if (axis != params->vector_axis) shape_append(&order, axis);
  shape_append(&order, params->vector_axis);
  return emit_transpose(graph, indices, order);
}

// Where each block starts in x, counted in elements; or, for one that does not fit, `misfit`.
static Tensor *block_starts(Graph *graph, const Node *node, const Shape *block, Tensor *misfit) {
  const Shape *axes = &((const BlockAccessParams *)node->params)->indexed_axes;
  const Shape *whole = &node->inputs[X]->shape;
  Tensor *vectors = index_vectors(graph, node);
  require(shape_last(&vectors->shape) == axes->rank, "each indexed axis needs an index");
  int64_t limits[MAX_RANK], strides[MAX_RANK];
  for (int i = 0; i < axes->rank; i++) {
    int axis = resolve_axis(axes->dims[i], whole->rank);
    limits[i] = whole->dims[axis] - block->dims[axis];
    strides[i] = (int64_t)shape_product(whole, axis + 1, whole->rank);
  }
  Tensor *clamped = emit_binary(graph, FN_MINIMUM, emit_with_number(graph, FN_MAXIMUM, vectors, 0),
                                constant_ints(graph, limits, axes->rank));
  Tensor *starts = emit_multiply(graph, clamped, constant_ints(graph, strides, axes->rank));
  starts = emit_squeeze(graph, emit_reduce(graph, REDUCE_SUM, starts, -1), -1);
  if (!misfit) return starts;
  Tensor *fits =
      emit_reduce(graph, REDUCE_MINIMUM, emit_binary(graph, FN_EQUAL, clamped, vectors), -1);
  return emit_select(graph, emit_squeeze(graph, fits, -1), starts, misfit);
}

// For each element of the tensor of blocks, its place in x.
static Tensor *block_positions(Graph *graph, const Node *node, const Shape *block, Tensor *misfit) {
  const BlockAccessParams *params = node->params;
  const Shape *whole = &node->inputs[X]->shape;
  require(block->rank == whole->rank, "a block needs a length for each axis");
  Tensor *positions = block_starts(graph, node, block, misfit);
  int next_outer = 0, next_inner = positions->shape.rank;
  for (int axis = 0; axis < whole->rank; axis++) {
    require(block->dims[axis] <= whole->dims[axis], "a block is larger than the input");
    if (has_axis(&params->dropped_axes, axis)) continue;
    int64_t stride = (int64_t)shape_product(whole, axis + 1, whole->rank);
    positions = emit_add(graph, emit_unsqueeze(graph, positions, -1),
                         emit_multiples(graph, block->dims[axis], stride));
  }
  Shape order = positions->shape;
  for (int axis = 0; axis < order.rank; axis++)
    order.dims[axis] = has_axis(&params->inner_axes, axis) ? next_inner++ : next_outer++;
  return emit_transpose(graph, positions, order);
}

static bool lower_gather_blocks(Graph *graph, Node *node) {
  const BlockAccessParams *params = node->params;
  Tensor *positions = block_positions(graph, node, &params->block, NULL);
  return lowered_to(node, emit_gather(graph, emit_as_vector(graph, node->inputs[X]), positions, 0));
}

const Op op_gather_blocks = {"GatherBlocks", sizeof(BlockAccessParams), .required_inputs = 2,
                             .lower = lower_gather_blocks};

// Blocks that do not fit go to one spare element after the last.
static bool lower_scatter_blocks(Graph *graph, Node *node) {
  const BlockAccessParams *params = node->params;
  Tensor *x = node->inputs[X], *blocks = node->inputs[BLOCKS];
  Shape block = x->shape;
  for (int axis = 0, inner = 0; axis < block.rank; axis++) {
    block.dims[axis] = 1;
    if (has_axis(&params->dropped_axes, axis)) continue;
    block.dims[axis] =
        blocks->shape.dims[resolve_axis(params->inner_axes.dims[inner++], blocks->shape.rank)];
  }
  Tensor *spare = constant_int(graph, (int64_t)tensor_count(x));
  Tensor *positions =
      emit_binary(graph, FN_MINIMUM, block_positions(graph, node, &block, spare), spare);
  Tensor *flat = emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, emit_as_vector(graph, x),
                      CONSTANT_INTS(graph, 0, 1));
  flat = emit(graph, &op_scatter_nd, &(ScatterParams){.mode = params->mode}, flat,
              emit_unsqueeze(graph, positions, -1), blocks);
  return lowered_to(node, emit_reshape(graph, emit_slice(graph, flat, 0, 0, -1), x->shape));
}

const Op op_scatter_blocks = {"ScatterBlocks", sizeof(BlockAccessParams), .required_inputs = 3,
                              .lower = lower_scatter_blocks};

// A box can be reduced an axis at a time.
static bool lower_reduce_window(Graph *graph, Node *node) {
  const ReduceWindowParams *params = node->params;
  Tensor *x = node->inputs[X];
  for (int axis = 0; axis < x->shape.rank; axis++) {
    int64_t size = params->sizes.dims[axis], stride = params->strides.dims[axis];
    int64_t dilation = params->dilations.dims[axis];
    require(size > 0 && stride > 0 && dilation > 0,
            "window sizes, strides and dilations must be positive");
    if (size == 1 && stride == 1) continue;
    int64_t count = MAX(0, (x->shape.dims[axis] - (size - 1) * dilation - 1 + stride) / stride);
    Tensor *starts = emit_unsqueeze(graph, emit_multiples(graph, count, stride), 1);
    x = emit_gather(graph, x, emit_add(graph, starts, emit_multiples(graph, size, dilation)), axis);
    x = emit_squeeze(graph, emit_reduce(graph, params->reduction, x, axis + 1), axis + 1);
  }
  return lowered_to(node, x);
}

const Op op_reduce_window = {"ReduceWindow", sizeof(ReduceWindowParams), .required_inputs = 1,
                             .lower = lower_reduce_window};
