#include "graph/edit.h"

#include "graph/links.h"
#include "graph/op.h"

static bool is_needed(const Node *node) {
  if (node->op->flags & OP_CONTROL) return true;
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]->uses > 0) return true;
  return false;
}

static void reset_uses(Tensor *const *tensors, int count) {
  for (int i = 0; i < count; i++)
    if (tensors[i]) tensors[i]->uses = tensors[i]->is_output;
}

void graph_prune(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    reset_uses(node->inputs, node->input_count);
    reset_uses(node->outputs, node->output_count);
  }
  for (Node *node = graph->last; node; node = node->previous) {
    if (!is_needed(node)) {
      graph_unlink(graph, node);
      continue;
    }
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i]) node->inputs[i]->uses++;
  }
}

// Chains can be as long as the graph, so dead nodes wait in a list, linked through `previous`.
static void drop_uses(Graph *graph, Tensor *const *tensors, int count) {
  Node *pending = NULL;
  for (;;) {
    for (int i = 0; i < count; i++) {
      Tensor *tensor = tensors[i];
      if (!tensor || --tensor->uses > 0 || !tensor->producer || is_needed(tensor->producer))
        continue;
      graph_unlink(graph, tensor->producer);
      tensor->producer->previous = pending;
      pending = tensor->producer;
    }
    if (!pending) return;
    tensors = pending->inputs;
    count = pending->input_count;
    pending = pending->previous;
  }
}

void node_replace(Graph *graph, Node *node, const Op *op, const void *params, Tensor *const *inputs,
                  int input_count) {
  Node old = *node;
  const Node *fresh = node_new(graph, op, params, inputs, input_count, 0);
  node->op = op;
  node->params = fresh->params;
  node->inputs = fresh->inputs;
  node->input_count = input_count;
  for (int i = 0; i < input_count; i++)
    if (inputs[i]) inputs[i]->uses++;
  drop_uses(graph, old.inputs, old.input_count);
}

void node_set_input(Graph *graph, Node *node, int index, Tensor *tensor) {
  if (index >= node->input_count) {
    Tensor **inputs = arena_array(graph->arena, Tensor *, (size_t)index + 1);
    for (int i = 0; i < node->input_count; i++) inputs[i] = node->inputs[i];
    node->inputs = inputs;
    node->input_count = index + 1;
  }
  Tensor *old = node->inputs[index];
  node->inputs[index] = tensor;
  if (tensor) tensor->uses++;
  drop_uses(graph, &old, 1);
}

void graph_insert_before(Graph *graph, Node *node) {
  graph->cursor = node;
  graph->origin = node->origin;
}

void graph_verify(const Graph *graph) {
  size_t count = (size_t)graph->tensor_count;
  // One more than the uses seen so far, for tensors that have been made.
  int32_t *seen = arena_array(graph->arena, int32_t, count);
  for (const Node *node = graph->first; node; node = node->next) {
    for (int i = 0; i < node->input_count; i++) {
      const Tensor *input = node->inputs[i];
      if (!input || !input->producer) continue;
      require(seen[input->id]++ > 0, "%s reads a tensor before it is made", node->op->name);
    }
    for (int i = 0; i < node->output_count; i++) seen[node->outputs[i]->id] = 1;
  }
  for (const Node *node = graph->first; node; node = node->next)
    for (int i = 0; i < node->output_count; i++) {
      const Tensor *output = node->outputs[i];
      require(output->uses == seen[output->id] - 1 + output->is_output,
              "the uses of an output of %s are miscounted", node->op->name);
    }
  arena_release(graph->arena, seen, count * sizeof *seen);
}
