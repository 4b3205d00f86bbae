// Exports that run the model.
#include "boundary.h"

IMPORT(observe) void host_observe(void *context, const lw_step_info *step);

enum { STEP_PAUSED = -1 };

// JavaScript writes an input's shape here before it calls setInput().
static lw_shape input_shape;

EXPORT(inputShape) lw_shape *js_input_shape_address(void) {
  return &input_shape;
}

EXPORT(select) void js_select_signature(int32_t signature) {
  lw_model_select(current_model, signature);
}

EXPORT(setInput) void *js_set_input(int32_t index) {
  return lw_model_set_input(current_model, index, &input_shape);
}

EXPORT(status) lw_status js_last_status(void) {
  return lw_model_status(current_model);
}

EXPORT(wantOutput) void js_want_output(int32_t index, bool wanted) {
  lw_model_want_output(current_model, index, wanted);
}

EXPORT(start) void js_start(void) {
  lw_model_start(current_model);
}

// Returns a status, or STEP_PAUSED if there is more to do.
EXPORT(step) int32_t js_step(double budget) {
  lw_status status = lw_model_step(current_model, budget);
  return status == LW_OK && !lw_model_done(current_model) ? STEP_PAUSED : (int32_t)status;
}

EXPORT(output) const lw_tensor *js_output(int32_t index) {
  return lw_model_output(current_model, index);
}

EXPORT(reset) void js_reset(void) {
  lw_model_reset(current_model);
}

EXPORT(observe) void js_observe(bool is_on) {
  lw_model_observe(current_model, is_on ? host_observe : NULL, NULL);
}
