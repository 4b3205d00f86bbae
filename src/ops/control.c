#include "ops/control.h"

#include "graph/links.h"

const Op op_label = {.name = "Label", .params_size = sizeof(LabelParams), .flags = OP_CONTROL};

// (condition?)
const Op op_jump = {.name = "Jump",
                    .params_size = sizeof(JumpParams),
                    .flags = OP_CONTROL,
                    .known_inputs = INPUT_BIT(0)};

// (output...)
const Op op_return = {.name = "Return", .flags = OP_CONTROL};

// (variable) -> value
const Op op_read = {.name = "Read", .flags = OP_CONTROL, .required_inputs = 1};

// (variable, value)
const Op op_write = {.name = "Write", .flags = OP_CONTROL, .required_inputs = 2};

// (variable, initial?): a declaration, which does nothing where it stands.
const Op op_persistent = {.name = "Persistent", .flags = OP_CONTROL, .required_inputs = 1};

Tensor *control_variable(Graph *graph) {
  return graph_tensor(graph);
}

Tensor *control_persistent_variable(Graph *graph, Tensor *initial) {
  if (initial && type_is_4_bit(initial->type)) fail_unsupported("a variable cannot have 4 bits");
  Tensor *variable = control_variable(graph);
  emit_node(graph, &op_persistent, NULL, TENSORS(variable, initial), 0);
  return variable;
}

Tensor *control_read(Graph *graph, Tensor *variable) {
  return emit(graph, &op_read, NULL, variable);
}

void control_write(Graph *graph, Tensor *variable, Tensor *value) {
  emit_node(graph, &op_write, NULL, TENSORS(variable, value), 0);
}

Node *control_label(Graph *graph) {
  return node_new(graph, &op_label, NULL, NULL, 0, 0);
}

void control_place(Graph *graph, Node *label) {
  graph_link(graph, label);
}

void control_jump(Graph *graph, Node *label) {
  emit_node(graph, &op_jump, &(JumpParams){label}, NULL, 0, 0);
}

void control_jump_unless(Graph *graph, Tensor *condition, Node *label) {
  require(condition, "a condition is missing");
  emit_node(graph, &op_jump, &(JumpParams){label}, TENSORS(condition), 0);
}

void control_return(Graph *graph, Tensor *const *outputs, int output_count) {
  for (int i = 0; i < output_count; i++) require(outputs[i], "output %d is never computed", i);
  emit_node(graph, &op_return, NULL, outputs, output_count, 0);
}
