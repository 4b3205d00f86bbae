// Walks a graph's nodes: resolves their names and attributes, and hands each to its translation.
#include <string.h>

#include "import/onnx/call.h"
#include "ops/control.h"
#include "ops/custom.h"
#include "ops/typing.h"

// Functions that call functions can multiply a small file into any number of nodes.
enum { MAX_NODES = 500000, MAX_VALUES = 1000000, FREE_BYTES = 1 << 23, BYTES_PER_FILE_BYTE = 64 };

Facts *onnx_facts(Importer *importer, const Tensor *tensor) {
  while (importer->fact_count <= tensor->id)
    (void)arena_push(importer->temporary, importer->facts, importer->fact_count);
  return &importer->facts[tensor->id];
}

Tensor *onnx_widen(Importer *importer, Tensor *tensor, Type type) {
  if (!type_is_half(type)) return tensor;
  Tensor *wide = emit_cast(importer->graph, tensor, LW_FLOAT32);
  onnx_facts(importer, wide)->stored = tensor;
  return wide;
}

Tensor *onnx_as_stored(Importer *importer, Tensor *tensor) {
  Tensor *stored = tensor ? onnx_facts(importer, tensor)->stored : NULL;
  return stored ? stored : tensor;
}

void onnx_bind(Scope *scope, const char *name, Tensor *tensor) {
  names_set(&scope->tensors, scope->importer->temporary, name, tensor);
}

static Tensor *look_up(const Scope *scope, const char *name) {
  if (!*name) return NULL;
  for (; scope; scope = scope->outer) {
    Named *found = names_find(&scope->tensors, name);
    if (found) return found->value;
  }
  fail_invalid("'%s' is used before any node or input makes it", name);
}

void onnx_bind_initializers(Scope *scope, const OnnxGraph *graph) {
  Importer *importer = scope->importer;
  const char *name;
  for (int i = 0; i < graph->initializers.count; i++) {
    Tensor *constant = onnx_read_tensor(importer, graph->initializers.spans[i], &name);
    onnx_bind(scope, name, onnx_widen(importer, constant, constant->type));
  }
  for (int i = 0; i < graph->sparse_initializers.count; i++) {
    Tensor *dense = onnx_read_sparse_tensor(importer, graph->sparse_initializers.spans[i], &name);
    onnx_bind(scope, name, dense);
  }
}

// ---- Functions ----

static const Attribute *attribute_named(const Attribute *attributes, int count, const char *name) {
  for (int i = 0; i < count; i++)
    if (strcmp(attributes[i].name, name) == 0) return &attributes[i];
  return NULL;
}

static OnnxFunction *function_of(const Call *call) {
  return onnx_find_function(&call->importer->model, call->node, call->importer->temporary);
}

// The caller's value, or else the function's default, or NULL.
static const Attribute *follow_reference(const Call *caller, const char *name) {
  require(caller, "an attribute refers to '%s' outside a function", name);
  const Attribute *given = attribute_named(caller->attributes, caller->attribute_count, name);
  if (given) return given;
  const OnnxNode *signature = &function_of(caller)->signature;
  given = attribute_named(signature->attributes, signature->attribute_count, name);
  return given && !given->reference ? given : NULL;
}

static void resolve_attributes(Call *call) {
  const OnnxNode *node = call->node;
  call->attributes = arena_array(call->importer->temporary, Attribute, node->attribute_count);
  for (int i = 0; i < node->attribute_count; i++) {
    const Attribute *written = &node->attributes[i];
    const Attribute *value =
        written->reference ? follow_reference(call->scope->caller, written->reference) : written;
    if (!value) continue;
    Attribute *resolved = &call->attributes[call->attribute_count++];
    *resolved = *value;
    resolved->name = written->name;
    resolved->was_read = false;
    if (!resolved->scope) resolved->scope = call->scope;
  }
}

static void inline_function(Call *call, const OnnxFunction *function) {
  const OnnxGraph *body = &function->body;
  require(call->input_count <= body->inputs.count && call->output_count <= body->outputs.count,
          "the node has more inputs or outputs than its function");
  int opset = function->opset ? (int)MIN(function->opset, INT32_MAX) : call->opset;
  Scope scope = {call->importer, .opset = opset, .caller = call};
  for (int i = 0; i < body->inputs.count; i++)
    onnx_bind(&scope, body->inputs.names[i], i < call->input_count ? call->inputs[i] : NULL);
  Tensor **outputs = onnx_translate_nodes(&scope, body);
  for (int i = 0; i < call->output_count; i++) call->outputs[i] = outputs[i];
}

// ---- Nodes ----

static void require_plain_tensors(Call *call) {
  for (int i = 0; i < call->input_count; i++)
    require(!call->inputs[i] || onnx_facts(call->importer, call->inputs[i])->kind == VALUE_TENSOR,
            "input %d must be a tensor", i);
}

static void translate_row(Call *call, const OperatorRow *row) {
  require(*call->node->domain || call->opset > 0, "the model does not say which opset it uses");
  if (row->max_inputs != ANY_COUNT && call->input_count > row->max_inputs)
    fail_unsupported("there are %d inputs, and at most %d are supported", call->input_count,
                     row->max_inputs);
  bool is_variadic = row->max_inputs == ANY_COUNT && row->required_inputs;
  for (int i = 0; i < MAX(row->required_inputs, is_variadic ? call->input_count : 0); i++)
    require(call->inputs[i], "input %d is missing", i);
  if (!row->takes_handles) require_plain_tensors(call);
  call->variant = row->variant;
  call->outputs[0] = row->translate(call);
  for (int i = 0; i < call->attribute_count; i++)
    if (!call->attributes[i].was_read)
      fail_unsupported("the attribute '%s' is not supported", call->attributes[i].name);
}

