// A model's life outside its runs: creation, loading and disposal.
#include "runtime/model.h"

#include <stdlib.h>
#include <string.h>

#include "import/import.h"
#include "passes/passes.h"

lw_model *lw_model_create(const lw_options *options) {
  lw_model *model = aligned_alloc(alignof(lw_model), sizeof(lw_model));
  if (!model) return NULL;
  memset(model, 0, sizeof *model);
  if (options) model->options = *options;
  model->options.threads = MIN(MAX(model->options.threads, 1), LW_MAX_THREADS);
  model->program.graph.arena = &model->arena;
  model->program.graph.model_arena = &model->arena;
  return model;
}

void lw_model_destroy(lw_model *model) {
  if (!model) return;
  model_drop_plans(model);
  model_settle_state(model, false);
  for (Slot *slot = model->code.slots; slot; slot = slot->next) {
    buffer_free(&slot->buffer);
    buffer_free(&slot->spare);
  }
  buffer_free(&model->workspace);
  arena_clear(&model->run_arena);
  arena_clear(&model->temporary);
  arena_clear(&model->arena);
  free(model);
}

const char *lw_model_error(const lw_model *model) {
  return model->failure.message;
}

lw_status lw_model_status(const lw_model *model) {
  return model->failure.status;
}

lw_status model_attempt(lw_model *model, void (*body)(void *), void *argument) {
  if (!attempt(&model->failure, body, argument)) {
    if (model->active) failure_describe_node(&model->failure, model->active);
    model->active = NULL;
    model->fault.is_set = false;
    model_abandon_tracing(model);
  }
  return model->failure.status;
}

typedef struct Registration {
  lw_model *model;
  const lw_operator *custom;
} Registration;

static void add_operator(void *argument) {
  const Registration *registration = argument;
  Program *program = &registration->model->program;
  *arena_push(program->graph.arena, program->operators, program->operator_count) =
      *registration->custom;
}

lw_status lw_model_add_operator(lw_model *model, const lw_operator *custom) {
  return model_attempt(model, add_operator, &(Registration){model, custom});
}

static void import_file(void *argument) {
  lw_model *model = argument;
  File *file = &model->file;
  char head[8] = {0};
  require(file->source.size > 0, "the model file is empty");
  file_read(file, 0, head, (size_t)MIN(sizeof head, file->source.size));
  file_enable_cache(file, &model->temporary);
  // An ONNX file has no signature, so it is whatever is not TFLite.
  if (memcmp(head + 4, "TFL3", 4) == 0)
    import_tflite(&model->program, file, &model->temporary);
  else
    import_onnx(&model->program, file, &model->temporary);
}

lw_status lw_model_import(lw_model *model, const lw_file *file) {
  model->file.source = *file;
  lw_status status = model_attempt(model, import_file, model);
  const Origin *origin = model->program.graph.origin;
  if (status != LW_OK && origin) failure_describe_node(&model->failure, &(Node){.origin = origin});
  model->file.pages = NULL;
  arena_clear(&model->temporary);
  return status;
}

const lw_model_info *lw_model_describe(const lw_model *model) {
  return &model->program.info;
}

const char *lw_model_external_name(const lw_model *model, int32_t index) {
  return index < model->program.external_count ? model->program.external_files[index]->name : NULL;
}

void lw_model_set_external(lw_model *model, int32_t index, const lw_file *file) {
  model->program.external_files[index]->source = *file;
}

static void create_ports(lw_model *model, int32_t index) {
  const lw_signature *signature = &model->program.info.signatures[index];
  const Entry *entry = &model->program.entries[index];
  Code *code = &model->code;
  Ports *ports = &model->ports[index];
  ports->inputs = arena_array(&model->arena, Slot *, (size_t)signature->input_count);
  for (int i = 0; i < signature->input_count; i++)
    ports->inputs[i] = code_slot(code, &code->values[entry->inputs[i]->id]);
  Results *results = &ports->results;
  results->count = signature->output_count;
  results->slots = arena_array(&model->arena, Slot *, (size_t)results->count);
  results->state = arena_array(&model->arena, Slot *, (size_t)results->count);
  results->wanted = arena_array(&model->arena, bool, (size_t)results->count);
  for (int i = 0; i < results->count; i++) {
    results->slots[i] = code_new_slot(code);
    results->wanted[i] = true;
  }
}

static bool has_fixed_inputs(const lw_signature *signature) {
  for (int i = 0; i < signature->input_count; i++) {
    const Shape *shape = &signature->inputs[i].shape;
    if (shape->rank < 0) return false;
    for (int axis = 0; axis < shape->rank; axis++)
      if (shape->dims[axis] < 0) return false;
  }
  return true;
}

// Planning now reports a bad model at load, and spares the first run the work.
static void plan_ahead(lw_model *model) {
  const lw_signature *signature = &model->program.info.signatures[0];
  if (!has_fixed_inputs(signature)) return;
  model_initialize_state(model);
  Slot **slots = model->ports[0].inputs;
  for (int i = 0; i < signature->input_count; i++) {
    const lw_port *port = &signature->inputs[i];
    stored_bytes(port->type, &port->shape);
    slots[i]->value = (lw_tensor){port->type, port->shape, NULL};
    slots[i]->is_set = true;
  }
  lw_model_start(model);
  model_find_plan(model);
  for (int i = 0; i < signature->input_count; i++) slots[i]->is_set = false;
}

static void compile(void *argument) {
  lw_model *model = argument;
  Program *program = &model->program;
  run_load_passes(&(Loading){&program->graph, &model->temporary, &model->active},
                  model->options.skip_rewrites);
  code_index(&model->code, &program->graph);
  model->plans = arena_array(&model->arena, PlanList, (size_t)model->code.node_count);
  model->ports = arena_array(&model->arena, Ports, (size_t)program->info.signature_count);
  for (int i = 0; i < program->info.signature_count; i++) create_ports(model, i);
  model_connect_state(model);
  plan_ahead(model);
}

lw_status lw_model_compile(lw_model *model) {
  lw_status status = model_attempt(model, compile, model);
  arena_clear(&model->temporary);
  return status;
}

size_t lw_model_weight_bytes(const lw_model *model) {
  return model->arena.bytes;
}

size_t lw_model_arena_bytes(const lw_model *model) {
  size_t bytes = model->workspace.capacity + model->run_arena.bytes;
  for (const Slot *slot = model->code.slots; slot; slot = slot->next)
    bytes += slot->buffer.capacity + slot->spare.capacity;
  return bytes;
}
