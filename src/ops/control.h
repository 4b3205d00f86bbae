// Control flow, for importers. A source graph is one flat list with jumps, so nothing recurses at
// run time. The tracer follows a jump whose condition is a constant, and otherwise pauses until the
// run has computed it.
//
// A tensor is assigned once, and is read only where its node is sure to have run. What differs by
// path, or from one turn of a loop to the next, goes through a variable.
#pragma once

#include "graph/op.h"

extern const Op op_label, op_jump, op_return, op_read, op_write, op_persistent;

typedef struct LabelParams {
  int32_t position; // In the finished source graph.
} LabelParams;

typedef struct JumpParams {
  Node *target;
} JumpParams;

// A variable must be written before it is read. Its type and shape may change with each write.
Tensor *control_variable(Graph *graph);

// A variable that keeps its value from run to run. It starts as, and is reset to, the constant
// `initial`; if that is NULL it starts unwritten.
Tensor *control_persistent_variable(Graph *graph, Tensor *initial);

Tensor *control_read(Graph *graph, Tensor *variable);
void control_write(Graph *graph, Tensor *variable, Tensor *value);

// A label may be jumped to before it is placed. A jump to an earlier label closes a loop.
Node *control_label(Graph *graph);
void control_place(Graph *graph, Node *label);
void control_jump(Graph *graph, Node *label);

// `condition` has one element, a bool or an integer.
void control_jump_unless(Graph *graph, Tensor *condition, Node *label);

// Ends an entry, whose outputs these are.
void control_return(Graph *graph, Tensor *const *outputs, int output_count);
