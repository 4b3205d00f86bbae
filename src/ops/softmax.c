#include "kernels/softmax.h"

#include "ops/axis_split.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

// float64 is rare enough to be spelled out.
static Tensor *spell_out(Graph *graph, const SoftmaxParams *params, Tensor *x) {
  x = emit_binary(graph, FN_SUBTRACT, x, emit_reduce(graph, REDUCE_MAXIMUM, x, params->axis));
  Tensor *powers = emit_unary(graph, FN_EXP, x);
  Tensor *sum = emit_reduce(graph, REDUCE_SUM, powers, params->axis);
  if (params->logarithm) return emit_binary(graph, FN_SUBTRACT, x, emit_unary(graph, FN_LOG, sum));
  return emit_binary(graph, FN_DIVIDE, powers, sum);
}

static bool lower(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  if (type_is_half(x->type)) return lower_in_type(graph, node, LW_FLOAT32, true);
  if (x->type != LW_FLOAT64) return false;
  node->outputs[0] = spell_out(graph, node->params, x);
  return true;
}

static void infer(Node *node) {
  SoftmaxParams *params = node->params;
  const Tensor *x = node->inputs[0];
  require_type(x, LW_FLOAT32);
  params->axis = resolve_axis(params->axis, x->shape.rank);
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = x->shape;
}

static void run_rows(const Work *work, size_t begin, size_t end) {
  const SoftmaxParams *params = work->node->params;
  size_t length = ((const AxisSplit *)work->state)->length;
  softmax_rows(end - begin, length, (float *)work->node->outputs[0]->data + begin * length,
               (const float *)work->node->inputs[0]->data + begin * length, params->logarithm);
}

static void run_columns(const Work *work, size_t begin, size_t end) {
  const SoftmaxParams *params = work->node->params;
  const AxisSplit *split = work->state;
  for (size_t item = begin; item < end; item++) {
    Piece piece = split_piece(split, item);
    softmax_columns(piece.rows, piece.columns, split->inner,
                    (float *)work->node->outputs[0]->data + piece.first,
                    (const float *)work->node->inputs[0]->data + piece.first, params->logarithm);
  }
}

static void prepare(Step *step, const Node *node) {
  const SoftmaxParams *params = node->params;
  AxisSplit *split = step_state(step, AxisSplit);
  *split = split_at_axes(&node->inputs[0]->shape, params->axis, params->axis);
  split_add_stage(step, split, split->inner == 1 ? run_rows : run_columns, 2.5);
}

const Op op_softmax = {
    .name = "Softmax",
    .params_size = sizeof(SoftmaxParams),
    .flags = OP_IN_PLACE,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
