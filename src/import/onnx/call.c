#include "import/onnx/call.h"

#include <string.h>

Tensor *apply(Call *call, const Op *op, const void *params) {
  return apply_for_outputs(call, op, params, 1);
}

Tensor *apply_for_outputs(Call *call, const Op *op, const void *params, int output_count) {
  Tensor **outputs =
      emit_node(call->graph, op, params, call->inputs, call->input_count, output_count);
  for (int i = 0; i < output_count; i++) call->outputs[i] = outputs[i];
  return call->outputs[0];
}

Tensor *translate_as(Call *call, const char *name, Tensor *const *inputs, int input_count) {
  const OperatorRow *row = names_find(&call->importer->operators, name)->value;
  Call other = *call;
  other.inputs = arena_array(call->importer->temporary, Tensor *, MAX(input_count, CALL_SLOTS));
  other.input_count = input_count;
  other.variant = row->variant;
  for (int i = 0; i < input_count; i++) other.inputs[i] = inputs[i];
  return row->translate(&other);
}

bool wants_output(const Call *call, int index) {
  return index < call->output_count && *call->node->outputs.names[index];
}

void refuse_input(const Call *call, int index, const char *name) {
  if (call->inputs[index]) fail_unsupported("the input '%s' is not supported", name);
}

const Attribute *find_attribute(Call *call, const char *name, AttributeKind kind) {
  for (int i = 0; i < call->attribute_count; i++) {
    Attribute *attribute = &call->attributes[i];
    if (strcmp(attribute->name, name) != 0) continue;
    require(attribute->kind == kind, "the attribute '%s' has the wrong type", name);
    attribute->was_read = true;
    return attribute;
  }
  return NULL;
}

const Attribute *required_attribute(Call *call, const char *name, AttributeKind kind) {
  const Attribute *attribute = find_attribute(call, name, kind);
  require(attribute, "the attribute '%s' is missing", name);
  return attribute;
}

// INT32_MIN is left out so that every value can be negated.
static int32_t narrow_at(const Attribute *attribute, int index) {
  int64_t value = attribute->ints[index];
  require(value > INT32_MIN && value <= INT32_MAX, "the attribute '%s' is out of range",
          attribute->name);
  return (int32_t)value;
}

int32_t int_attribute(Call *call, const char *name, int32_t fallback) {
  const Attribute *attribute = find_attribute(call, name, ATTRIBUTE_INT);
  return attribute ? narrow_at(attribute, 0) : fallback;
}

int32_t required_int_attribute(Call *call, const char *name) {
  return narrow_at(required_attribute(call, name, ATTRIBUTE_INT), 0);
}

bool flag_attribute(Call *call, const char *name) {
  return int_attribute(call, name, 0);
}

float float_attribute(Call *call, const char *name, float fallback) {
  const Attribute *attribute = find_attribute(call, name, ATTRIBUTE_FLOAT);
  return attribute ? attribute->floats[0] : fallback;
}

int find_choice(const char *choices, const char *word) {
  size_t word_length = strlen(word);
  for (int position = 0; *choices; position++) {
    size_t length = strcspn(choices, " ");
    if (length == word_length && memcmp(choices, word, length) == 0) return position;
    choices += length + (choices[length] == ' ');
  }
  return -1;
}

int choice_attribute(Call *call, const char *name, const char *choices) {
  const Attribute *attribute = find_attribute(call, name, ATTRIBUTE_STRING);
  int position = attribute ? find_choice(choices, attribute->strings[0]) : 0;
  if (position < 0)
    fail_unsupported("the attribute '%s' is '%s', not one of: %s", name, attribute->strings[0],
                     choices);
  return position;
}

Shape axis_list_attribute(Call *call, const char *name) {
  const Attribute *attribute = find_attribute(call, name, ATTRIBUTE_INTS);
  Shape list = {.rank = attribute ? attribute->count : 0};
  if (list.rank > MAX_RANK)
    fail_unsupported("the attribute '%s' has more than %d entries", name, MAX_RANK);
  for (int i = 0; i < list.rank; i++) list.dims[i] = narrow_at(attribute, i);
  return list;
}

Tensor *ints_attribute(Call *call, const char *name) {
  const Attribute *attribute = find_attribute(call, name, ATTRIBUTE_INTS);
  return attribute ? constant_ints(call->graph, attribute->ints, attribute->count) : NULL;
}

Tensor *ints_attribute_or_input(Call *call, const char *name, int index) {
  return call->inputs[index] ? call->inputs[index] : ints_attribute(call, name);
}

void ignore_attributes(Call *call, const char *names) {
  for (int i = 0; i < call->attribute_count; i++)
    if (find_choice(names, call->attributes[i].name) >= 0) call->attributes[i].was_read = true;
}

Tensor *onnx_cast(Call *call, Tensor *x, int64_t code) {
  Type type = onnx_type(code);
  if (type_is_4_bit(type)) fail_unsupported("only weights can have the type %s", type_name(type));
  return onnx_widen(call->importer, emit_cast(call->graph, x, type), type);
}
