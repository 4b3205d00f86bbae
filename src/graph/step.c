#include "graph/step.h"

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

void step_prepare(Step *step) {
  const Node *node = step->node;
  bool has_work = false;
  for (int i = 0; i < node->output_count && !has_work; i++)
    has_work = tensor_count(node->outputs[i]) > 0;
  if (has_work) node->op->prepare(step, node);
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

static size_t extend(size_t *total, size_t count, size_t size) {
  size_t offset = *total;
  *total = checked_add(offset, round_up(checked_multiply(count, size), CACHE_LINE_BYTES));
  return offset;
}

size_t step_request_scratch(Step *step, size_t count, size_t size) {
  return extend(&step->scratch_bytes, count, size);
}

size_t step_request_thread_scratch(Step *step, size_t count, size_t size) {
  return extend(&step->thread_scratch_bytes, count, size);
}
