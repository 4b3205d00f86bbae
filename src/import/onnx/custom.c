// Nodes that a registered operator serves.
#include "ops/custom.h"

#include "import/onnx/call.h"
#include "ops/typing.h"

static lw_tensor keep_tensor(Call *call, Span message) {
  Tensor *constant = onnx_read_tensor(call->importer, message, NULL);
  File *file = onnx_is_loaded(constant) ? NULL : constant->storage->file;
  if (type_is_4_bit(constant->type) || (file && file != call->importer->file))
    fail_unsupported("a custom operator's attributes cannot be 4-bit or external tensors");
  return (lw_tensor){constant->type, constant->shape, constant_load(call->graph, constant)};
}

static lw_attribute keep_attribute(Call *call, const Attribute *attribute) {
  Arena *arena = call->graph->arena;
  size_t count = (size_t)attribute->count;
  lw_attribute kept = {arena_copy_text(arena, attribute->name), .count = count,
                       .is_list = attribute->kind >= ATTRIBUTE_FLOATS};
  switch (attribute->kind) {
  case ATTRIBUTE_INT:
  case ATTRIBUTE_INTS:
    kept.kind = LW_ATTRIBUTE_INT;
    kept.values = arena_copy(arena, attribute->ints, count * sizeof(int64_t));
    return kept;
  case ATTRIBUTE_FLOAT:
  case ATTRIBUTE_FLOATS: {
    double *numbers = arena_array(arena, double, count);
    for (size_t i = 0; i < count; i++) numbers[i] = attribute->floats[i];
    kept.kind = LW_ATTRIBUTE_FLOAT;
    kept.values = numbers;
    return kept;
  }
  case ATTRIBUTE_STRING:
  case ATTRIBUTE_STRINGS: {
    const char **strings = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++) strings[i] = arena_copy_text(arena, attribute->strings[i]);
    kept.kind = LW_ATTRIBUTE_STRING;
    kept.values = strings;
    return kept;
  }
  case ATTRIBUTE_TENSOR:
  case ATTRIBUTE_TENSORS: {
    lw_tensor *tensors = arena_array(arena, lw_tensor, count);
    for (size_t i = 0; i < count; i++) tensors[i] = keep_tensor(call, attribute->tensors[i]);
    kept.kind = LW_ATTRIBUTE_TENSOR;
    kept.values = tensors;
    return kept;
  }
  default: fail_unsupported("a custom operator cannot take the attribute '%s'", attribute->name);
  }
}

Tensor *translate_custom(Call *call) {
  Graph *graph = call->graph;
  Importer *importer = call->importer;
  lw_attribute *attributes = arena_array(graph->arena, lw_attribute, call->attribute_count);
  for (int i = 0; i < call->attribute_count; i++)
    attributes[i] = keep_attribute(call, &call->attributes[i]);
  CustomParams params = {importer->program, arena_copy_text(graph->arena, call->node->domain),
                         arena_copy_text(graph->arena, call->node->type), attributes,
                         call->attribute_count};

  Tensor **inputs = arena_array(importer->temporary, Tensor *, call->input_count);
  for (int i = 0; i < call->input_count; i++) inputs[i] = onnx_as_stored(importer, call->inputs[i]);
  Tensor **outputs =
      emit_node(graph, &op_custom, &params, inputs, call->input_count, call->output_count);
  for (int i = 0; i < call->output_count; i++) {
    call->outputs[i] = emit(graph, &op_widen_half, NULL, outputs[i]);
    onnx_facts(importer, call->outputs[i])->stored = outputs[i];
  }
  return call->outputs[0];
}
