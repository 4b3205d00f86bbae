#include "runtime/plan.h"

#include <string.h>

#include "runtime/appends.h"
#include "runtime/placement.h"
#include "runtime/views.h"

// What one plan may precompute from constants and shapes.
enum { FOLD_BUDGET_BYTES = 4 << 20, FOLD_BUDGET_CYCLES = 1 << 26 };

// What a step costs before it touches an element.
enum { STEP_OVERHEAD_CYCLES = 100 };

Plan *plan_create(Arena *model_arena) {
  Arena arena = {0};
  Plan *plan = arena_new(&arena, Plan);
  plan->arena = arena;
  plan->graph = (Graph){.arena = &plan->arena,
                        .is_concrete = true,
                        .fold_budget = FOLD_BUDGET_BYTES,
                        .fold_cycles = FOLD_BUDGET_CYCLES,
                        .model_arena = model_arena};
  return plan;
}

void plan_destroy(Plan *plan) {
  Arena arena = plan->arena;
  arena_clear(&arena);
}

bool plan_fits(const Plan *plan) {
  for (int i = 0; i < plan->import_count; i++) {
    const Slot *slot = plan->imports[i].slot;
    const Tensor *tensor = plan->imports[i].tensor;
    if (!slot->is_set || slot->value.type != tensor->type ||
        !shape_equal(&slot->value.shape, &tensor->shape))
      return false;
    if (tensor->is_constant &&
        (slot->room.length || memcmp(slot->value.data, tensor->data, tensor_bytes(tensor)) != 0))
      return false;
  }
  return true;
}

static void prepare_step(Plan *plan, const Node *node) {
  PlannedStep *planned = &plan->steps[plan->step_count++];
  Step *step = &planned->step;
  *step = (Step){.node = node, .arena = &plan->arena, .model_arena = plan->graph.model_arena};
  planned->cycles = STEP_OVERHEAD_CYCLES + (is_settled_by_view(node) ? 0 : step_prepare(step));
  for (int i = 0; i < step->stage_count; i++)
    if (stage_is_shareable(&step->stages[i]))
      plan->shareable_cycles += stage_cycles(&step->stages[i]);
  plan->thread_scratch_bytes = MAX(plan->thread_scratch_bytes, step->thread_scratch_bytes);
}

static void drop_idle_steps(Plan *plan) {
  int kept = 0;
  for (int i = 0; i < plan->step_count; i++)
    if (plan->steps[i].step.stage_count > 0) plan->steps[kept++] = plan->steps[i];
  plan->step_count = kept;
}

void plan_finish(Plan *plan, Buffer *workspace, int threads, const Node **active) {
  choose_appends(plan);
  choose_views(&plan->graph);
  size_t node_count = 0;
  for (const Node *node = plan->graph.first; node; node = node->next) node_count++;
  plan->steps = arena_array(&plan->arena, PlannedStep, node_count);
  for (*active = plan->graph.first; *active; *active = (*active)->next) prepare_step(plan, *active);
  place_tensors(plan, workspace, checked_multiply(plan->thread_scratch_bytes, (size_t)threads));
  drop_idle_steps(plan);
}

void plan_bind(const Plan *plan, Buffer *workspace) {
  buffer_reserve(workspace, plan->workspace_bytes);
  for (int i = 0; i < plan->import_count; i++) {
    const Tensor *grown = plan->imports[i].tensor->whole;
    slot_arrange(plan->imports[i].slot, grown ? grown->room : (Room){0});
  }
  for (int i = 0; i < plan->export_count; i++)
    buffer_reserve(plan->exports[i].buffer, plan->exports[i].bytes);
  for (int i = 0; i < plan->binding_count; i++) {
    const Binding *binding = &plan->bindings[i];
    binding->tensor->data = (char *)*binding->base + binding->offset;
  }
}

void plan_commit(const Plan *plan) {
  for (int i = 0; i < plan->export_count; i++) {
    const Export *export = &plan->exports[i];
    const Tensor *tensor = export->tensor;
    Slot *slot = export->slot;
    if (export->is_copied) memcpy(export->buffer->data, tensor->data, export->bytes);
    if (plan->next_position != END_OF_RUN) slot_save(slot);
    if (export->buffer == &slot->spare) slot_swap_buffers(slot);
    slot->value = (lw_tensor){tensor->type, tensor->shape, slot->buffer.data};
    slot->room = tensor->room;
    slot->is_set = true;
    slot->is_known = export->is_known;
  }
}
