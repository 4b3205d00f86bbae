// A plan runs one segment of the source graph for one set of input shapes. Most models are a single
// segment; a new one starts wherever a shape or a branch depends on computed data.
#pragma once

#include "graph/step.h"
#include "runtime/slot.h"

// A slot that the plan reads. It must hold the tensor's type and shape, and if the tensor is a
// constant, its elements too.
typedef struct Import {
  Slot *slot;
  Tensor *tensor;
} Import;

typedef struct Export {
  Slot *slot;
  Tensor *tensor;
  Buffer *buffer; // The slot's own, or its spare.
  size_t bytes;
  bool is_copied; // Otherwise the tensor is computed right there.
  bool is_known;
} Export;

// Before each run: tensor->data = *base + offset.
typedef struct Binding {
  Tensor *tensor;
  void *const *base;
  size_t offset;
} Binding;

typedef struct PlannedStep {
  Step step;
  size_t scratch_offset;
  float cycles;
} PlannedStep;

enum { END_OF_RUN = -1 };

typedef struct Plan {
  Arena arena; // Holds the plan itself.
  Graph graph;
  struct Plan *older;

  Import *imports;
  Export *exports;
  Binding *bindings;
  PlannedStep *steps;
  int32_t import_count, export_count, binding_count, step_count;

  int32_t next_position;

  // For a plan that ends the run: whose outputs it computes, and which of them.
  const struct Results *results;
  const bool *wanted;

  size_t thread_scratch_bytes; // One region a thread, at the start of the workspace.
  size_t workspace_bytes;
  float shareable_cycles;
} Plan;

Plan *plan_create(Arena *model_arena);
void plan_destroy(Plan *plan);

// Whether the slots now hold what the plan was made for.
bool plan_fits(const Plan *plan);

// Prepares the traced graph's steps and places its tensors in `workspace`. `active` is kept
// pointing to the node being worked on.
void plan_finish(Plan *plan, Buffer *workspace, int threads, const Node **active);

// Makes room for the exports and points every tensor at its memory.
void plan_bind(const Plan *plan, Buffer *workspace);

// After the last step: hands the exports to their slots.
void plan_commit(const Plan *plan);

// Below this a stage is not worth the hand-over between threads.
enum { LEAST_SHARED_CYCLES = 24000 };

static inline bool stage_is_shareable(const Stage *stage) {
  return stage->items > 1 && stage_cycles(stage) >= LEAST_SHARED_CYCLES;
}
