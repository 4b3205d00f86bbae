// What the C library would otherwise import from Emscripten's JavaScript.
#include <emscripten/heap.h>
#include <sched.h>

#include "boundary.h"

// JavaScript grows the memory, so that it knows when to renew its views.
IMPORT(grow) bool host_grow(size_t bytes);

int emscripten_resize_heap(size_t bytes) {
  return host_grow(bytes);
}

_Noreturn void _abort_js(void) {
  __builtin_trap();
}

// The shared builds' malloc calls this while it waits for its lock, which only one thread takes.
int sched_yield(void) {
  return 0;
}
