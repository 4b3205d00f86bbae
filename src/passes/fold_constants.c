#include "graph/constant.h"
#include "graph/fold.h"
#include "graph/links.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "passes/passes.h"

// A node's results may be this much larger than its inputs: enough to widen 4 bits to 32.
enum { MOST_GROWTH = 8, FREE_GROWTH_BYTES = 1 << 16 };

// Bytes by which all folding together may outgrow what it consumes, beyond widening.
enum { TOTAL_GROWTH_BYTES = 64 << 20 };

// The time that all folding together may take. Moving a byte counts as a cycle.
enum { FREE_CYCLES = 1 << 27, CYCLES_PER_CONSTANT_BYTE = 128 };

// A smaller constant is widened or transposed at once.
enum { LEAST_DEFERRED_ELEMENTS = 1 << 15 };

typedef struct Folding {
  Graph concrete;
  const Node *node;
  Tensor **results;
} Folding;

static bool is_done_by_packing(const Node *node) {
  const Tensor *input = optional_input(node, 0);
  if (node->op == &op_dequantize) return type_size(input->type) <= 1;
  bool is_absorbed = node->op == &op_transpose ? input->shape.rank == 2
                                               : node->op == &op_cast && type_is_half(input->type);
  return is_absorbed && tensor_count(input) >= LEAST_DEFERRED_ELEMENTS;
}

static void evaluate(void *argument) {
  Folding *folding = argument;
  const Node *node = folding->node;
  Graph *graph = &folding->concrete;
  Tensor **inputs = arena_array(graph->arena, Tensor *, (size_t)node->input_count);
  for (int i = 0; i < node->input_count; i++) {
    if (!node->inputs[i]) continue;
    inputs[i] = graph_tensor(graph);
    *inputs[i] = *node->inputs[i];
    // What reshapes a weight need not read it.
    if (inputs[i]->data || (i == 0 && (node->op->flags & OP_ALIAS))) continue;
    constant_check_extent(inputs[i]);
    inputs[i]->data = arena_allocate(graph->arena, tensor_bytes(inputs[i]), 1);
    constant_read(node->inputs[i], 0, inputs[i]->data, tensor_bytes(inputs[i]));
  }
  folding->results =
      emit_node(graph, node->op, node->params, inputs, node->input_count, node->output_count);
}

// Keeps the output's identity, which its users hold.
static void become_constant(Graph *graph, Tensor *output, const Tensor *result) {
  const Tensor *constant = result->data
                               ? constant_new(graph, result->type, result->shape, result->data)
                               : constant_in_file(graph, result->type, result->shape,
                                                  result->storage->file, result->storage->offset);
  int32_t id = output->id, uses = output->uses;
  *output = *constant;
  output->id = id;
  output->uses = uses;
}

// A constant with several uses is shared out among them.
static uint64_t share_of_constants(const Node *node) {
  uint64_t bytes = 0;
  for (int i = 0; i < node->input_count; i++) {
    const Tensor *input = node->inputs[i];
    if (input && input->is_constant) bytes += tensor_bytes(input) / (size_t)MAX(input->uses, 1);
  }
  return bytes;
}

static void try_folding(const Loading *loading, Node *node, int64_t *growth_left) {
  Graph *graph = loading->graph;
  uint64_t input_bytes = total_bytes(node->inputs, node->input_count);
  if ((double)input_bytes > graph->fold_cycles) return;
  bool is_one_widening = node->op == &op_cast || node->op == &op_dequantize;
  uint64_t allowed = MOST_GROWTH * input_bytes + FREE_GROWTH_BYTES;
  if (!is_one_widening || *growth_left <= 0)
    allowed = MIN(allowed, share_of_constants(node) + (uint64_t)MAX(*growth_left, 0));
  Folding folding = {.node = node,
                     .concrete = {.arena = loading->temporary,
                                  .model_arena = graph->arena,
                                  .is_concrete = true,
                                  .fold_budget = (size_t)MIN(allowed, MAX_BYTES),
                                  .fold_cycles = graph->fold_cycles - (double)input_bytes}};
  // A node that fails may be in a branch that is never taken. If it is, tracing reports it.
  Failure failure;
  bool is_evaluated = attempt(&failure, evaluate, &folding);
  graph->fold_cycles = folding.concrete.fold_cycles;
  if (failure.status == LW_OUT_OF_MEMORY) fail(failure.status, "%s", failure.message);
  if (!is_evaluated) return;
  for (int i = 0; i < node->output_count; i++)
    if (!folding.results[i]->is_constant) return;

  for (int i = 0; i < node->output_count; i++)
    become_constant(graph, node->outputs[i], folding.results[i]);
  if (!is_one_widening || node->inputs[0]->uses > 1)
    *growth_left -= (int64_t)total_bytes(node->outputs, node->output_count);
  graph_unlink(graph, node);
  for (int i = 0; i < node->input_count; i++) {
    Tensor *input = node->inputs[i];
    if (!input || --input->uses > 0) continue;
    if (!is_one_widening) *growth_left += (int64_t)tensor_bytes(input);
    constant_release(graph, input);
  }
}

void fold_constants(const Loading *loading, bool before_packing) {
  int64_t growth_left = TOTAL_GROWTH_BYTES;
  loading->graph->fold_cycles = FREE_CYCLES;
  for (const Node *node = loading->graph->first; node; node = node->next)
    loading->graph->fold_cycles += CYCLES_PER_CONSTANT_BYTE * (double)share_of_constants(node);
  for (Node *node = loading->graph->first; node; node = node->next) {
    if (!node_has_constant_inputs(node) || (before_packing && is_done_by_packing(node))) continue;
    *loading->active = node;
    try_folding(loading, node, &growth_left);
    arena_clear(loading->temporary);
  }
  *loading->active = NULL;
}
