// Normalization. Layer and RMS norms are one kernel over rows. Every other kind measures moments in
// segments, joins them, and applies them as an elementwise chain.
#include "kernels/normalize.h"

#include "graph/constant.h"
#include "ops/axis_split.h"
#include "ops/chain.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

enum { DATA, SCALE, BIAS };

static void resolve_axes(Node *node) {
  NormalizeParams *params = node->params;
  int rank = node->inputs[DATA]->shape.rank;
  params->first_axis = resolve_axis(params->first_axis, rank);
  params->last_axis = resolve_axis(params->last_axis, rank);
  require(params->first_axis <= params->last_axis, "there are no axes to normalize");
}

// float64 is rare enough to be spelled out.
static Tensor *spell_out(Graph *graph, const NormalizeParams *params, Tensor *x) {
  ReduceParams mean = {REDUCE_MEAN, .keep_dims = true,
                       .mask = (2u << params->last_axis) - (1u << params->first_axis)};
  if (!params->keeps_mean)
    x = emit_binary(graph, FN_SUBTRACT, x, emit(graph, &op_reduce, &mean, x));
  Tensor *variance = emit(graph, &op_reduce, &mean, emit_unary(graph, FN_SQUARE, x));
  Tensor *epsilon = emit_cast(graph, constant_float(graph, params->epsilon), x->type);
  Tensor *deviation = emit_unary(graph, FN_SQRT, emit_binary(graph, FN_ADD, variance, epsilon));
  return emit_binary(graph, FN_DIVIDE, x, deviation);
}

// Other types are computed as float32 or float64, and the result has the type of x.
static bool lower(Graph *graph, Node *node) {
  Type type = node->inputs[DATA]->type, working = type == LW_FLOAT64 ? type : LW_FLOAT32;
  Tensor *inputs[3];
  bool is_float32 = true;
  for (int i = 0; i < 3; i++) {
    inputs[i] = optional_input(node, i);
    if (!inputs[i]) continue;
    if (!type_is_float(inputs[i]->type)) require_type(inputs[i], LW_FLOAT32);
    is_float32 &= inputs[i]->type == LW_FLOAT32;
    if (inputs[i]->type != working) inputs[i] = emit_cast(graph, inputs[i], working);
  }
  if (is_float32) return false;

  Tensor *result;
  if (working == LW_FLOAT32) {
    result = emit_node(graph, &op_normalize, node->params, inputs, 3, 1)[0];
  } else {
    resolve_axes(node);
    result = spell_out(graph, node->params, inputs[DATA]);
    if (inputs[SCALE]) result = emit_binary(graph, FN_MULTIPLY, result, inputs[SCALE]);
    if (inputs[BIAS]) result = emit_binary(graph, FN_ADD, result, inputs[BIAS]);
  }
  node->outputs[0] = emit_cast(graph, result, type);
  return true;
}

static void infer(Node *node) {
  const Shape *shape = &node->inputs[DATA]->shape;
  resolve_axes(node);
  for (int i = SCALE; i <= BIAS; i++) {
    const Tensor *input = optional_input(node, i);
    Shape joint = input ? shape_broadcast(shape, &input->shape) : *shape;
    require(shape_equal(&joint, shape), "the scale and bias must broadcast to the input's shape");
  }
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = *shape;
}

static AxisSplit split_of(const Node *node) {
  const NormalizeParams *params = node->params;
  return split_at_axes(&node->inputs[DATA]->shape, params->first_axis, params->last_axis);
}

// ---- By rows ----

static const float *optional_data(const Node *node, int input) {
  return optional_input(node, input) ? node->inputs[input]->data : NULL;
}

static void run_rows(const Work *work, size_t begin, size_t end) {
  const Node *node = work->node;
  const NormalizeParams *params = node->params;
  size_t length = ((const AxisSplit *)work->state)->length;
  normalize_rows(end - begin, length, (float *)node->outputs[0]->data + begin * length,
                 optional_data(node, DATA) + begin * length, optional_data(node, SCALE),
                 optional_data(node, BIAS), params->epsilon, params->keeps_mean);
}

// Whether a scale or bias is absent, or has exactly one element for each of a row's.
static bool is_one_row(const Node *node, int input, size_t length) {
  const Tensor *tensor = optional_input(node, input);
  if (!tensor) return true;
  int added_axes = node->inputs[DATA]->shape.rank - tensor->shape.rank;
  int first_axis = ((const NormalizeParams *)node->params)->first_axis - added_axes;
  return tensor_count(tensor) == length && shape_product(&tensor->shape, 0, first_axis) == 1;
}

