#include "runtime/appends.h"

#include "ops/attention_product.h"
#include "ops/movement.h"

// Rises in steps of at least an eighth, so that moving to a larger room is rare.
static int32_t room_for(int32_t length) {
  int64_t step = 32;
  while (step * 8 < length) step *= 2;
  return checked_dim((length + step - 1) / step * step);
}

// Whether the tensor is the one way in which the plan reads the slot.
static bool is_sole_import(const Plan *plan, const Tensor *tensor, const Slot *slot) {
  int count = 0;
  for (int i = 0; i < plan->import_count; i++) {
    const Import *import = &plan->imports[i];
    if ((import->slot == slot) != (import->tensor == tensor)) return false;
    count += import->slot == slot;
  }
  return count == 1 && !tensor->is_constant;
}

// By tensor id: how often it is read as keys or values. One export counts too, but not two.
static int32_t *count_honoured_uses(Plan *plan) {
  int32_t *counts = arena_array(&plan->arena, int32_t, (size_t)plan->graph.tensor_count);
  for (int i = 0; i < plan->export_count; i++) {
    int32_t *count = &counts[plan->exports[i].tensor->id];
    *count = *count ? INT32_MIN : 1;
  }
  for (const Node *node = plan->graph.first; node; node = node->next) {
    int operands = node->op == &op_attention_product ? 3 : node->op == &op_batched_product ? 2 : 0;
    for (int i = 1; i < operands; i++) counts[node->inputs[i]->id]++;
  }
  return counts;
}

void choose_appends(Plan *plan) {
  // An earlier plan must leave the old value whole, in case a later one fails.
  if (plan->next_position != END_OF_RUN) return;
  int32_t *honoured = NULL;
  for (int i = 0; i < plan->export_count; i++) {
    Export *export = &plan->exports[i];
    Tensor *present = export->tensor;
    const Node *concat = produced_by(present, &op_concat);
    if (!concat || !export->slot->is_persistent) continue;
    if (!honoured) honoured = count_honoured_uses(plan);
    Tensor *past = concat->inputs[0];
    int32_t axis = ((const AxisParams *)concat->params)->axis;
    if (honoured[present->id] != present->uses || past->uses > 1 ||
        axis == present->shape.rank - 1 || !is_sole_import(plan, past, export->slot))
      continue;
    present->room = (Room){axis, room_for(present->shape.dims[axis])};
    past->whole = present;
    export->buffer = &export->slot->buffer;
  }
}
