// NonZero counts first, which ends a segment. The count then gives the positions their shape.
#include "graph/constant.h"
#include "kernels/gather.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

enum { MASK, COUNT };

static void infer_count(Node *node) {
  node->outputs[0]->type = LW_INT64;
}

static void run_count(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Tensor *mask = work->node->inputs[MASK];
  *(int64_t *)work->node->outputs[0]->data =
      (int64_t)list_true(tensor_count(mask), mask->data, NULL);
}

static void prepare_count(Step *step, const Node *node) {
  step_add_stage(step, run_count, 1, (double)tensor_count(node->inputs[MASK]) / 8);
}

static const Op op_count_true = {
    .name = "NonZeroCount",
    .required_inputs = 1,
    .infer = infer_count,
    .prepare = prepare_count,
};

static void infer_positions(Node *node) {
  node->outputs[0]->type = LW_INT64;
  node->outputs[0]->shape =
      SHAPE(node->inputs[MASK]->shape.rank, checked_dim(constant_int_at(node->inputs[COUNT], 0)));
}

// Lists flat positions in the first row, then peels the other axes off them.
static void run_positions(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Tensor *mask = work->node->inputs[MASK];
  int64_t *rows = work->node->outputs[0]->data;
  size_t count = list_true(tensor_count(mask), mask->data, rows);
  for (int axis = mask->shape.rank - 1; axis > 0; axis--) {
    int64_t *row = rows + (size_t)axis * count;
    int32_t length = mask->shape.dims[axis];
    for (size_t i = 0; i < count; i++) {
      row[i] = (int32_t)rows[i] % length;
      rows[i] = (int32_t)rows[i] / length;
    }
  }
}

static void prepare_positions(Step *step, const Node *node) {
  step_add_stage(step, run_positions, 1, (double)tensor_count(node->inputs[MASK]));
}

static const Op op_true_positions = {
    .name = "NonZero",
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(COUNT),
    .infer = infer_positions,
    .prepare = prepare_positions,
};

Tensor *emit_non_zero(Graph *graph, Tensor *x) {
  Tensor *mask = emit_cast(graph, x, LW_BOOL);
  return emit(graph, &op_true_positions, NULL, mask, emit(graph, &op_count_true, NULL, mask));
}
