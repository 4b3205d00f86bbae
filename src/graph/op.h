// What an operator provides. Its life, in order:
//
//   import   an importer fills its params struct and emits it
//   pack     once, at load: weights take the form that the kernels read
//   lower    for each set of shapes: it may replace itself with simpler operators
//   infer    validates types and shapes, and sets the outputs'
//   prepare  picks routines, asks for scratch, and lists stages of independent items
//   run      a stage function takes a range of items, on any thread
#pragma once

#include "graph/graph.h"

typedef struct Step Step;

enum OpFlags {
  OP_STRIDED_INPUTS = 1 << 0, // Honours row_stride on every input.
  OP_STRIDED_OUTPUT = 1 << 1, // Honours row_stride on every output.
  OP_IN_PLACE = 1 << 2,       // Output 0 may overwrite an input of its own shape and element size.
  OP_ALIAS = 1 << 3,          // Output 0 has input 0's elements in the same order.
  OP_JOINS = 1 << 4,          // locate_part() places inputs in output 0, not outputs in input 0.
  OP_NEVER_FOLD = 1 << 5,     // Constant inputs do not make its outputs constant.
  OP_CONTROL = 1 << 6,        // Carried out by the tracer; see ops/control.h.
  OP_TAKES_4_BIT = 1 << 7,    // Others are refused 4-bit inputs before they see them.
  OP_LIKES_SKEW = 1 << 8,     // Walks down columns, and is as quick with a row stride as without.
};

#define INPUT_BIT(index) (1u << (index))

struct Op {
  const char *name;
  uint16_t params_size;
  uint16_t flags;

  // The first this many inputs are checked to be present.
  uint8_t required_inputs;

  // An INPUT_BIT for each input whose values decide shapes. Those are constants by the time lower
  // or infer runs: if the run has to compute them first, tracing pauses at this node until it has.
  // Only a source node can pause, so lower must pass constants to such inputs of what it emits.
  uint32_t known_inputs;

  uint32_t dense_inputs; // An INPUT_BIT for each exception to OP_STRIDED_INPUTS.

  // Optional. The node is in the source graph, so only its constant inputs have shapes.
  void (*pack)(Graph *graph, Node *node);

  // Optional. Returns true after storing replacements in node->outputs, which may be inputs or
  // constants too. An operator that always does needs nothing below.
  bool (*lower)(Graph *graph, Node *node);

  // May put params in canonical form, such as axes counted from the start. May run more than once.
  void (*infer)(Node *node);

  // Optional, for operators that only cut or join. Returns true if the part (an output, or with
  // OP_JOINS an input) is consecutive rows of the whole's last axis, or a band of columns of such
  // rows, and gives the index of its first element in the whole. The planner may then make it a
  // view, and prepare skips each part for which is_view_of() holds. `earlier` counts the elements
  // of the parts before this one.
  bool (*locate_part)(const Node *node, int part, size_t earlier, size_t *first_element);

  // Not called when every output is empty.
  void (*prepare)(Step *step, const Node *node);
};

static inline bool op_needs_value(const Op *op, int input) {
  return input < 32 && (op->known_inputs & INPUT_BIT(input));
}

static inline bool is_view_of(const Tensor *part, const Tensor *whole) {
  return part->whole == whole;
}

// What a stage function sees.
typedef struct Work {
  const Node *node;
  const void *state;    // From step_state().
  char *scratch;        // Shared by the step's stages and threads.
  char *thread_scratch; // This thread's own. Its contents do not last from one call to the next.
  struct Fault *fault;
  Arena *run_arena; // Lasts until the next run. Only for stages of one item.
} Work;

// Does items `begin` to `end - 1`. An item's result must not depend on the range that it came in,
// so that any number of threads gives the same bits. A stage of one item runs on the driving
// thread, and only such a stage may allocate or fail().
typedef void StageFunction(const Work *work, size_t begin, size_t end);

// Fails the run once the stage is over. `format` is a literal with at most one %lld.
void work_report(const Work *work, const char *format, int64_t value);

// ---- For prepare ----

typedef struct Stage {
  StageFunction *run;
  size_t items;
  float item_cycles;
  const void *state; // If set, the stage sees this instead of the step's.
} Stage;

struct Step {
  const Node *node;
  Arena *arena;       // Lives as long as the step: for tables that prepare works out.
  Arena *model_arena; // Lives as long as the model.
  void *state;
  Stage *stages;
  int32_t stage_count;
  size_t scratch_bytes, thread_scratch_bytes;
  double flops;        // For the profile; a multiply-add counts as two.
  const char *routine; // For the profile, where the operator's name says too little.
};

// Allocates the step's zeroed state, which its stages get as work->state.
#define step_state(step, Type) ((Type *)((step)->state = arena_new((step)->arena, Type)))

// Stages run in order, each finished before the next starts. `item_cycles` is a rough count of
// processor cycles, and decides whether and how finely threads share the stage.
void step_add_stage(Step *step, StageFunction *run, size_t items, double item_cycles);

// Adds a stage of one item that has a state of its own.
void step_add_setup(Step *step, StageFunction *run, const void *state, double cycles);

// Each returns the offset of a new, aligned, uninitialized region.
size_t step_request_scratch(Step *step, size_t count, size_t size);
size_t step_request_thread_scratch(Step *step, size_t count, size_t size);
