#include "ops/lookup.h"

static const Panels *table_of(const Node *node) {
  return &((const LookupParams *)node->params)->table->panels;
}

static void infer(Node *node) {
  require(type_is_integer(node->inputs[0]->type), "indices must be integers");
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = node->inputs[0]->shape;
  shape_append(&node->outputs[0]->shape, (int64_t)table_of(node)->depth);
}

static void run(const Work *work, size_t begin, size_t end) {
  const Panels *table = table_of(work->node);
  const Tensor *indices = work->node->inputs[0];
  int64_t rows = (int64_t)table->columns;
  for (size_t i = begin; i < end; i++) {
    int64_t index = integer_at(indices->type, indices->data, i);
    if (index < -rows || index >= rows)
      work_report(work, "index %lld is out of range", index);
    else
      panels_read_column(table, (size_t)(index < 0 ? index + rows : index),
                         (float *)work->node->outputs[0]->data + i * table->depth);
  }
}

static void prepare(Step *step, const Node *node) {
  step_add_stage(step, run, tensor_count(node->inputs[0]), 4.0 * (double)table_of(node)->depth);
}

const Op op_lookup = {
    .name = "Gather",
    .params_size = sizeof(LookupParams),
    .required_inputs = 1,
    .infer = infer,
    .prepare = prepare,
};
