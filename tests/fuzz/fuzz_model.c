// The libFuzzer target: takes any bytes through import, compilation and two runs of each signature.
// A model may fail at any point, but only by returning a status.
#include "drive.h"
#include "kernels/pairs.h"
#include "runtime/model.h"

enum { MOST_SIGNATURES = 3, MOST_STEP_CYCLES = 2000000, MOST_ALLOCATED_BYTES = 4 << 20 };

// Nothing interrupts a step, and a few bytes can ask for hours of honest work: a pooling window as
// wide as its padded input, say. So a step that takes long without saying so is what times out.
static void refuse_long_step(void *context, const lw_step_info *finished) {
  const lw_model *model = context;
  if (!finished && model->plan->steps[model->next_step - 1].cycles > MOST_STEP_CYCLES)
    fail(LW_OPERATOR_FAILED, "too slow to fuzz");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  pairs_enable(true);
  lw_model *model = lw_model_create(&(lw_options){0});
  lw_model_observe(model, refuse_long_step, model);
  if (load_bytes(model, bytes, size) == LW_OK) {
    for (int32_t i = 0; i < lw_model_describe(model)->signature_count && i < MOST_SIGNATURES; i++) {
      run_signature(model, i, 0);
      run_signature(model, i, 1);
    }
  }
  lw_model_destroy(model);
  return 0;
}

// Large allocations fail, as they do in a page, so that large but valid shapes are not findings.
bool allocation_fails(size_t bytes) {
  return bytes > MOST_ALLOCATED_BYTES;
}
