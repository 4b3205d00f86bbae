#include "ops/random.h"

#include <string.h>

#include "ops/compose.h"
#include "ops/reduction.h"

typedef struct RandomParams {
  uint64_t *stream; // In the source graph's arena, so that every plan draws from the same one.
} RandomParams;

static void infer_uniform(Node *node) {
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = constant_shape(node->inputs[0]);
}

// SplitMix64.
static void run_uniform(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  uint64_t *stream = ((const RandomParams *)work->node->params)->stream;
  float *output = work->node->outputs[0]->data;
  for (size_t i = 0, count = tensor_count(work->node->outputs[0]); i < count; i++) {
    uint64_t bits = *stream += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    output[i] = (float)(int32_t)(bits >> 40) * 0x1p-24f;
  }
}

static void prepare_uniform(Step *step, const Node *node) {
  step_add_stage(step, run_uniform, 1, 4.0 * (double)tensor_count(node->outputs[0]));
}

static const Op op_uniform = {"Random",
                              sizeof(RandomParams),
                              OP_NEVER_FOLD,
                              .required_inputs = 1,
                              .known_inputs = INPUT_BIT(0),
                              .infer = infer_uniform,
                              .prepare = prepare_uniform};

static RandomParams new_stream(Graph *graph, float seed) {
  return (RandomParams){memcpy(arena_new(graph->arena, uint64_t), &seed, sizeof seed)};
}

Tensor *emit_random_uniform(Graph *graph, Tensor *shape, float seed) {
  RandomParams params = new_stream(graph, seed);
  return emit(graph, &op_uniform, &params, shape);
}

// The Box-Muller transform.
Tensor *emit_random_normal(Graph *graph, Tensor *shape, float seed) {
  RandomParams params = new_stream(graph, seed);
  Tensor *first = emit(graph, &op_uniform, &params, shape);
  Tensor *second = emit(graph, &op_uniform, &params, shape);
  Tensor *logarithm =
      emit_unary(graph, FN_LOG, emit_subtract(graph, constant_float(graph, 1), first));
  Tensor *radius = emit_unary(graph, FN_SQRT, emit_with_number(graph, FN_MULTIPLY, logarithm, -2));
  Tensor *angle = emit_with_number(graph, FN_MULTIPLY, second, FULL_TURN);
  return emit_multiply(graph, radius, emit_unary(graph, FN_COS, angle));
}

// A draw's class is how many of the running totals, the last aside, it has reached.
Tensor *emit_multinomial(Graph *graph, Tensor *logits, Tensor *count, float seed) {
  Tensor *chances =
      emit(graph, &op_softmax, &(SoftmaxParams){.axis = 1}, emit_cast(graph, logits, LW_FLOAT32));
  Tensor *totals =
      emit(graph, &op_cumulative, &(CumulativeParams){REDUCE_SUM}, chances, constant_int(graph, 1));
  Tensor *shape = emit(
      graph, &op_concat, &(AxisParams){0}, emit_slice(graph, emit_shape_of(graph, logits), 0, 0, 1),
      emit_as_vector(graph, emit_cast(graph, count, LW_INT64)), CONSTANT_INTS(graph, 1));
  Tensor *reached = emit_binary(graph, FN_GREATER_EQUAL, emit_random_uniform(graph, shape, seed),
                                emit_unsqueeze(graph, emit_slice(graph, totals, 1, 0, -1), 1));
  return emit_squeeze(graph, emit_reduce(graph, REDUCE_SUM, emit_cast(graph, reached, LW_INT32), 2),
                      2);
}
