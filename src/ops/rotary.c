#include "ops/rotary.h"

#include <string.h>

#include "kernels/rotary.h"
#include "ops/compose.h"

enum { X, COSINES, SINES, POSITIONS };

typedef struct Rotation {
  size_t batch, tokens, heads, size, pairs;
  size_t token_stride, head_stride; // In x.
  size_t batch_step;                // Through the positions, or else the tables' rows.
  bool counts_from_first;           // There is one position, the first token's.
} Rotation;

static Rotation rotation_of(const Node *node) {
  const RotaryParams *params = node->params;
  const Tensor *x = node->inputs[X], *table = node->inputs[COSINES];
  const Tensor *positions = optional_input(node, POSITIONS);
  for (int i = X; i <= SINES; i++) require_type(node->inputs[i], LW_FLOAT32);
  dims_of_rank(table, positions ? 2 : 3, "the tables");
  require(shape_equal(&table->shape, &node->inputs[SINES]->shape), "the tables differ in shape");
  size_t table_pairs = (size_t)shape_last(&table->shape), width = (size_t)shape_last(&x->shape);
  require(table_pairs && params->heads >= 0 && params->rotated >= 0, "there is nothing to rotate");

  bool has_head_axis = x->shape.rank == 4;
  const int32_t *dims = dims_of_rank(x, has_head_axis ? 4 : 3, "the input");
  Rotation rotation = {.batch = (size_t)dims[0], .tokens = (size_t)dims[has_head_axis ? 2 : 1]};
  rotation.pairs = params->rotated ? (size_t)params->rotated / 2 : table_pairs;
  rotation.size = has_head_axis   ? width
                  : params->heads ? width / (size_t)params->heads
                                  : 2 * table_pairs;
  require(rotation.size && width % rotation.size == 0 && rotation.pairs <= table_pairs &&
              2 * rotation.pairs <= rotation.size,
          "the tables do not fit the heads");
  rotation.heads = has_head_axis ? (size_t)dims[1] : width / rotation.size;
  rotation.token_stride = width;
  rotation.head_stride = has_head_axis ? rotation.tokens * width : rotation.size;

  size_t count = positions ? tensor_count(positions) : shape_rows(&table->shape);
  rotation.counts_from_first = positions && positions->shape.rank < 2 && count == 1;
  rotation.batch_step = count == rotation.tokens ? 0 : rotation.tokens;
  require(rotation.counts_from_first || count == rotation.tokens ||
              count == rotation.batch * rotation.tokens,
          "each token needs a position");
  require(!positions || type_is_integer(positions->type), "positions must be integers");
  return rotation;
}

static void infer_rotary(Node *node) {
  rotation_of(node);
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = node->inputs[X]->shape;
}

static uint64_t table_row(const Node *node, const Rotation *rotation, size_t image, size_t token) {
  const Tensor *positions = optional_input(node, POSITIONS);
  size_t index = image * rotation->batch_step + token;
  if (!positions) return index;
  if (!rotation->counts_from_first)
    return (uint64_t)integer_at(positions->type, positions->data, index);
  return (uint64_t)integer_at(positions->type, positions->data, 0) + token;
}

// An item is a token, with all its heads.
static void run_rotary(const Work *work, size_t begin, size_t end) {
  const Rotation *rotation = work->state;
  const Node *node = work->node;
  const Shape *table = &node->inputs[COSINES]->shape;
  const float *input = node->inputs[X]->data;
  float *output = node->outputs[0]->data;
  size_t turned = 2 * rotation->pairs, rest = rotation->size - turned, rows = shape_rows(table);
  for (size_t item = begin; item < end; item++) {
    size_t image = item / rotation->tokens, token = item % rotation->tokens;
    uint64_t row = table_row(node, rotation, image, token);
    if (row >= rows) {
      work_report(work, "position %lld is outside the rotation tables", (int64_t)row);
      return;
    }
    size_t angles = (size_t)row * (size_t)shape_last(table);
    size_t at = image * rotation->tokens * rotation->heads * rotation->size +
                token * rotation->token_stride;
    for (size_t head = 0; head < rotation->heads; head++, at += rotation->head_stride) {
      rotate_pairs(rotation->pairs, ((const RotaryParams *)node->params)->interleaved, output + at,
                   input + at, (const float *)node->inputs[COSINES]->data + angles,
                   (const float *)node->inputs[SINES]->data + angles);
      if (rest) memcpy(output + at + turned, input + at + turned, rest * sizeof(float));
    }
  }
}

static void prepare_rotary(Step *step, const Node *node) {
  Rotation *rotation = step_state(step, Rotation);
  *rotation = rotation_of(node);
  step_add_stage(step, run_rotary, rotation->batch * rotation->tokens,
                 (double)(rotation->heads * rotation->size));
}

const Op op_rotary = {"Rotary", sizeof(RotaryParams), .required_inputs = 3, .infer = infer_rotary,
                      .prepare = prepare_rotary};
