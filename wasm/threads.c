#include "threads.h"

#include <stdatomic.h>

#include "boundary.h"

IMPORT(helpWanted) void host_help_wanted(void *context);

// A worker may wake long after the run that called for it, even after the model has gone.
static atomic_int thread_limit;
static atomic_int helpers_inside;

void admit_helpers(int threads) {
  lw_model_on_help_wanted(current_model, host_help_wanted, NULL);
  thread_limit = threads;
}

bool dismiss_helpers(void) {
  thread_limit = 0;
  return helpers_inside == 0;
}

EXPORT(help) void js_help(int32_t thread) {
  helpers_inside++;
  if (thread < thread_limit) lw_model_help(current_model, thread);
  helpers_inside--;
}

// For a worker whose help() trapped. It stays counted as inside, so the instance is never reused.
EXPORT(abandon) void js_abandon(void) {
  lw_model_abandon(current_model);
}
