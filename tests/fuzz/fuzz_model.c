// The libFuzzer target: takes any bytes through import, compilation and two runs of each signature.
// A model may fail at any point, but only by returning a status.
#include <string.h>

#include "base/types.h"
#include "lanewise.h"

// A valid model may well loop for ever, or take long over a large input.
enum { MOST_SLICES = 20, SLICE_CYCLES = 100000, MOST_SIGNATURES = 3, MOST_INPUT_BYTES = 1 << 16 };

static bool read_bytes(void *bytes, uint64_t offset, void *destination, size_t count) {
  memcpy(destination, (const char *)bytes + offset, count);
  return true;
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
  return data && bytes <= MOST_INPUT_BYTES && memset(data, pass, bytes);
}

// Reading each output's last byte lets the sanitizer check that its shape is true.
static void touch_outputs(const lw_model *model, const lw_signature *signature) {
  for (int32_t i = 0; i < signature->output_count; i++) {
    const lw_tensor *output = lw_model_output(model, i);
    size_t bytes = dense_bytes(output->type, &output->shape);
    if (bytes) (void)((const volatile char *)output->data)[bytes - 1];
  }
}

static void run(lw_model *model, int32_t index, int pass) {
  const lw_signature *signature = &lw_model_describe(model)->signatures[index];
  lw_model_select(model, index);
  for (int32_t i = 0; i < signature->input_count; i++)
    if (!feed(model, i, &signature->inputs[i], pass)) return;
  lw_model_start(model);
  for (int slice = 0; slice < MOST_SLICES && !lw_model_done(model); slice++)
    if (lw_model_step(model, SLICE_CYCLES) != LW_OK) return;
  if (lw_model_done(model)) touch_outputs(model, signature);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  lw_model *model = lw_model_create(&(lw_options){0});
  lw_file file = {size, read_bytes, (void *)bytes};
  if (lw_model_import(model, &file) == LW_OK && lw_model_compile(model) == LW_OK) {
    for (int32_t i = 0; i < lw_model_describe(model)->signature_count && i < MOST_SIGNATURES; i++) {
      run(model, i, 0);
      run(model, i, 1);
    }
  }
  lw_model_destroy(model);
  return 0;
}

// Large allocations fail, as they do in a page, so that large but valid shapes are not findings.
const char *__asan_default_options(void) { // NOLINT(bugprone-reserved-identifier)
  return "allocator_may_return_null=1:max_allocation_size_mb=24";
}
