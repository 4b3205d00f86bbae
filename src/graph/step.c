#include "graph/step.h"

// Minutes of work, during which a run cannot be aborted.
#define MOST_STEP_CYCLES 1e12f

// Only the likes of a vast pad or dilation need far more scratch than their tensors hold.
enum { FREE_SCRATCH_BYTES = 128 << 20, MOST_SCRATCH_PER_BYTE = 64 };

void work_report(const Work *work, const char *format, int64_t value) {
  if (atomic_exchange(&work->fault->is_set, true)) return;
  work->fault->format = format;
  work->fault->value = value;
}

void fault_raise(Fault *fault) {
  if (!atomic_load_explicit(&fault->is_set, memory_order_relaxed)) return;
  fault->is_set = false;
  fail_invalid(fault->format, (long long)fault->value);
}

float step_prepare(Step *step) {
  const Node *node = step->node;
  bool has_work = false;
  for (int i = 0; i < node->output_count && !has_work; i++)
    has_work = tensor_count(node->outputs[i]) > 0;
  if (has_work) node->op->prepare(step, node);
  float cycles = 0;
  for (int i = 0; i < step->stage_count; i++) cycles += stage_cycles(&step->stages[i]);
  if (cycles > MOST_STEP_CYCLES) fail_unsupported("one operator would take over 10^12 cycles");
  return cycles;
}

void step_add_stage(Step *step, StageFunction *run, size_t items, double item_cycles) {
  if (items == 0) return;
  *arena_push(step->arena, step->stages, step->stage_count) =
      (Stage){.run = run, .items = items, .item_cycles = (float)item_cycles};
}

void step_add_setup(Step *step, StageFunction *run, const void *state, double cycles) {
  step_add_stage(step, run, 1, cycles);
  step->stages[step->stage_count - 1].state = state;
}

static size_t extend(const Node *node, size_t *total, size_t count, size_t size) {
  size_t offset = *total;
  *total = checked_add(offset, round_up(checked_multiply(count, size), CACHE_LINE_BYTES));
  if (*total > FREE_SCRATCH_BYTES &&
      *total / MOST_SCRATCH_PER_BYTE > total_bytes(node->inputs, node->input_count) +
                                           total_bytes(node->outputs, node->output_count))
    fail_unsupported("one operator would need %zu bytes of scratch", *total);
  return offset;
}

size_t step_request_scratch(Step *step, size_t count, size_t size) {
  return extend(step->node, &step->scratch_bytes, count, size);
}

size_t step_request_thread_scratch(Step *step, size_t count, size_t size) {
  return extend(step->node, &step->thread_scratch_bytes, count, size);
}
