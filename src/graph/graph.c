#include "graph/graph.h"

#include "graph/fold.h"
#include "graph/links.h"
#include "graph/op.h"

Tensor *graph_tensor(Graph *graph) {
  Tensor *tensor = arena_new(graph->arena, Tensor);
  tensor->id = graph->tensor_count++;
  return tensor;
}

size_t stored_bytes(Type type, const Shape *shape) {
  size_t count = shape_count(shape);
  return type_is_4_bit(type) ? divide_up(count, 2) : checked_multiply(count, type_size(type));
}

size_t tensor_bytes(const Tensor *tensor) {
  return stored_bytes(tensor->type, &tensor->shape);
}

uint64_t total_bytes(Tensor *const *tensors, int count) {
  uint64_t bytes = 0;
  for (int i = 0; i < count; i++) bytes += tensors[i] ? tensor_bytes(tensors[i]) : 0;
  return bytes;
}

void require_type(const Tensor *tensor, Type type) {
  if (tensor->type != type)
    fail_unsupported("%s is not supported here, only %s", type_name(tensor->type), type_name(type));
}

Node *node_new(Graph *graph, const Op *op, const void *params, Tensor *const *inputs,
               int input_count, int output_count) {
  size_t link_count = (size_t)input_count + (size_t)output_count;
  Node *node = arena_allocate(graph->arena, 1,
                              sizeof(Node) + checked_multiply(link_count, sizeof(Tensor *)));
  node->op = op;
  node->origin = graph->origin;
  node->inputs = (Tensor **)(node + 1);
  node->input_count = input_count;
  node->outputs = node->inputs + input_count;
  node->output_count = output_count;
  node->params = params ? arena_copy(graph->arena, params, op->params_size)
                        : arena_allocate(graph->arena, 1, op->params_size);
  for (int i = 0; i < input_count; i++) node->inputs[i] = inputs[i];
  for (int i = 0; i < output_count; i++) {
    node->outputs[i] = graph_tensor(graph);
    node->outputs[i]->producer = node;
  }
  for (int i = 0; i < op->required_inputs; i++)
    require(optional_input(node, i), "input %d is missing", i);
  return node;
}

void graph_link(Graph *graph, Node *node) {
  node->next = graph->cursor;
  node->previous = graph->cursor ? graph->cursor->previous : graph->last;
  *(node->previous ? &node->previous->next : &graph->first) = node;
  *(node->next ? &node->next->previous : &graph->last) = node;
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i]) node->inputs[i]->uses++;
}

void graph_unlink(Graph *graph, Node *node) {
  *(node->previous ? &node->previous->next : &graph->first) = node->next;
  *(node->next ? &node->next->previous : &graph->last) = node->previous;
}

static void check_inputs(const Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    const Tensor *input = node->inputs[i];
    if (!input) continue;
    if (type_is_4_bit(input->type) && !(node->op->flags & OP_TAKES_4_BIT))
      fail_unsupported("%s is supported only for quantized weights", type_name(input->type));
    if (op_needs_value(node->op, i) && !input->is_constant)
      fail_unsupported("input %d of %s must be a constant", i, node->op->name);
  }
}

static void infer(Node *node) {
  node->op->infer(node);
  for (int i = 0; i < node->output_count; i++) {
    Tensor *output = node->outputs[i];
    for (int axis = 0; axis < output->shape.rank; axis++) checked_dim(output->shape.dims[axis]);
    tensor_bytes(output);
    output->row_stride = (size_t)shape_last(&output->shape);
  }
}

// Returns true if the node has been replaced.
static bool specialize(Graph *graph, Node *node) {
  check_inputs(node);
  if (node->op->lower && node->op->lower(graph, node)) return true;
  infer(node);
  return fold_node(graph, node) || (graph->rewrite && graph->rewrite(graph, node));
}

Tensor **emit_node(Graph *graph, const Op *op, const void *params, Tensor *const *inputs,
                   int input_count, int output_count) {
  Node *node = node_new(graph, op, params, inputs, input_count, output_count);
  if (!graph->is_concrete || !specialize(graph, node)) graph_link(graph, node);
  return node->outputs;
}

void failure_describe_node(Failure *failure, const Node *node) {
  enum { MOST_INPUTS_SHOWN = 8 };
  if (node->origin)
    failure_append(failure, " (in %s node \"%.200s\"", node->origin->op, node->origin->name);
  else
    failure_append(failure, " (in %s", node->op->name);
  const char *separator = " with inputs";
  for (int i = 0; i < MIN(node->input_count, MOST_INPUTS_SHOWN); i++) {
    const Tensor *input = node->inputs[i];
    // Only constants have a shape, and so a row stride, before tracing.
    if (!input || (!input->row_stride && !input->shape.rank)) continue;
    failure_append(failure, "%s %s%s", separator, type_name(input->type),
                   shape_text(&input->shape).text);
    separator = ",";
  }
  failure_append(failure, ")");
}
