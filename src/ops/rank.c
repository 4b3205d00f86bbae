// The index of the greatest or smallest element along an axis, and the k greatest or smallest.
#include "kernels/rank.h"

#include "graph/constant.h"
#include "kernels/gather.h"
#include "ops/axis_split.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

typedef struct Rank {
  AxisSplit split;
  Ranking ranking;
  size_t k, candidates;
} Rank;

static Rank *start_rank(Step *step, int axis, bool smallest) {
  const Tensor *x = step->node->inputs[0];
  Rank *state = step_state(step, Rank);
  state->split = split_at_axes(&x->shape, axis, axis);
  state->ranking = (Ranking){x->type, state->split.length, state->split.inner, smallest};
  return state;
}

// ---- The extreme ----

static bool lower_extreme(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0], *axis = optional_input(node, 1);
  // Narrow types are exact as float32, which has the vector loops.
  if (type_size(x->type) < 4) return lower_in_type(graph, node, LW_FLOAT32, false);
  if (!axis) return false;
  ArgExtremeParams params = *(const ArgExtremeParams *)node->params;
  params.axis = resolve_axis(constant_int_at(axis, 0), x->shape.rank);
  node->outputs[0] = emit(graph, &op_arg_extreme, &params, x);
  return true;
}

static void infer_extreme(Node *node) {
  ArgExtremeParams *params = node->params;
  const Shape *shape = &node->inputs[0]->shape;
  params->axis = resolve_axis(params->axis, shape->rank);
  Shape result = {0};
  for (int axis = 0; axis < shape->rank; axis++)
    if (axis != params->axis || params->keep_dims)
      shape_append(&result, axis == params->axis ? 1 : shape->dims[axis]);
  require(shape->dims[params->axis] > 0 || shape_count(&result) == 0,
          "an empty axis has no extreme");
  node->outputs[0]->type = LW_INT64;
  node->outputs[0]->shape = result;
}

static void run_extreme(const Work *work, size_t begin, size_t end) {
  const Rank *state = work->state;
  const Tensor *x = work->node->inputs[0];
  // Rows follow one another, so they all go in one call.
  bool has_rows = state->split.inner == 1;
  for (size_t item = begin; item < (has_rows ? begin + 1 : end); item++) {
    Piece piece = split_piece(&state->split, item);
    find_extremes(&state->ranking, has_rows ? end - begin : piece.columns,
                  (int64_t *)work->node->outputs[0]->data + piece.result,
                  (const char *)x->data + piece.first * type_size(x->type));
  }
}

static void prepare_extreme(Step *step, const Node *node) {
  const ArgExtremeParams *params = node->params;
  Rank *state = start_rank(step, params->axis, params->smallest);
  state->ranking.last_of_ties = params->last_of_ties;
  split_add_stage(step, &state->split, run_extreme, 1);
}

const Op op_arg_extreme = {
    .name = "ArgExtreme",
    .params_size = sizeof(ArgExtremeParams),
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_extreme,
    .infer = infer_extreme,
    .prepare = prepare_extreme,
};

// ---- The top k ----

static bool lower_top(Graph *graph, Node *node) {
  return type_is_half(node->inputs[0]->type) && lower_in_type(graph, node, LW_FLOAT32, true);
}

static void infer_top(Node *node) {
  TopKParams *params = node->params;
  Shape shape = node->inputs[0]->shape;
  require(node->output_count == 2, "it has 2 outputs, not %d", node->output_count);
  params->axis = resolve_axis(params->axis, shape.rank);
  int64_t k = constant_int_at(node->inputs[1], 0);
  require(k >= 0 && k <= shape.dims[params->axis], "k is %lld, but the axis has %d elements",
          (long long)k, shape.dims[params->axis]);
  shape.dims[params->axis] = (int32_t)k;
  node->outputs[0]->type = node->inputs[0]->type;
  node->outputs[1]->type = LW_INT64;
  node->outputs[0]->shape = node->outputs[1]->shape = shape;
}

static void run_top(const Work *work, size_t begin, size_t end) {
  const Rank *state = work->state;
  const Node *node = work->node;
  Candidate *best = (Candidate *)(work->thread_scratch + state->candidates);
  size_t size = type_size(state->ranking.type), inner = state->split.inner;
  for (size_t item = begin; item < end; item++) {
    size_t outer = item / inner, column = item % inner;
    const char *line = node->inputs[0]->data;
    line += (outer * state->split.length * inner + column) * size;
    select_best(&state->ranking, line, state->k, best);
    for (size_t i = 0; i < state->k; i++) {
      size_t place = (outer * state->k + i) * inner + column;
      copy_bytes((char *)node->outputs[0]->data + place * size, line + best[i].index * inner * size,
                 size);
      ((int64_t *)node->outputs[1]->data)[place] = best[i].index;
    }
  }
}

static void prepare_top(Step *step, const Node *node) {
  const TopKParams *params = node->params;
  Rank *state = start_rank(step, params->axis, params->smallest);
  state->k = (size_t)node->outputs[0]->shape.dims[params->axis];
  state->candidates = step_request_thread_scratch(step, state->k, sizeof(Candidate));
  step_add_stage(step, run_top, state->split.outer * state->split.inner,
                 5 * (double)state->split.length + 100 * (double)state->k);
}

const Op op_top_k = {
    .name = "TopK",
    .params_size = sizeof(TopKParams),
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(1),
    .lower = lower_top,
    .infer = infer_top,
    .prepare = prepare_top,
};
