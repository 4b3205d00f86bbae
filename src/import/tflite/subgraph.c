// Subgraphs, which are inlined wherever they are used, and the operators in them.
#include <string.h>

#include "import/tflite/operators.h"
#include "ops/custom.h"

enum { MAX_NESTING = 32 };

// What an operator or a reference to a tensor counts as, for importer_spend().
enum { OPERATOR_STEPS = 256, REFERENCE_STEPS = 32 };

Subgraph *subgraph_at(Importer *importer, int64_t index) {
  require(index >= 0 && index < importer->subgraph_tables.count, "there is no subgraph %lld",
          (long long)index);
  if (importer->subgraphs[index]) return importer->subgraphs[index];
  FlatTable table = flat_table_at(&importer->subgraph_tables, index);
  Subgraph *subgraph = importer->subgraphs[index] = arena_new(importer->temporary, Subgraph);
  subgraph->tensors = flat_vector(&table, SUBGRAPH_TENSORS, FLAT_WORD);
  subgraph->inputs = flat_vector(&table, SUBGRAPH_INPUTS, FLAT_WORD);
  subgraph->outputs = flat_vector(&table, SUBGRAPH_OUTPUTS, FLAT_WORD);
  subgraph->operators = flat_vector(&table, SUBGRAPH_OPERATORS, FLAT_WORD);
  importer_spend(importer, (uint64_t)subgraph->tensors.count + (uint64_t)subgraph->operators.count);
  subgraph->values = arena_array(importer->temporary, Value *, subgraph->tensors.count);
  return subgraph;
}

const OperatorRow *operator_row(Importer *importer, const FlatTable *table) {
  int32_t index = flat_int(table, OPERATOR_CODE);
  require(index >= 0 && index < importer->row_count, "there is no operator code %d", index);
  return &importer->rows[index];
}

static OperatorRow read_row(Importer *importer, const FlatTable *code) {
  // Codes above 127 did not fit the field that older files use.
  int32_t builtin = MAX((int8_t)flat_byte(code, CODE_OLD_BUILTIN), flat_int(code, CODE_BUILTIN));
  if (builtin != BUILTIN_CUSTOM) return builtin_row(importer->graph->arena, builtin);
  const char *name = flat_text(code, CODE_CUSTOM, importer->graph->arena);
  importer_spend(importer, strlen(name));
  return custom_row(name);
}

// An operator can have several codes, one for each version.
static void list_once(Importer *importer, Failure *list, bool *is_listed, const char *name) {
  failure_append(list, "%s %s", list->message[0] ? "," : "", name);
  importer_spend(importer, (uint64_t)importer->row_count);
  for (int i = 0; i < importer->row_count; i++)
    is_listed[i] |= strcmp(importer->rows[i].name, name) == 0;
}

static void refuse_missing_operators(Importer *importer) {
  bool *is_listed = arena_array(importer->temporary, bool, importer->row_count);
  Failure *list = arena_new(importer->temporary, Failure);
  for (int index = 0; index < importer->subgraph_tables.count; index++) {
    const FlatVector *operators = &subgraph_at(importer, index)->operators;
    for (int i = 0; i < operators->count; i++) {
      FlatTable table = flat_table_at(operators, i);
      const OperatorRow *row = operator_row(importer, &table);
      if (!row->translate && !is_listed[row - importer->rows] &&
          !custom_find(importer->program, "", row->name, ANY_TYPE))
        list_once(importer, list, is_listed, row->name);
    }
  }
  if (list->message[0]) fail_unsupported("unsupported operators:%s", list->message);
}

void resolve_operators(Importer *importer, const FlatVector *codes) {
  importer->row_count = codes->count;
  importer->rows = arena_array(importer->temporary, OperatorRow, codes->count);
  for (int i = 0; i < codes->count; i++) {
    FlatTable code = flat_table_at(codes, i);
    importer->rows[i] = read_row(importer, &code);
  }
  refuse_missing_operators(importer);
}

