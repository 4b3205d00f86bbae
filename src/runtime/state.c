// Values that last from run to run: the model's variables, and inputs linked to outputs.
#include <string.h>

#include "runtime/model.h"

typedef struct LinkRequest {
  lw_model *model;
  StateLink link;
} LinkRequest;

static void add_link(void *argument) {
  const LinkRequest *request = argument;
  lw_model *model = request->model;
  const lw_signature *main = &model->program.info.signatures[0];
  const lw_port *output = &main->outputs[request->link.output];
  const lw_port *input = &main->inputs[request->link.input];
  if (output->type != input->type)
    fail(LW_INVALID_INPUT, "state output \"%s\" is %s, but input \"%s\" is %s", output->name,
         type_name(output->type), input->name, type_name(input->type));
  for (int i = 0; i < model->link_count; i++)
    if (model->links[i].input == request->link.input ||
        model->links[i].output == request->link.output)
      fail(LW_INVALID_INPUT, "state links \"%s\" or \"%s\" twice", output->name, input->name);
  *arena_push(&model->arena, model->links, model->link_count) = request->link;
}

lw_status lw_model_link_state(lw_model *model, int32_t output, int32_t input) {
  return model_attempt(model, add_link, &(LinkRequest){model, {output, input}});
}

// The axis named so; or else the first open one, if that leads or the model takes an open batch.
static int batch_axis(const lw_signature *signature, const lw_port *port) {
  int first_open = -1;
  for (int axis = port->shape.rank - 1; axis >= 0; axis--) {
    if (port->shape.dims[axis] >= 0) continue;
    if (port->dim_names[axis] && strstr(port->dim_names[axis], "batch")) return axis;
    first_open = axis;
  }
  for (int i = 0; i < signature->input_count; i++) {
    const Shape *shape = &signature->inputs[i].shape;
    if (shape->rank > 1 && shape->dims[0] < 0) return first_open;
  }
  return first_open == 0 ? 0 : -1;
}

static void start_as_zeros(const lw_signature *signature, const lw_port *port, Slot *slot) {
  if (port->shape.rank < 0)
    fail(LW_INVALID_INPUT,
         "state input \"%s\" has no declared shape, so its first run needs a feed", port->name);
  Shape shape = port->shape;
  int batch = batch_axis(signature, port);
  for (int axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] < 0) shape.dims[axis] = axis == batch;
  void *data = slot_assign(slot, port->type, &shape);
  // A quantized zero is its zero point.
  bool has_zero_point = port->quantization.count == 1 && type_is_8_bit_integer(port->type);
  memset(data, has_zero_point ? port->quantization.zero_points[0] : 0,
         stored_bytes(port->type, &shape));
}

void model_initialize_state(lw_model *model) {
  const lw_signature *main = &model->program.info.signatures[0];
  for (int i = 0; i < model->link_count && model->signature == 0; i++) {
    int32_t input = model->links[i].input;
    Slot *slot = model->ports[0].inputs[input];
    if (!slot->is_set) start_as_zeros(main, &main->inputs[input], slot);
  }
  if (model->has_variables_set) return;
  for (Slot *slot = model->code.slots; slot; slot = slot->next) {
    const Tensor *initial = slot->initial;
    if (!initial) continue;
    memcpy(slot_assign(slot, initial->type, &initial->shape), initial->data, tensor_bytes(initial));
  }
  model->has_variables_set = true;
}

void model_connect_state(lw_model *model) {
  Ports *ports = &model->ports[0];
  for (int i = 0; i < model->link_count; i++) {
    const StateLink *link = &model->links[i];
    ports->inputs[link->input]->is_persistent = true;
    ports->results.state[link->output] = ports->inputs[link->input];
    ports->results.wanted[link->output] = false;
  }
}

void model_settle_state(lw_model *model, bool is_finished) {
  for (Slot *slot = model->code.slots; slot; slot = slot->next) slot_settle(slot, is_finished);
}

void lw_model_reset(lw_model *model) {
  model_settle_state(model, false);
  for (Slot *slot = model->code.slots; slot; slot = slot->next)
    if (slot->is_persistent) slot->is_set = false;
  model->has_variables_set = false;
}
