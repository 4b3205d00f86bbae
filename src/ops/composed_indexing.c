// Operators that are a scatter or a gather, once their indices are worked out.
#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

static bool lower_one_hot(Graph *graph, Node *node) {
  enum { INDICES, DEPTH, OFF_VALUE, ON_VALUE };
  const OneHotParams *params = node->params;
  for (int i = DEPTH; i <= ON_VALUE; i++) {
    require(tensor_count(node->inputs[i]) == 1, "the depth and the values must be single numbers");
    node->inputs[i] = emit_reshape(graph, node->inputs[i], (Shape){0});
  }
  Tensor *indices = emit_cast(graph, node->inputs[INDICES], LW_INT64);
  Tensor *depth = emit_cast(graph, node->inputs[DEPTH], LW_INT64);
  int32_t length = checked_dim(constant_int_at(depth, 0));
  Tensor *zero = constant_int(graph, 0), *off = node->inputs[OFF_VALUE];
  if (params->negative_wraps)
    indices = emit_select(graph, emit_binary(graph, FN_LESS, indices, zero),
                          emit_binary(graph, FN_ADD, indices, depth), indices);
  int axis = resolve_axis(params->axis, indices->shape.rank + 1);
  indices = emit_unsqueeze(graph, indices, axis);
  Shape shape = indices->shape;
  shape.dims[axis] = length;

  // An index out of range writes the off value over the off value.
  Tensor *is_inside = emit_binary(graph, FN_AND, emit_binary(graph, FN_LESS, indices, depth),
                                  emit_binary(graph, FN_GREATER_EQUAL, indices, zero));
  node->outputs[0] = emit_broadcast(graph, off, shape);
  if (length > 0)
    node->outputs[0] = emit(graph, &op_scatter_elements, &(ScatterParams){axis}, node->outputs[0],
                            emit_select(graph, is_inside, indices, zero),
                            emit_select(graph, is_inside, node->inputs[ON_VALUE], off));
  return true;
}

const Op op_one_hot = {
    .name = "OneHot",
    .params_size = sizeof(OneHotParams),
    .required_inputs = 4,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_one_hot,
};

// With the batch as the first axis, this is a gather with one batch dimension.
static bool lower_reverse_sequence(Graph *graph, Node *node) {
  const ReverseSequenceParams *params = node->params;
  Tensor *x = node->inputs[0];
  int rank = x->shape.rank;
  int batch = resolve_axis(params->batch_axis, rank), time = resolve_axis(params->time_axis, rank);
  require(batch != time, "the batch and time axes must differ");
  require(tensor_count(node->inputs[1]) == (size_t)x->shape.dims[batch],
          "each sequence needs one length");

  Tensor *lengths = emit_reshape(graph, emit_cast(graph, node->inputs[1], LW_INT64),
                                 SHAPE(x->shape.dims[batch], 1));
  Tensor *steps = emit(graph, &op_range, NULL, constant_int(graph, 0),
                       constant_int(graph, x->shape.dims[time]), constant_int(graph, 1));
  Tensor *last = emit_binary(graph, FN_SUBTRACT, lengths, constant_int(graph, 1));
  Tensor *indices = emit_select(graph, emit_binary(graph, FN_LESS, steps, lengths),
                                emit_binary(graph, FN_SUBTRACT, last, steps), steps);

  Shape swap = identity_order(rank);
  swap.dims[0] = batch;
  swap.dims[batch] = 0;
  GatherParams gather = {.axis = swap.dims[time], .batch_dims = 1};
  x = emit(graph, &op_gather, &gather, emit_transpose(graph, x, swap), indices);
  node->outputs[0] = emit_transpose(graph, x, swap);
  return true;
}

const Op op_reverse_sequence = {
    .name = "ReverseSequence",
    .params_size = sizeof(ReverseSequenceParams),
    .required_inputs = 2,
    .lower = lower_reverse_sequence,
};
