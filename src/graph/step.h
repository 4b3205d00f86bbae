// The side of steps that those who run them see.
#pragma once

#include <stdatomic.h>

#include "graph/op.h"

// The first thing that a stage reported.
typedef struct Fault {
  atomic_bool is_set;
  const char *format;
  int64_t value;
} Fault;

// Fails, and clears the fault, if one was reported.
void fault_raise(Fault *fault);

static inline const void *stage_state(const Step *step, const Stage *stage) {
  return stage->state ? stage->state : step->state;
}

static inline float stage_cycles(const Stage *stage) {
  return (float)stage->items * stage->item_cycles;
}

// Has the node's operator fill in the step, unless there is nothing to compute. Returns its cycles.
float step_prepare(Step *step);
