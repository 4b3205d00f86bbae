// Walks the source graph with the shapes that the slots now hold, and emits a concrete graph.
#pragma once

#include "runtime/code.h"
#include "runtime/plan.h"

// The outputs of the signature being run.
typedef struct Results {
  Slot **slots;
  Slot **state; // For each: the input that it feeds on the next run, or NULL.
  bool *wanted;
  int32_t count;
} Results;

typedef struct Tracer {
  Code *code;
  Plan *plan;
  const Results *results;
  const Node **active; // Kept pointing to the node being traced, with its concrete inputs.

  // The values that have been given a traced tensor, and whether this segment computed it.
  struct Touched {
    Value *value;
    bool is_written;
  } *touched;
  int32_t touched_count;
  Node current;
  int32_t input_capacity;
} Tracer;

// Fills in the plan's graph, imports, exports and next position.
void trace_segment(Tracer *tracer, int32_t position);

// Must follow every trace, also one that failed, while its plan still exists.
void tracer_forget(Tracer *tracer);