bool normalizes_by_rows(const Node *node) {
  AxisSplit split = split_of(node);
  return split.inner == 1 && is_one_row(node, SCALE, split.length) &&
         is_one_row(node, BIAS, split.length);
}

// ---- By moments ----

// The offsets are of arrays in the scratch.
typedef struct Moments {
  const Node *node; // The step's own may be a fusion that this is part of.
  AxisSplit split;
  Shape shape;  // Of the joined moments.
  size_t group; // Columns that share them.
  size_t segment_means, segment_squares, means, factors;
} Moments;

static float *floats_at(const Work *work, size_t offset) {
  return (float *)(work->scratch + offset);
}

static void measure_segments(const Work *work, size_t begin, size_t end) {
  const Moments *state = work->state;
  const NormalizeParams *params = state->node->params;
  for (size_t item = begin; item < end; item++) {
    Piece piece = split_piece(&state->split, item);
    column_moments(piece.rows, piece.columns, state->split.inner,
                   floats_at(work, state->segment_means) + piece.result,
                   floats_at(work, state->segment_squares) + piece.result,
                   optional_data(state->node, DATA) + piece.first, params->keeps_mean);
  }
}

static void join_segments(const Work *work, size_t begin, size_t end) {
  const Moments *state = work->state;
  const NormalizeParams *params = state->node->params;
  const AxisSplit *split = &state->split;
  for (size_t i = begin * state->group; i < end * state->group; i += state->group) {
    size_t first = i / split->inner * split->segments * split->inner + i % split->inner;
    join_moments(state->group, split->length, split->segment_length, split->inner,
                 floats_at(work, state->segment_means) + first,
                 floats_at(work, state->segment_squares) + first, params->epsilon,
                 floats_at(work, state->means) + i, floats_at(work, state->factors) + i);
  }
}

static Link *append_moment(Chain *chain, const Moments *state, size_t offset) {
  return chain_operand(chain, LW_FLOAT32, (Operand){NULL, &state->shape, offset});
}

static const Moments *add_moment_stages(Step *step, const Node *node) {
  const NormalizeParams *params = node->params;
  Moments *state = step_state(step, Moments);
  AxisSplit split = split_of(node);
  split_into_segments(&split, SIZE_MAX);
  state->node = node;
  state->split = split;
  state->group = (size_t)MAX(params->shared_columns, 1);
  state->shape = node->inputs[DATA]->shape;
  for (int axis = params->first_axis; axis <= params->last_axis; axis++)
    state->shape.dims[axis] = 1;
  size_t count = split.outer * split.inner;
  state->segment_means = step_request_scratch(step, count * split.segments, sizeof(float));
  state->segment_squares = step_request_scratch(step, count * split.segments, sizeof(float));
  state->means = step_request_scratch(step, count, sizeof(float));
  state->factors = step_request_scratch(step, count, sizeof(float));
  split_add_stage(step, &split, measure_segments, 0.6);
  step_add_stage(step, join_segments, count / state->group,
                 40 + 15 * (double)(split.segments * state->group));
  return state;
}

Link *append_normalize(Chain *chain, const Node *node) {
  const NormalizeParams *params = node->params;
  const Moments *state = add_moment_stages(chain->step, node);
  Link *x = chain_tensor(chain, node->inputs[DATA]);
  if (!params->keeps_mean)
    x = chain_binary(chain, FN_SUBTRACT, x, append_moment(chain, state, state->means));
  x = chain_binary(chain, FN_MULTIPLY, x, append_moment(chain, state, state->factors));
  if (optional_input(node, SCALE))
    x = chain_binary(chain, FN_MULTIPLY, x, chain_tensor(chain, node->inputs[SCALE]));
  if (optional_input(node, BIAS))
    x = chain_binary(chain, FN_ADD, x, chain_tensor(chain, node->inputs[BIAS]));
  return x;
}

static void prepare(Step *step, const Node *node) {
  if (!normalizes_by_rows(node)) {
    prepare_chain(step, node);
    return;
  }
  AxisSplit *split = step_state(step, AxisSplit);
  *split = split_of(node);
  split_add_stage(step, split, run_rows, 1);
}

const Op op_normalize = {
    .name = "Normalize",
    .params_size = sizeof(NormalizeParams),
    .flags = OP_IN_PLACE,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