static void translate_own(Call *call, const OperatorRow *row) {
  if (row)
    translate_row(call, row);
  else
    inline_function(call, function_of(call));
}

// The input types that registrations for this node serve, as lw_operator.types.
static uint32_t custom_types(const Call *call) {
  uint32_t types = 0;
  for (int type = 0; type < TYPE_COUNT; type++)
    if (custom_find(call->importer->program, call->node->domain, call->node->type, type))
      types |= 1u << type;
  return types;
}

static void write_outputs(Call *call, Tensor **variables) {
  for (int i = 0; i < call->output_count; i++) {
    if (!call->outputs[i]) continue;
    if (!variables[i]) variables[i] = control_variable(call->graph);
    control_write(call->graph, variables[i], call->outputs[i]);
    call->outputs[i] = NULL;
  }
}

// Types are not known yet, so both forms are emitted, under a branch that tracing decides.
static void translate_by_type(Call *call, const OperatorRow *row, uint32_t types) {
  Graph *graph = call->graph;
  Tensor **variables = arena_array(call->importer->temporary, Tensor *, call->output_count);
  Node *own = control_label(graph), *end = control_label(graph);
  Tensor *first = onnx_as_stored(call->importer, call->inputs[0]);
  control_jump_unless(graph, emit(graph, &op_has_type, &(TypeSetParams){types}, first), own);
  translate_custom(call);
  write_outputs(call, variables);
  control_jump(graph, end);
  control_place(graph, own);
  translate_own(call, row);
  write_outputs(call, variables);
  control_place(graph, end);
  for (int i = 0; i < call->output_count; i++)
    if (variables[i]) call->outputs[i] = control_read(graph, variables[i]);
}

static void translate_call(Call *call) {
  Named *found = names_find(&call->importer->operators, call->node->full_name);
  const OperatorRow *row = found ? found->value : NULL;
  uint32_t types = call->importer->program->operator_count ? custom_types(call) : 0;
  bool has_own = row || function_of(call);
  if (has_own && !types) {
    translate_own(call, row);
    return;
  }
  require_plain_tensors(call);
  if (has_own && call->inputs[0] && types != (1u << TYPE_COUNT) - 1)
    translate_by_type(call, row, types);
  else
    translate_custom(call);
}

static const Origin *origin_of(Arena *arena, const OnnxNode *node) {
  const char *name = *node->name || !node->outputs.count ? node->name : node->outputs.names[0];
  Origin *origin = arena_new(arena, Origin);
  origin->name = arena_copy_text(arena, name);
  origin->op = arena_copy_text(arena, node->type);
  return origin;
}

static Tensor **slots_for(Arena *arena, Tensor **few, int count) {
  return count <= CALL_SLOTS ? few : arena_array(arena, Tensor *, count);
}

static void limit_expansion(Importer *importer, const OnnxNode *node) {
  if (++importer->translated_nodes > MAX_NODES || importer->graph->tensor_count > MAX_VALUES)
    fail_unsupported("the model has more than %d nodes or %d values", MAX_NODES, MAX_VALUES);
  importer->translated_bytes += node->bytes;
  require(importer->translated_bytes <=
              FREE_BYTES + BYTES_PER_FILE_BYTE * importer->file->source.size,
          "the model expands to far more than its file could hold");
}

static void translate_node(Scope *scope, const OnnxNode *node) {
  Importer *importer = scope->importer;
  limit_expansion(importer, node);
  importer->graph->origin = origin_of(importer->graph->arena, node);
  Tensor *inputs[CALL_SLOTS] = {0}, *outputs[CALL_SLOTS] = {0};
  Call call = {importer->graph,
               importer,
               scope,
               node,
               .inputs = slots_for(importer->temporary, inputs, node->inputs.count),
               .outputs = slots_for(importer->temporary, outputs, node->outputs.count),
               .output_count = node->outputs.count,
               .opset = scope->opset};
  for (int i = 0; i < node->inputs.count; i++) {
    call.inputs[i] = look_up(scope, node->inputs.names[i]);
    if (call.inputs[i]) call.input_count = i + 1;
  }
  resolve_attributes(&call);
  translate_call(&call);
  for (int i = 0; i < call.output_count; i++) {
    if (!wants_output(&call, i)) continue;
    if (!call.outputs[i]) fail_unsupported("output %d is not supported", i);
    onnx_bind(scope, node->outputs.names[i], call.outputs[i]);
  }
}

Tensor **onnx_translate_nodes(Scope *scope, const OnnxGraph *graph) {
  Importer *importer = scope->importer;
  const Origin *origin = importer->graph->origin;
  require(++importer->depth <= MAX_NESTING, "graphs are nested more than %d deep", MAX_NESTING);
  for (int i = 0; i < graph->node_count; i++) translate_node(scope, graph->order[i]);
  importer->depth--;
  importer->graph->origin = origin;

  Tensor **outputs = arena_array(importer->temporary, Tensor *, graph->outputs.count);
  for (int i = 0; i < graph->outputs.count; i++) {
    outputs[i] = look_up(scope, graph->outputs.names[i]);
    require(outputs[i], "output %d of a graph is absent", i);
  }
  return outputs;
}
