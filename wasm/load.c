// Exports that create, load and destroy the model.
#include <stdlib.h>

#include "boundary.h"
#include "operators.h"
#include "threads.h"

// `file` is 0 for the model, and counts its external files from 1.
IMPORT(read) bool host_read(void *file, double offset, void *destination, size_t bytes);

lw_model *current_model;

static bool read_file(void *context, uint64_t offset, void *destination, size_t bytes) {
  return host_read(context, (double)offset, destination, bytes);
}

static lw_file host_file(uintptr_t number, double size) {
  return (lw_file){.size = (uint64_t)size, .read = read_file, .context = (void *)number};
}

EXPORT(allocate) void *js_allocate(size_t bytes) {
  return malloc(bytes);
}

EXPORT(create) bool js_create(int32_t threads, bool skip_rewrites) {
  current_model = lw_model_create(&(lw_options){threads, skip_rewrites});
  if (current_model && threads > 1) admit_helpers(threads);
  return current_model;
}

// Returns false, to be called again later, while a worker is still on its way out.
EXPORT(destroy) bool js_destroy(void) {
  if (!dismiss_helpers()) return false;
  lw_model_destroy(current_model);
  current_model = NULL;
  release_operator_names();
  return true;
}

EXPORT(importModel) lw_status js_import_model(double size) {
  lw_status status = lw_register_operators(current_model);
  if (status != LW_OK) return status;
  lw_file file = host_file(0, size);
  return lw_model_import(current_model, &file);
}

EXPORT(setExternal) void js_set_external(int32_t index, double size) {
  lw_file file = host_file((uintptr_t)index + 1, size);
  lw_model_set_external(current_model, index, &file);
}

EXPORT(linkState) lw_status js_link_state(int32_t output, int32_t input) {
  return lw_model_link_state(current_model, output, input);
}

EXPORT(compile) lw_status js_compile(void) {
  return lw_model_compile(current_model);
}

EXPORT(weightBytes) size_t js_weight_bytes(void) {
  return lw_model_weight_bytes(current_model);
}

EXPORT(arenaBytes) size_t js_arena_bytes(void) {
  return lw_model_arena_bytes(current_model);
}
