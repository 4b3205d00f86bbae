// Range is an arithmetic sequence.
#include <math.h>

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

enum { START, LIMIT, DELTA };

static int32_t integer_length(int64_t start, int64_t limit, int64_t delta) {
  require(delta != 0, "the step must not be 0");
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  uint64_t distance = (uint64_t)MAX(start, limit) - (uint64_t)MIN(start, limit);
  uint64_t stride = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
  return checked_dim((int64_t)((distance - 1) / stride + 1));
}

static int32_t real_length(double start, double limit, double delta) {
  require(delta != 0, "the step must not be 0");
  double length = ceil((limit - start) / delta);
  require(length <= INT32_MAX, "the range is too long, or not a number");
  return length > 0 ? (int32_t)length : 0;
}

static bool is_computed_as_is(Type type) {
  return type == LW_FLOAT32 || type == LW_FLOAT64 || type == LW_INT64;
}

static bool lower(Graph *graph, Node *node) {
  Type type = node->inputs[START]->type;
  for (int i = START; i <= DELTA; i++)
    require(node->inputs[i]->type == type && tensor_count(node->inputs[i]) == 1,
            "start, limit and delta must be single numbers of one type");
  if (is_computed_as_is(type)) return false;
  Tensor *wide[3];
  for (int i = START; i <= DELTA; i++)
    wide[i] = emit_cast(graph, node->inputs[i], type_is_float(type) ? LW_FLOAT32 : LW_INT64);
  node->outputs[0] = emit_cast(graph, emit_node(graph, &op_range, NULL, wide, 3, 1)[0], type);
  return true;
}

static void infer(Node *node) {
  Tensor **in = node->inputs;
  node->outputs[0]->type = in[START]->type;
  node->outputs[0]->shape =
      SHAPE(in[START]->type == LW_INT64
                ? integer_length(constant_int_at(in[START], 0), constant_int_at(in[LIMIT], 0),
                                 constant_int_at(in[DELTA], 0))
                : real_length(constant_real_at(in[START], 0), constant_real_at(in[LIMIT], 0),
                              constant_real_at(in[DELTA], 0)));
}

static void run(const Work *work, size_t begin, size_t end) {
  const void *start = work->node->inputs[START]->data, *delta = work->node->inputs[DELTA]->data;
  const Tensor *output = work->node->outputs[0];
  for (size_t i = begin; i < end; i++) {
    if (output->type == LW_INT64)
      ((uint64_t *)output->data)[i] = *(const uint64_t *)start + i * *(const uint64_t *)delta;
    else if (output->type == LW_FLOAT32)
      ((float *)output->data)[i] = *(const float *)start + (float)i * *(const float *)delta;
    else
      ((double *)output->data)[i] = *(const double *)start + (double)i * *(const double *)delta;
  }
}

static void prepare(Step *step, const Node *node) {
  step_add_stage(step, run, tensor_count(node->outputs[0]), 3);
}

const Op op_range = {
    .name = "Range",
    .required_inputs = 3,
    .known_inputs = INPUT_BIT(START) | INPUT_BIT(LIMIT) | INPUT_BIT(DELTA),
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
