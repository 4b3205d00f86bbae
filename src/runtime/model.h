// What stands behind an lw_model.
#pragma once

#include "base/scheduler.h"
#include "graph/program.h"
#include "graph/step.h"
#include "runtime/tracer.h"

typedef struct StateLink {
  int32_t output, input;
} StateLink;

// A signature's slots.
typedef struct Ports {
  Slot **inputs;
  Results results;
} Ports;

// The plans that start at one position, the most recently used first.
typedef struct PlanList {
  Plan *newest;
} PlanList;

typedef struct SharedStage {
  StageFunction *run;
  Work work;
  size_t thread_scratch_bytes;
} SharedStage;

struct lw_model {
  Scheduler scheduler;
  Arena arena;     // The source graph and the weights.
  Arena temporary; // For one call.
  Arena run_arena;
  Buffer workspace;
  lw_options options;
  Failure failure;
  const Node *active; // For messages.

  File file;
  Program program;
  Code code;
  Ports *ports;    // By signature.
  PlanList *plans; // By position.
  Tracer tracer;   // Its plan is set while one is being made.
  StateLink *links;
  int32_t link_count;
  bool has_variables_set;

  // The run.
  int32_t signature;
  int32_t position;
  Plan *plan; // NULL between segments.
  int32_t next_step;
  bool is_starting, is_done;
  double budget;
  Fault fault;

  bool is_sharing;
  SharedStage shared_stage;
  lw_help_request *request_help;
  void *help_context;
  lw_observer *observer;
  void *observer_context;
};

// Calls `body` with `argument`, and tidies up if it fails.
lw_status model_attempt(lw_model *model, void (*body)(void *), void *argument);

// The plan for the segment at model->position, from the cache or new.
Plan *model_find_plan(lw_model *model);

// Drops the plan that was being made, if any.
void model_abandon_tracing(lw_model *model);

void model_drop_plans(lw_model *model);

// Gives variables and state inputs that have no value their first one.
void model_initialize_state(lw_model *model);

// Keeps what a finished run did to them, and undoes what any other did.
void model_settle_state(lw_model *model, bool is_finished);

// Once the ports exist: makes each linked output feed its input.
void model_connect_state(lw_model *model);
