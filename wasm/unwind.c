// base/unwind.h on JavaScript's try and throw, which cost nothing in code size and run on engines
// that have no wasm exception handling.
#include "base/unwind.h"

#include <emscripten/stack.h>

#include "boundary.h"

IMPORT(tryCall) bool host_try_call(void (*body)(void *), void *argument);
IMPORT(unwind) _Noreturn void host_unwind(void);

void _emscripten_stack_restore(uintptr_t pointer);

// Only the driving thread unwinds.
static void *innermost_context;

EXPORT(call) void js_call_body(void (*body)(void *), void *argument) {
  body(argument);
}

bool unwind_catch(void *context, void (*body)(void *), void *argument) {
  void *const outer_context = innermost_context;
  const uintptr_t stack_pointer = emscripten_stack_get_current();
  innermost_context = context;
  bool returned = host_try_call(body, argument);
  // Frames that were thrown through did not give their stack back.
  _emscripten_stack_restore(stack_pointer);
  innermost_context = outer_context;
  return returned;
}

void *unwind_context(void) {
  return innermost_context;
}

void unwind(void) {
  host_unwind();
}
