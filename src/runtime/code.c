#include "runtime/code.h"

#include "ops/control.h"

typedef struct Loop {
  int32_t head, end;
} Loop;

Slot *code_new_slot(Code *code) {
  Slot *slot = arena_new(code->arena, Slot);
  slot->next = code->slots;
  return code->slots = slot;
}

Slot *code_slot(Code *code, Value *value) {
  if (!value->slot) value->slot = code_new_slot(code);
  return value->slot;
}

int32_t label_position(const Node *label) {
  return ((const LabelParams *)label->params)->position;
}

static void number_nodes(Code *code, const Graph *source) {
  for (Node *node = source->first; node; node = node->next) {
    int32_t position = code->node_count;
    *arena_push(code->arena, code->nodes, code->node_count) = node;
    if (node->op == &op_label) ((LabelParams *)node->params)->position = position;
    for (int i = 0; i < node->output_count; i++)
      code->values[node->outputs[i]->id].made_at = position;
    if (node->op == &op_persistent) {
      Slot *slot = code_slot(code, &code->values[node->inputs[0]->id]);
      slot->is_persistent = true;
      slot->initial = node->inputs[1];
    }
  }
}

// Walks backwards, so that a loop's closing jump is met before its body.
static void find_last_reads(Code *code) {
  Loop *loops = arena_array(code->arena, Loop, (size_t)code->node_count);
  int depth = 0;
  for (int32_t position = code->node_count - 1; position >= 0; position--) {
    const Node *node = code->nodes[position];
    while (depth > 0 && position < loops[depth - 1].head) depth--;
    if (node->op == &op_jump) {
      int32_t target = label_position(((const JumpParams *)node->params)->target);
      if (target < position) loops[depth++] = (Loop){target, position};
    }
    bool first_is_read = node->op != &op_write && node->op != &op_persistent;
    for (int i = first_is_read ? 0 : 1; i < node->input_count; i++) {
      if (!node->inputs[i]) continue;
      Value *value = &code->values[node->inputs[i]->id];
      int outermost = 0;
      while (outermost < depth && loops[outermost].head < value->made_at) outermost++;
      value->last_read = MAX(value->last_read, outermost < depth ? loops[outermost].end : position);
    }
  }
  arena_release(code->arena, loops, (size_t)code->node_count * sizeof *loops);
}

void code_index(Code *code, Graph *source) {
  code->arena = source->arena;
  code->values = arena_array(code->arena, Value, (size_t)source->tensor_count);
  for (int32_t id = 0; id < source->tensor_count; id++)
    code->values[id] = (Value){.made_at = -1, .last_read = -1};
  number_nodes(code, source);
  find_last_reads(code);
}
