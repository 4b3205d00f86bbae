// Random numbers. They have LiteRT's distributions, but not its sequence.
#include "ops/random.h"

#include "import/tflite/operators.h"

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

void tflite_multinomial(Operation *operation) {
  Tensor *logits = operand(operation, 0), *count = operand(operation, 1);
  set_index_result(operation, 0,
                   emit_multinomial(operation->graph, logits, count, seed_of(operation)));
}
