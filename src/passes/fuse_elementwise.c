// Works backwards: each elementwise node takes in the producers whose results nothing else needs.
// Those with a smaller output stay apart, since fusing them would repeat their work.
#include "ops/chain.h"
#include "ops/quantize.h"
#include "ops/reduction.h"
#include "passes/passes.h"

enum { MAX_READS = MAX_CHAIN_NODES * MAX_LINK_INPUTS };

typedef struct Group {
  const Node *nodes[MAX_CHAIN_NODES]; // Each comes after all its users.
  int32_t node_count;
  // What the nodes read from outside, and how many times.
  Tensor *inputs[MAX_READS];
  int32_t reads[MAX_READS];
  int32_t input_count;
  // What a normalization among the nodes measures before the chain runs, so it must be in memory.
  Tensor *measured;
} Group;

static void add_node(Group *group, const Node *node) {
  group->nodes[group->node_count++] = node;
  if (node->op == &op_normalize) group->measured = node->inputs[0];
  for (int i = 0; i < MIN(node->input_count, MAX_LINK_INPUTS); i++) {
    if (!node->inputs[i]) continue;
    int place = 0;
    while (place < group->input_count && group->inputs[place] != node->inputs[i]) place++;
    if (place == group->input_count) group->reads[group->input_count++] = 0;
    group->inputs[place] = node->inputs[i];
    group->reads[place]++;
  }
}

// A quantize or dequantize node reads its scale and zero point in a shape of its own, from memory.
static bool is_quantization_parameter(const Group *group, const Tensor *tensor) {
  for (int i = 0; i < group->node_count; i++) {
    const Node *node = group->nodes[i];
    if ((node->op == &op_quantize || node->op == &op_dequantize) &&
        (node->inputs[1] == tensor || optional_input(node, 2) == tensor))
      return true;
  }
  return false;
}

static bool can_compute(const Group *group, const Tensor *tensor) {
  const Node *producer = tensor->producer;
  return producer && is_chain_node(producer) && group->node_count < MAX_CHAIN_NODES &&
         shape_equal(&tensor->shape, &group->nodes[0]->outputs[0]->shape) &&
         tensor != group->measured && !(group->measured && producer->op == &op_normalize) &&
         !is_quantization_parameter(group, tensor);
}

// Reading bytes again and dequantizing them costs less than reading the floats.
static bool is_worth_repeating(const Node *node) {
  UniformQuantization unused;
  return node->op == &op_dequantize && is_uniformly_quantized(node, &unused);
}

static bool take_in_one(Group *group, bool takes_shared) {
  for (int i = 0; i < group->input_count; i++) {
    const Tensor *tensor = group->inputs[i];
    if (!can_compute(group, tensor) ||
        !(takes_shared ? is_worth_repeating(tensor->producer) : group->reads[i] == tensor->uses))
      continue;
    group->input_count--;
    group->inputs[i] = group->inputs[group->input_count];
    group->reads[i] = group->reads[group->input_count];
    add_node(group, tensor->producer);
    return true;
  }
  return false;
}

static void fuse_into(Graph *graph, Node *node) {
  Group group;
  group.node_count = group.input_count = 0;
  group.measured = NULL;
  add_node(&group, node);
  while (take_in_one(&group, false)) continue;
  // Last, when every node that reads them is in the group.
  while (take_in_one(&group, true)) continue;
  if (group.node_count == 1) return;

  group.nodes[0] = arena_copy(graph->arena, node, sizeof *node);
  FusedElementwiseParams params = {.count = group.node_count};
  for (int i = 0; i < group.node_count; i++)
    params.nodes[i] = group.nodes[group.node_count - 1 - i];
  for (int i = 0; i < group.input_count; i++) {
    if (group.inputs[i] != group.measured) continue;
    group.inputs[i] = group.inputs[0];
    group.inputs[0] = group.measured;
  }
  node_replace(graph, node, group.measured ? &op_fused_normalize : &op_fused_elementwise, &params,
               group.inputs, group.input_count);
}

void fuse_elementwise(Graph *graph) {
  for (Node *node = graph->last; node; node = node->previous)
    if (is_chain_node(node)) fuse_into(graph, node);
}
