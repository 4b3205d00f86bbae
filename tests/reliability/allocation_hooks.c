// Linked into the wasm with --wrap for each of these functions, so that the host sees every
// allocation and may refuse it.
#include <stdbool.h>
#include <stddef.h>

#define IMPORT(name) __attribute__((import_module("host"), import_name(#name)))

IMPORT(mayAllocate) bool host_may_allocate(void);
IMPORT(freed) void host_freed(void);

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *memory);

void *__wrap_malloc(size_t bytes) {
  return host_may_allocate() ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
  return host_may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return host_may_allocate() ? __real_aligned_alloc(alignment, bytes) : NULL;
}

void __wrap_free(void *memory) {
  if (memory) host_freed();
  __real_free(memory);
}
