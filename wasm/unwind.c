// base/unwind.h on JavaScript's try and throw, which cost nothing in code size and run on engines
// that have no wasm exception handling.
#include "base/unwind.h"

#include <emscripten/stack.h>

#include "base/failure.h"
#include "boundary.h"

typedef enum Outcome { RETURNED, UNWOUND, TRAPPED } Outcome;

IMPORT(tryCall) Outcome host_try_call(void (*body)(void *), void *argument);
IMPORT(unwind) _Noreturn void host_unwind(void);

void _emscripten_stack_restore(uintptr_t pointer);

// Only the driving thread unwinds.
static void *innermost_context;

EXPORT(call) void js_call_body(void (*body)(void *), void *argument) {
  body(argument);
}

static Outcome try_call(void (*body)(void *), void *argument) {
  const uintptr_t stack_pointer = emscripten_stack_get_current();
  Outcome outcome = host_try_call(body, argument);
  // Frames that were thrown through did not give their stack back.
  _emscripten_stack_restore(stack_pointer);
  return outcome;
}

static void report_trap(void *unused) {
  (void)unused;
  fail(LW_OPERATOR_FAILED, "the model crashed, and must be loaded again");
}

bool unwind_catch(void *context, void (*body)(void *), void *argument) {
  void *const outer_context = innermost_context;
  innermost_context = context;
  Outcome outcome = try_call(body, argument);
  // As a failure, a trap names its node and sends the helping threads away.
  if (outcome == TRAPPED) try_call(report_trap, NULL);
  innermost_context = outer_context;
  return outcome == RETURNED;
}

void *unwind_context(void) {
  return innermost_context;
}

void unwind(void) {
  host_unwind();
}
