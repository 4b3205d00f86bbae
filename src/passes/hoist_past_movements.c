// A function of single elements gives the same result before a copy as after it. It is better
// before if a layer there can take it over, or if it is a quantize and then meets a dequantize:
// a concatenation of quantized tensors then moves bytes, and rescales only the parts that differ.
#include "ops/elementwise.h"
#include "ops/layer.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "passes/passes.h"

enum { MOST_COPIES_PASSED = 4 };

static bool is_function_of_one_element(const Node *node) {
  if (node->op == &op_elementwise) return node->input_count == 1;
  if (node->op != &op_quantize) return false;
  for (int i = 1; i < node->input_count; i++)
    if (node->inputs[i] && tensor_count(node->inputs[i]) != 1) return false;
  return true;
}

static bool is_copy(const Node *node) {
  return node && (node->op == &op_reshape || node->op == &op_transpose || node->op == &op_walk ||
                  node->op == &op_concat);
}

static int data_input_count(const Node *copy) {
  return copy->op == &op_concat ? copy->input_count : 1;
}

// The copy that made `x`, if nothing else reads it and `function` is better off ahead of it.
static const Node *copy_to_pass(const Node *function, const Tensor *x, int most_copies) {
  const Node *copy = x->producer;
  if (!most_copies || !is_copy(copy) || x->uses > 1) return NULL;
  if (copy->op == &op_walk && tensor_count(x) != tensor_count(copy->inputs[0])) return NULL;
  bool quantizes = function->op == &op_quantize;
  if (copy->op == &op_concat && !quantizes) return NULL;
  for (int i = 0; i < data_input_count(copy); i++) {
    const Tensor *input = copy->inputs[i];
    if (sole_use_of(input, &op_layer) || (quantizes && produced_by(input, &op_dequantize)) ||
        copy_to_pass(function, input, most_copies - 1))
      return copy;
  }
  return NULL;
}

// The inputs that `copy` has once the function comes first.
static Tensor **apply_ahead(Graph *graph, const Node *function, const Node *copy, int most_copies) {
  Tensor **inputs =
      arena_copy(graph->arena, copy->inputs, (size_t)copy->input_count * sizeof *inputs);
  for (int i = 0; i < data_input_count(copy); i++) {
    const Node *earlier = copy_to_pass(function, inputs[i], most_copies - 1);
    Tensor *operands[] = {inputs[i], optional_input(function, 1), optional_input(function, 2)};
    const Node *like = earlier ? earlier : function;
    Tensor **sources = earlier ? apply_ahead(graph, function, earlier, most_copies - 1) : operands;
    inputs[i] = emit_node(graph, like->op, like->params, sources, like->input_count, 1)[0];
  }
  return inputs;
}

void hoist_past_movements(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (!is_function_of_one_element(node)) continue;
    const Node *copy = copy_to_pass(node, node->inputs[0], MOST_COPIES_PASSED);
    if (!copy) continue;
    graph_insert_before(graph, node);
    Tensor **inputs = apply_ahead(graph, node, copy, MOST_COPIES_PASSED);
    node->origin = copy->origin;
    node_replace(graph, node, copy->op, copy->params, inputs, copy->input_count);
  }
  if (!graph->cursor) return;
  graph->cursor = NULL;
  // An emitted reshape may have bypassed the one emitted just before it.
  graph_prune(graph);
}
