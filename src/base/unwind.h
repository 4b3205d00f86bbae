// The platform's way out of a call stack: unwind_native.c here, or the embedder's own.
#pragma once

#include <stdbool.h>

// Calls `body`, and returns false if it called unwind(). Calls may nest.
bool unwind_catch(void *context, void (*body)(void *), void *argument);

// The context of the innermost unwind_catch().
void *unwind_context(void);

_Noreturn void unwind(void);
