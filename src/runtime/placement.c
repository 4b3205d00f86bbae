#include "runtime/placement.h"

#include "base/ranges.h"

// The memory of a tensor that is no view. Its views share it.
typedef struct Home {
  void *const *base; // NULL until placed.
  Range range;       // Empty unless this holds part of the workspace.
  int32_t last_step;
} Home;

typedef struct Placer {
  Plan *plan;
  Buffer *workspace;
  Home *homes; // By tensor id.
  Ranges ranges;
} Placer;

// The tensor that owns the memory. Views of views can be as deep as the graph, so each that is
// passed becomes a view of that one.
static Tensor *root_of(Tensor *tensor) {
  Tensor *root = tensor;
  size_t offset = 0;
  for (; root->whole; root = root->whole) offset += root->view_offset;
  while (tensor != root) {
    Tensor *whole = tensor->whole;
    size_t within = tensor->view_offset;
    tensor->whole = root;
    tensor->view_offset = offset;
    offset -= within;
    tensor = whole;
  }
  return root;
}

static Home *home_of(const Placer *placer, Tensor *tensor) {
  return &placer->homes[root_of(tensor)->id];
}

static void bind(Placer *placer, Tensor *tensor) {
  Tensor *root = root_of(tensor);
  size_t offset = tensor->view_offset;
  const Home *home = &placer->homes[root->id];
  Plan *plan = placer->plan;
  plan->bindings[plan->binding_count++] =
      root->is_constant ? (Binding){tensor, &root->data, offset}
                        : (Binding){tensor, home->base, home->range.offset + offset};
}

static void settle_in_slots(Placer *placer) {
  Plan *plan = placer->plan;
  for (int i = 0; i < plan->import_count; i++) {
    const Import *import = &plan->imports[i];
    if (import->tensor->is_constant) continue;
    home_of(placer, import->tensor)->base = &import->slot->buffer.data;
    bind(placer, import->tensor);
  }
  for (int i = 0; i < plan->export_count; i++) {
    Export *export = &plan->exports[i];
    Home *home = &placer->homes[export->tensor->id];
    export->is_copied =
        export->tensor->is_constant || (home->base && home->base != &export->buffer->data);
    if (!export->is_copied) home->base = &export->buffer->data;
  }
}

static void find_lifetimes(Placer *placer) {
  for (int32_t index = 0; index < placer->plan->step_count; index++) {
    const Node *node = placer->plan->steps[index].step.node;
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i]) home_of(placer, node->inputs[i])->last_step = index;
    for (int i = 0; i < node->output_count; i++)
      home_of(placer, node->outputs[i])->last_step = index;
  }
}

static bool matches_in_place(const Tensor *input, const Tensor *output) {
  return tensor_is_dense(input) && type_size(input->type) == type_size(output->type) &&
         shape_equal(&input->shape, &output->shape);
}

// The memory of an input that this step is the last to read, and reads only element for element.
static Home *find_overwritable(const Placer *placer, const Node *node, int32_t index,
                               size_t bytes) {
  enum { MOST_INPUTS_TRIED = 4 };
  for (int i = 0; i < MIN(node->input_count, MOST_INPUTS_TRIED); i++) {
    if (!node->inputs[i]) continue;
    Home *home = home_of(placer, node->inputs[i]);
    bool is_safe = home->last_step == index && home->range.bytes == bytes;
    for (int other = 0; other < node->input_count && is_safe; other++) {
      Tensor *input = node->inputs[other];
      if (input && home_of(placer, input) == home)
        is_safe = input->view_offset == 0 && matches_in_place(input, node->outputs[0]);
    }
    if (is_safe) return home;
  }
  return NULL;
}

static void place_output(Placer *placer, const Node *node, int32_t index, int output) {
  Tensor *root = root_of(node->outputs[output]);
  Home *home = &placer->homes[root->id];
  if (home->base || root->is_constant) return;
  home->base = &placer->workspace->data;
  size_t bytes = tensor_is_dense(root) ? tensor_bytes(root)
                                       : checked_multiply(shape_rows(&root->shape),
                                                          root->row_stride * type_size(root->type));
  bytes = round_up(bytes, CACHE_LINE_BYTES);
  bool may_overwrite = (node->op->flags & OP_IN_PLACE) && root == node->outputs[0];
  Home *donor = may_overwrite ? find_overwritable(placer, node, index, bytes) : NULL;
  if (donor) {
    home->range = donor->range;
    donor->range.bytes = 0;
  } else {
    home->range = ranges_take(&placer->ranges, bytes);
  }
}

static void release_ended(Placer *placer, Tensor *const *tensors, int count, int32_t index) {
  for (int i = 0; i < count; i++) {
    Home *home = tensors[i] ? home_of(placer, tensors[i]) : NULL;
    if (!home || home->last_step != index) continue;
    ranges_give_back(&placer->ranges, home->range);
    home->range.bytes = 0;
  }
}

void place_tensors(Plan *plan, Buffer *workspace, size_t reserved_bytes) {
  size_t tensor_count = (size_t)plan->graph.tensor_count;
  size_t binding_count = (size_t)plan->import_count;
  for (int32_t index = 0; index < plan->step_count; index++)
    binding_count += (size_t)plan->steps[index].step.node->output_count;
  plan->bindings = arena_array(&plan->arena, Binding, binding_count);

  Placer placer = {plan, workspace, arena_array(&plan->arena, Home, tensor_count),
                   .ranges.end = reserved_bytes};
  settle_in_slots(&placer);
  find_lifetimes(&placer);
  for (int32_t index = 0; index < plan->step_count; index++) {
    PlannedStep *planned = &plan->steps[index];
    const Node *node = planned->step.node;
    for (int i = 0; i < node->output_count; i++) {
      place_output(&placer, node, index, i);
      bind(&placer, node->outputs[i]);
    }
    Range scratch = ranges_take(&placer.ranges, planned->step.scratch_bytes);
    planned->scratch_offset = scratch.offset;
    ranges_give_back(&placer.ranges, scratch);
    release_ended(&placer, node->inputs, node->input_count, index);
    release_ended(&placer, node->outputs, node->output_count, index);
  }
  plan->workspace_bytes = placer.ranges.end;
  arena_release(&plan->arena, placer.homes, tensor_count * sizeof(Home));
}
