#include "drive.h"

#include <string.h>

#include "base/types.h"

enum { MOST_SLICES = 20, SLICE_CYCLES = 100000, MOST_INPUT_BYTES = 1 << 16 };

// NOLINTBEGIN(bugprone-reserved-identifier): the names that the linker's --wrap asks for.
void *__real_aligned_alloc(size_t alignment, size_t bytes);

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return allocation_fails(bytes) ? NULL : __real_aligned_alloc(alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

static bool read_bytes(void *bytes, uint64_t offset, void *destination, size_t count) {
  memcpy(destination, (const char *)bytes + offset, count);
  return true;
}

lw_status load_bytes(lw_model *model, const uint8_t *bytes, size_t size) {
  lw_status status = lw_model_import(model, &(lw_file){size, read_bytes, (void *)bytes});
  return status == LW_OK ? lw_model_compile(model) : status;
}

static size_t dense_bytes(lw_type type, const lw_shape *shape) {
  size_t bytes = type_size(type);
  for (int32_t axis = 0; axis < shape->rank; axis++) bytes *= (size_t)shape->dims[axis];
  return bytes;
}

static bool feed(lw_model *model, int32_t index, const lw_port *port, int pass) {
  lw_shape shape = port->shape;
  if (shape.rank < 0) shape.rank = 0;
  for (int32_t axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] < 0) shape.dims[axis] = 1 + pass;
  void *data = lw_model_set_input(model, index, &shape);
  size_t bytes = dense_bytes(port->type, &shape);
  if (!data || bytes > MOST_INPUT_BYTES) return false;
  memset(data, 0, bytes);
  for (size_t size = type_size(port->type), i = 0; pass && i < bytes / size; i++) {
    if (port->type == LW_FLOAT32)
      ((float *)data)[i] = (float)(i % 7) - 2;
    else
      ((uint8_t *)data)[i * size] = i % 2;
  }
  return true;
}

// Reading every byte also lets the sanitizer check that the shapes are true.
static uint64_t hash_outputs(const lw_model *model, int32_t count) {
  uint64_t hash = 0;
  for (int32_t i = 0; i < count; i++) {
    const lw_tensor *output = lw_model_output(model, i);
    size_t bytes = dense_bytes(output->type, &output->shape);
    for (size_t at = 0; at < bytes; at++) hash = hash * 31 + ((const uint8_t *)output->data)[at];
  }
  return 2 * hash + 1;
}

uint64_t run_signature(lw_model *model, int32_t index, int pass) {
  const lw_signature *signature = &lw_model_describe(model)->signatures[index];
  lw_model_select(model, index);
  for (int32_t i = 0; i < signature->input_count; i++)
    if (!feed(model, i, &signature->inputs[i], pass)) return 0;
  lw_model_start(model);
  for (int slice = 0; slice < MOST_SLICES && !lw_model_done(model); slice++)
    if (lw_model_step(model, SLICE_CYCLES) != LW_OK) return 0;
  return lw_model_done(model) ? hash_outputs(model, signature->output_count) : 0;
}
