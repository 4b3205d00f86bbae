// Runs one node, or the several of a fused one, as a chain.
#include "ops/chain.h"
#include "ops/elementwise.h"
#include "ops/quantize.h"
#include "ops/reduction.h"

typedef Link *Appender(Chain *chain, const Node *node);

static Appender *appender_of(const Op *op) {
  if (op == &op_elementwise) return append_elementwise;
  if (op == &op_normalize) return append_normalize;
  if (op == &op_cast) return append_cast;
  if (op == &op_quantize) return append_quantize;
  return op == &op_dequantize ? append_dequantize : NULL;
}

bool is_chain_node(const Node *node) {
  return node->op == &op_normalize ? !normalizes_by_rows(node) : appender_of(node->op) != NULL;
}

static void prepare_nodes(Step *step, const Node *const *nodes, int count) {
  Chain chain;
  chain_start(&chain, step);
  for (int i = 0; i < count; i++)
    appender_of(nodes[i]->op)(&chain, nodes[i])->tensor = nodes[i]->outputs[0];
  chain_add_stage(&chain, step->node->outputs[0]);
}

void prepare_chain(Step *step, const Node *node) {
  prepare_nodes(step, &node, 1);
}

static void infer(Node *node) {
  const FusedElementwiseParams *params = node->params;
  const Tensor *result = params->nodes[params->count - 1]->outputs[0];
  node->outputs[0]->type = result->type;
  node->outputs[0]->shape = result->shape;
}

static void prepare(Step *step, const Node *node) {
  const FusedElementwiseParams *params = node->params;
  prepare_nodes(step, params->nodes, params->count);
}

const Op op_fused_elementwise = {
    .name = "FusedElementwise",
    .params_size = sizeof(FusedElementwiseParams),
    .flags = CHAIN_FLAGS,
    .infer = infer,
    .prepare = prepare,
};

const Op op_fused_normalize = {
    .name = "FusedNormalize",
    .params_size = sizeof(FusedElementwiseParams),
    .flags = CHAIN_FLAGS,
    .dense_inputs = INPUT_BIT(0),
    .infer = infer,
    .prepare = prepare,
};
