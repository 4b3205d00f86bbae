#include "ops/custom.h"

#include <string.h>

const lw_operator *custom_find(const Program *program, const char *domain, const char *name,
                               int type) {
  for (int i = 0; i < program->operator_count; i++) {
    const lw_operator *custom = &program->operators[i];
    bool serves_type = type == ANY_TYPE || !custom->types || (custom->types >> type & 1);
    if (serves_type && !strcmp(custom->name, name) && !strcmp(custom->domain, domain)) {
      return custom;
    }
  }
  return NULL;
}

static const lw_operator *registration_for(const Node *node) {
  const CustomParams *params = node->params;
  const Tensor *first = optional_input(node, 0);
  const lw_operator *custom = custom_find(params->program, params->domain, params->name,
                                          first ? (int)first->type : ANY_TYPE);
  if (!custom) fail_unsupported("it is not registered for %s", type_name(first->type));
  return custom;
}

// The user's view of the node. `tensors` has room for its inputs and then its outputs.
static lw_call describe_call(const Node *node, const lw_operator *custom, lw_tensor *tensors,
                             bool with_data) {
  const CustomParams *params = node->params;
  for (int i = 0; i < node->input_count + node->output_count; i++) {
    const Tensor *tensor =
        i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
    tensors[i] = tensor ? (lw_tensor){tensor->type, tensor->shape, with_data ? tensor->data : NULL}
                        : (lw_tensor){.shape.rank = -1};
  }
  return (lw_call){.context = custom->context,
                   .input_count = node->input_count,
                   .output_count = node->output_count,
                   .attribute_count = params->attribute_count,
                   .inputs = tensors,
                   .outputs = tensors + node->input_count,
                   .attributes = params->attributes};
}

static void check_outcome(const char *problem) {
  if (problem) fail(LW_OPERATOR_FAILED, "%s", problem);
}

static bool is_valid_output(const lw_tensor *output) {
  const Shape *shape = &output->shape;
  if ((unsigned)output->type > LW_UINT64 || shape->rank < 0 || shape->rank > MAX_RANK) return false;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0) return false;
  }
  return true;
}

// infer has no arena, so the tensors' descriptions go on the stack.
enum { MAX_TENSORS = 256 };

static void infer_custom(Node *node) {
  if (node->input_count + node->output_count > MAX_TENSORS) {
    fail_unsupported("a custom operator may have at most %d inputs and outputs", MAX_TENSORS);
  }
  const lw_operator *custom = registration_for(node);
  lw_tensor tensors[MAX_TENSORS];
  lw_call call = describe_call(node, custom, tensors, false);
  for (int i = 0; i < node->output_count; i++) call.outputs[i].shape.rank = -1;
  check_outcome(custom->infer(&call));
  for (int i = 0; i < node->output_count; i++) {
    if (!is_valid_output(&call.outputs[i])) {
      fail(LW_OPERATOR_FAILED, "its infer() gave output %d no valid type and shape", i);
    }
    node->outputs[i]->type = call.outputs[i].type;
    node->outputs[i]->shape = call.outputs[i].shape;
  }
}

static void run_custom(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const lw_operator *custom = registration_for(work->node);
  lw_tensor tensors[MAX_TENSORS];
  lw_call call = describe_call(work->node, custom, tensors, true);
  check_outcome(custom->run(&call));
}

static void prepare_custom(Step *step, const Node *node) {
  // The user's code is of unknown cost. A high guess makes a run pause often enough to be aborted.
  enum { CALL_CYCLES = 1000000 };
  step->routine = ((const CustomParams *)node->params)->name;
  step_add_stage(step, run_custom, 1, CALL_CYCLES);
}

const Op op_custom = {
    .name = "Custom",
    .params_size = sizeof(CustomParams),
    .flags = OP_NEVER_FOLD,
    .infer = infer_custom,
    .prepare = prepare_custom,
};
