#include "graph/fold.h"

#include "graph/op.h"
#include "graph/step.h"

// Shape arithmetic folds whatever the budget.
enum { ALWAYS_FOLDED_BYTES = 256, ALWAYS_FOLDED_CYCLES = 20000 };

bool node_has_constant_inputs(const Node *node) {
  if (node->op->flags & (OP_NEVER_FOLD | OP_CONTROL)) return false;
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i] && !node->inputs[i]->is_constant) return false;
  return true;
}

static void evaluate(Graph *graph, const Step *step) {
  const Node *node = step->node;
  for (int i = 0; i < node->output_count; i++)
    node->outputs[i]->data = arena_allocate(graph->arena, tensor_bytes(node->outputs[i]), 1);
  size_t scratch_bytes = checked_add(step->scratch_bytes, step->thread_scratch_bytes);
  char *scratch = arena_allocate(graph->arena, scratch_bytes, 1);
  Fault fault = {0};
  Work work = {.node = node,
               .scratch = scratch,
               .thread_scratch = scratch + step->scratch_bytes,
               .fault = &fault,
               .run_arena = graph->arena};
  for (int i = 0; i < step->stage_count; i++) {
    work.state = stage_state(step, &step->stages[i]);
    step->stages[i].run(&work, 0, step->stages[i].items);
    fault_raise(&fault);
  }
  arena_release(graph->arena, scratch, scratch_bytes);
}

static bool spend_bytes(Graph *graph, uint64_t bytes) {
  if (bytes <= ALWAYS_FOLDED_BYTES) return true;
  if (bytes > graph->fold_budget) return false;
  graph->fold_budget -= (size_t)bytes;
  return true;
}

static bool spend_cycles(Graph *graph, double cycles) {
  if (cycles <= ALWAYS_FOLDED_CYCLES) return true;
  if (cycles > graph->fold_cycles) return false;
  graph->fold_cycles -= cycles;
  return true;
}

bool fold_node(Graph *graph, Node *node) {
  if (!node_has_constant_inputs(node)) return false;
  if (node->op->flags & OP_ALIAS) {
    node->outputs[0]->data = node->inputs[0]->data;
    node->outputs[0]->storage = node->inputs[0]->storage;
  } else {
    Step step = {.node = node, .arena = graph->arena, .model_arena = graph->model_arena};
    if (!spend_bytes(graph, total_bytes(node->outputs, node->output_count)) ||
        !spend_cycles(graph, step_prepare(&step)))
      return false;
    evaluate(graph, &step);
  }
  for (int i = 0; i < node->output_count; i++) {
    node->outputs[i]->is_constant = true;
    node->outputs[i]->producer = NULL;
  }
  return true;
}
