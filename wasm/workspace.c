#include "workspace.h"

#include "base/failure.h"
#include "boundary.h"

typedef struct ScratchCall {
  void (*body)(Arena *scratch, void *argument);
  void *argument;
  Arena scratch;
} ScratchCall;

static Buffer workspace;

static void call_with_scratch(void *argument) {
  ScratchCall *call = argument;
  call->body(&call->scratch, call->argument);
}

bool with_scratch(void (*body)(Arena *scratch, void *argument), void *argument) {
  ScratchCall call = {body, argument};
  Failure failure;
  const bool succeeded = attempt(&failure, call_with_scratch, &call);
  arena_clear(&call.scratch);
  return succeeded;
}

static void reserve(Arena *scratch, void *bytes) {
  (void)scratch;
  buffer_reserve(&workspace, *(size_t *)bytes);
}

// Room for one call's arguments and results, or NULL.
EXPORT(reserveWorkspace) void *reserve_workspace(size_t bytes) {
  return with_scratch(reserve, &bytes) ? workspace.data : NULL;
}
