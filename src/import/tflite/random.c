// Random numbers. They have LiteRT's distributions, but not its sequence.
#include "ops/random.h"

#include "import/tflite/operators.h"
#include "ops/compose.h"
#include "ops/reduction.h"

// An operator's place in the file keeps apart the streams of those that have no seed.
static float seed_of(const Operation *operation) {
  enum { SEED, SECOND_SEED };
  enum { EXACT_IN_FLOAT = 1 << 24 };
  const FlatTable *options = &operation->options;
  uint64_t seed = flat_long(options, SEED) * 31 + flat_long(options, SECOND_SEED);
  return (float)((seed ? seed : operation->table.position) % EXACT_IN_FLOAT);
}

void tflite_random_uniform(Operation *operation) {
  set_result(operation, 0,
             emit_random_uniform(operation->graph, operand(operation, 0), seed_of(operation)));
}

void tflite_random_normal(Operation *operation) {
  set_result(operation, 0,
             emit_random_normal(operation->graph, operand(operation, 0), seed_of(operation)));
}

// With Gumbel noise added to the logits, the largest is a sample.
void tflite_multinomial(Operation *operation) {
  Graph *graph = operation->graph;
  Tensor *logits = emit_unsqueeze(graph, operand(operation, 0), 1);
  Tensor *samples = emit_as_vector(graph, emit_cast(graph, operand(operation, 1), LW_INT64));
  Tensor *dims = emit_shape_of(graph, logits);
  Tensor *shape = emit_join(graph, emit_slice(graph, dims, 0, 0, 1), samples, 0);
  shape = emit_join(graph, shape, emit_slice(graph, dims, 0, 2, 3), 0);
  Tensor *noise = emit_unary(graph, FN_LOG, emit_random_uniform(graph, shape, seed_of(operation)));
  noise = emit_unary(graph, FN_LOG, emit_unary(graph, FN_NEGATE, noise));
  Tensor *noisy = emit_subtract(graph, logits, noise);
  set_index_result(operation, 0, emit(graph, &op_arg_extreme, &(ArgExtremeParams){2}, noisy));
}
