// The finished source graph, indexed for the tracer.
#pragma once

#include "runtime/slot.h"

// What is known of one tensor of the source graph.
typedef struct Value {
  int32_t made_at;   // A position; -1 for inputs, constants and variables.
  int32_t last_read; // Extended to the end of any loop that reads it on every turn.
  Slot *slot;        // Made when first needed.
  Tensor *traced;    // What it stands for in the graph being traced.
} Value;

typedef struct Code {
  Arena *arena;
  Node **nodes; // By position.
  int32_t node_count;
  Value *values; // By tensor id.
  Slot *slots;
} Code;

void code_index(Code *code, Graph *source);

Slot *code_new_slot(Code *code);
Slot *code_slot(Code *code, Value *value);

int32_t label_position(const Node *label);
