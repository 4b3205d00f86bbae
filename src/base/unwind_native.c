#include "base/unwind.h"

#include <setjmp.h>
#include <stddef.h>

typedef struct Catch {
  jmp_buf target;
  void *context;
} Catch;

static _Thread_local Catch *innermost;

bool unwind_catch(void *context, void (*body)(void *), void *argument) {
  Catch *const outer = innermost;
  Catch current = {.context = context};
  innermost = &current;
  if (setjmp(current.target)) {
    innermost = outer;
    return false;
  }
  body(argument);
  innermost = outer;
  return true;
}

void *unwind_context(void) {
  return innermost->context;
}

void unwind(void) {
  longjmp(innermost->target, 1);
}
