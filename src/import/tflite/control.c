// Branches, loops, calls and variables.
#include "ops/control.h"

#include <string.h>

#include "import/tflite/operators.h"
#include "ops/compose.h"

// Inlines the subgraph, and gives its outputs to `targets`.
static void call(const Operation *operation, Subgraph *subgraph, Value *const *arguments,
                 int argument_count, Value *const *targets, int target_count) {
  require(subgraph->outputs.count == target_count, "a subgraph has %d outputs where %d are needed",
          subgraph->outputs.count, target_count);
  Value **results = subgraph_inline(operation->importer, subgraph, arguments, argument_count);
  for (int i = 0; i < target_count; i++) value_assign(operation->graph, targets[i], results[i]);
}

// Stand-ins for the operation's outputs, which several paths may write.
static Value **output_variables(const Operation *operation) {
  Arena *temporary = operation->importer->temporary;
  Value **variables = arena_array(temporary, Value *, operation->output_count);
  for (int i = 0; i < operation->output_count; i++) {
    variables[i] = arena_copy(temporary, operation->outputs[i], sizeof(Value));
    variables[i]->variable = control_variable(operation->graph);
  }
  return variables;
}

static void set_results(const Operation *operation, Value *const *results) {
  for (int i = 0; i < operation->output_count; i++)
    value_assign(operation->graph, operation->outputs[i], results[i]);
}

void tflite_composite(Operation *operation) {
  enum { DECOMPOSITION = 1 };
  call(operation, subgraph_option(operation, DECOMPOSITION), operation->inputs,
       operation->input_count, operation->outputs, operation->output_count);
}

// Runs one branch on all inputs but the first, and goes on from `end`.
static void emit_branch(const Operation *operation, Tensor *condition, Subgraph *branch,
                        Value *const *results, Node *end) {
  Graph *graph = operation->graph;
  Node *next = control_label(graph);
  if (condition) control_jump_unless(graph, condition, next);
  call(operation, branch, operation->inputs + 1, operation->input_count - 1, results,
       operation->output_count);
  control_jump(graph, end);
  control_place(graph, next);
}

void tflite_if(Operation *operation) {
  enum { THEN, ELSE };
  Value **results = output_variables(operation);
  Node *end = control_label(operation->graph);
  emit_branch(operation, operand(operation, 0), subgraph_option(operation, THEN), results, end);
  emit_branch(operation, NULL, subgraph_option(operation, ELSE), results, end);
  control_place(operation->graph, end);
  set_results(operation, results);
}

// An index out of range takes the last branch.
void tflite_case(Operation *operation) {
  enum { BRANCHES };
  Graph *graph = operation->graph;
  FlatVector branches = flat_vector(&operation->options, BRANCHES, FLAT_WORD);
  require(branches.count > 0, "needs a branch");
  Value **results = output_variables(operation);
  Tensor *index = operand(operation, 0);
  Node *end = control_label(graph);
  for (int i = 0; i < branches.count; i++) {
    Tensor *condition = i + 1 < branches.count ? emit_with_number(graph, FN_EQUAL, index, i) : NULL;
    emit_branch(operation, condition, subgraph_at(operation->importer, flat_int_at(&branches, i)),
                results, end);
  }
  control_place(graph, end);
  set_results(operation, results);
}

void tflite_while(Operation *operation) {
  enum { CONDITION, BODY };
  Graph *graph = operation->graph;
  int count = operation->output_count;
  require(operation->input_count == count, "needs as many outputs as inputs");
  Value **carried = output_variables(operation);
  for (int i = 0; i < count; i++) value_assign(graph, carried[i], input_value(operation, i));

  Node *top = control_label(graph), *end = control_label(graph);
  control_place(graph, top);
  Value goes_on = {.type = LW_BOOL};
  call(operation, subgraph_option(operation, CONDITION), carried, count, (Value *[]){&goes_on}, 1);
  control_jump_unless(graph, goes_on.tensor, end);
  call(operation, subgraph_option(operation, BODY), carried, count, carried, count);
  control_jump(graph, top);
  control_place(graph, end);
  set_results(operation, carried);
}

// ---- Variables ----

// What the name in this slot of the options stands for: at first, `size` zeroed bytes.
static void *find_or_add(const Operation *operation, int slot, Names *names, size_t size) {
  Arena *temporary = operation->importer->temporary;
  const char *name = flat_text(&operation->options, slot, temporary);
  importer_spend(operation->importer, strlen(name));
  Named *known = names_find(names, name);
  if (known) return known->value;
  void *added = arena_allocate(temporary, 1, size);
  names_set(names, temporary, name, added);
  return added;
}

void tflite_var_handle(Operation *operation) {
  enum { CONTAINER, NAME };
  Value *handle = output_value(operation, 0);
  require(handle->is_resource, "the output must be a resource");
  Names *container =
      find_or_add(operation, CONTAINER, &operation->importer->containers, sizeof(Names));
  handle->resource = find_or_add(operation, NAME, container, sizeof(Resource));
}

static Resource *resource_operand(const Operation *operation) {
  Resource *resource = input_value(operation, 0)->resource;
  require(resource, "the first input must be a variable's handle");
  return resource;
}

static Tensor *variable_of(Graph *graph, Resource *resource) {
  if (!resource->variable) resource->variable = control_persistent_variable(graph, NULL);
  return resource->variable;
}

void tflite_read_variable(Operation *operation) {
  Tensor *variable = variable_of(operation->graph, resource_operand(operation));
  set_result(operation, 0, control_read(operation->graph, variable));
}

void tflite_assign_variable(Operation *operation) {
  Graph *graph = operation->graph;
  Resource *resource = resource_operand(operation);
  Tensor *value = operand(operation, 1);
  // No code has used the variable yet, so a second assignment can simply replace it.
  if (operation->subgraph->gives_first_values && value->is_constant)
    resource->variable = control_persistent_variable(graph, value);
  else
    control_write(graph, variable_of(graph, resource), value);
}

static bool only_assigns(Importer *importer, const Subgraph *subgraph) {
  for (int i = 0; i < subgraph->operators.count; i++) {
    FlatTable table = flat_table_at(&subgraph->operators, i);
    Translator *translate = operator_row(importer, &table)->translate;
    if (translate != tflite_var_handle && translate != tflite_assign_variable) return false;
  }
  return true;
}

// Converters use CALL_ONCE to assign constants to variables. Those become the variables' first
// values and need no code. Anything else runs behind a flag, which the first run clears.
void tflite_call_once(Operation *operation) {
  enum { INITIALIZER };
  Graph *graph = operation->graph;
  Subgraph *subgraph = subgraph_option(operation, INITIALIZER);
  if (subgraph->gives_first_values) return;
  if (operation->importer->containers.count == 0 && only_assigns(operation->importer, subgraph)) {
    subgraph->gives_first_values = true;
    call(operation, subgraph, NULL, 0, NULL, 0);
    return;
  }
  if (!subgraph->has_yet_to_run)
    subgraph->has_yet_to_run = control_persistent_variable(graph, typed_scalar(graph, LW_BOOL, 1));
  Node *end = control_label(graph);
  control_jump_unless(graph, control_read(graph, subgraph->has_yet_to_run), end);
  call(operation, subgraph, NULL, 0, NULL, 0);
  control_write(graph, subgraph->has_yet_to_run, typed_scalar(graph, LW_BOOL, 0));
  control_place(graph, end);
}