static Value **read_values(Importer *importer, Subgraph *subgraph, const FlatVector *indices,
                           bool may_be_absent) {
  importer_spend(importer, (uint64_t)indices->count * REFERENCE_STEPS);
  Value **values = arena_array(importer->temporary, Value *, indices->count);
  for (int i = 0; i < indices->count; i++) {
    int64_t index = flat_int_at(indices, i);
    if (index != -1 || !may_be_absent) values[i] = value_at(importer, subgraph, index);
  }
  return values;
}

Value **subgraph_values(Importer *importer, Subgraph *subgraph, const FlatVector *indices) {
  return read_values(importer, subgraph, indices, false);
}

// Operators have no names, so each goes by that of its first output.
static const Origin *read_origin(const Operation *operation, const FlatVector *outputs) {
  Origin *origin = arena_new(operation->graph->arena, Origin);
  FlatTable first = {0};
  if (outputs->count) first = flat_table_at(&operation->subgraph->tensors, flat_int_at(outputs, 0));
  *origin = (Origin){flat_text(&first, TENSOR_NAME, operation->graph->arena), operation->row->name};
  importer_spend(operation->importer, OPERATOR_STEPS + strlen(origin->name));
  return origin;
}

static void translate_operator(Importer *importer, Subgraph *subgraph, const FlatTable *table) {
  Graph *graph = importer->graph;
  FlatVector inputs = flat_vector(table, OPERATOR_INPUTS, FLAT_WORD);
  FlatVector outputs = flat_vector(table, OPERATOR_OUTPUTS, FLAT_WORD);
  Operation *operation = arena_new(importer->temporary, Operation);
  *operation = (Operation){importer, graph, subgraph, operator_row(importer, table), *table};
  const Origin *outer_origin = graph->origin;
  graph->origin = read_origin(operation, &outputs);

  operation->options = flat_table(table, OPERATOR_OPTIONS);
  if (!operation->options.file) operation->options = flat_table(table, OPERATOR_NEWER_OPTIONS);
  operation->inputs = read_values(importer, subgraph, &inputs, true);
  operation->outputs = subgraph_values(importer, subgraph, &outputs);
  operation->input_count = inputs.count;
  operation->output_count = outputs.count;
  operation_translate(operation);
  graph->origin = outer_origin;
}

// What an earlier inlining computed belongs to another path through the code.
static void forget_results(Importer *importer, Subgraph *subgraph) {
  importer_spend(importer, OPERATOR_STEPS + (uint64_t)subgraph->tensors.count);
  for (int i = 0; i < subgraph->tensors.count; i++) {
    Value *value = subgraph->values[i];
    if (!value || !value->producer) continue;
    value->producer = NULL;
    value->tensor = NULL;
    value->resource = NULL;
  }
}

Value **subgraph_inline(Importer *importer, Subgraph *subgraph, Value *const *arguments,
                        int argument_count) {
  require(!subgraph->is_being_inlined, "a subgraph calls itself");
  require(importer->depth < MAX_NESTING, "subgraphs are nested more than %d deep", MAX_NESTING);
  require(argument_count == subgraph->inputs.count, "a subgraph takes %d inputs, but is given %d",
          subgraph->inputs.count, argument_count);
  subgraph->is_being_inlined = true;
  importer->depth++;
  forget_results(importer, subgraph);
  Value **inputs = subgraph_values(importer, subgraph, &subgraph->inputs);
  for (int i = 0; i < argument_count; i++) {
    require(arguments[i], "a subgraph's input is missing");
    inputs[i]->variable = NULL;
    value_assign(importer->graph, inputs[i], arguments[i]);
  }
  for (int i = 0; i < subgraph->operators.count; i++) {
    FlatTable table = flat_table_at(&subgraph->operators, i);
    translate_operator(importer, subgraph, &table);
  }
  importer->depth--;
  subgraph->is_being_inlined = false;
  return subgraph_values(importer, subgraph, &subgraph->outputs);
}
