#include "kernels/normalize.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

typedef struct LocalResponse {
  ResponseWindow window;
  size_t length, padded_row;
} LocalResponse;

static bool lower(Graph *graph, Node *node) {
  return type_is_half(node->inputs[0]->type) && lower_in_type(graph, node, LW_FLOAT32, true);
}

static void infer(Node *node) {
  const LocalResponseParams *params = node->params;
  require_type(node->inputs[0], LW_FLOAT32);
  require(params->before >= 0 && params->after >= 0, "the window's size must be positive");
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = node->inputs[0]->shape;
}

static void run(const Work *work, size_t begin, size_t end) {
  const LocalResponse *state = work->state;
  for (size_t row = begin; row < end; row++)
    local_response(state->length, (float *)work->node->outputs[0]->data + row * state->length,
                   (const float *)work->node->inputs[0]->data + row * state->length, &state->window,
                   (float *)(work->thread_scratch + state->padded_row));
}

static void prepare(Step *step, const Node *node) {
  const LocalResponseParams *params = node->params;
  const Shape *shape = &node->inputs[0]->shape;
  int32_t length = shape_last(shape);
  size_t before = (size_t)MIN(params->before, length), after = (size_t)MIN(params->after, length);
  LocalResponse *state = step_state(step, LocalResponse);
  state->window = (ResponseWindow){before, after, params->bias, params->alpha, params->beta};
  state->length = (size_t)length;
  state->padded_row =
      step_request_thread_scratch(step, before + state->length + after, sizeof(float));
  step_add_stage(step, run, shape_rows(shape), length * (10 + (double)(before + after) / 2));
}

const Op op_local_response = {
    .name = "LocalResponse",
    .params_size = sizeof(LocalResponseParams),
    .flags = OP_IN_PLACE,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
