#include "runtime/tracer.h"

#include "graph/constant.h"
#include "ops/control.h"

// A constant up to this size stays one in the next segment, where it may decide more shapes.
enum { MOST_KNOWN_ELEMENTS = 64 };

static Value *value_of(const Tracer *tracer, const Tensor *source) {
  return &tracer->code->values[source->id];
}

static Tensor *remember(Tracer *tracer, Value *value, Tensor *traced, bool is_written) {
  if (!value->traced || is_written)
    *arena_push(&tracer->plan->arena, tracer->touched, tracer->touched_count) =
        (struct Touched){value, is_written};
  return value->traced = traced;
}

static Tensor *import_slot(Tracer *tracer, Slot *slot, bool as_constant) {
  Plan *plan = tracer->plan;
  const lw_tensor *held = &slot->value;
  Tensor *tensor;
  if (as_constant) {
    if (slot->room.length) slot_arrange(slot, (Room){0});
    tensor = constant_new(&plan->graph, held->type, held->shape, held->data);
  } else {
    tensor = graph_tensor(&plan->graph);
    tensor->type = held->type;
    tensor->shape = held->shape;
    tensor->row_stride = (size_t)shape_last(&held->shape);
  }
  *arena_push(&plan->arena, plan->imports, plan->import_count) = (Import){slot, tensor};
  slot->last_reader = plan;
  return tensor;
}

static Tensor *copy_constant(Graph *graph, const Tensor *source) {
  Tensor *copy = graph_tensor(graph);
  copy->type = source->type;
  copy->shape = source->shape;
  copy->data = source->data;
  copy->row_stride = source->row_stride;
  copy->is_constant = true;
  copy->storage = source->storage;
  return copy;
}

static Tensor *look_up(Tracer *tracer, const Tensor *source) {
  if (!source) return NULL;
  Value *value = value_of(tracer, source);
  if (value->traced) return value->traced;
  if (source->is_constant)
    return remember(tracer, value, copy_constant(&tracer->plan->graph, source), false);
  require(value->slot && value->slot->is_set, "a value is read before it is written");
  return remember(tracer, value, import_slot(tracer, value->slot, value->slot->is_known), false);
}

// A constant with the tensor's elements, or NULL if they have yet to be computed.
static Tensor *pin(Tracer *tracer, Tensor *tensor) {
  if (tensor->is_constant) return tensor;
  if (tensor_count(tensor) == 0)
    return constant_new(&tracer->plan->graph, tensor->type, tensor->shape, NULL);
  for (int i = tracer->plan->import_count - 1; i >= 0 && !tensor->producer; i--) {
    Import import = tracer->plan->imports[i];
    if (import.tensor == tensor && import.slot->value.data)
      return import_slot(tracer, import.slot, true);
  }
  return NULL;
}

// Makes tracer->current the node with concrete inputs. Returns false if it must wait for data.
static bool gather_inputs(Tracer *tracer, const Node *source) {
  Tensor **inputs = tracer->current.inputs;
  if (source->input_count > tracer->input_capacity) {
    tracer->input_capacity = 2 * source->input_count;
    inputs = arena_array(&tracer->plan->arena, Tensor *, (size_t)tracer->input_capacity);
  }
  tracer->current = (Node){.op = source->op, .origin = source->origin, .inputs = inputs};
  *tracer->active = &tracer->current;
  for (int i = 0; i < source->input_count; i++) {
    bool is_target = i == 0 && source->op == &op_write;
    inputs[i] = is_target ? NULL : look_up(tracer, source->inputs[i]);
    if (inputs[i] && op_needs_value(source->op, i)) {
      inputs[i] = pin(tracer, inputs[i]);
      if (!inputs[i]) return false;
      value_of(tracer, source->inputs[i])->traced = inputs[i];
    }
    tracer->current.input_count++;
  }
  return true;
}

static void export_to(Tracer *tracer, Slot *slot, Tensor *tensor, bool may_stay_known) {
  Plan *plan = tracer->plan;
  if (type_is_4_bit(tensor->type)) fail_unsupported("4-bit tensors can only be weights");
  tensor->is_output = true;
  bool keeps_old = slot->is_persistent || slot->last_reader == plan;
  *arena_push(&plan->arena, plan->exports, plan->export_count) = (Export){
      .slot = slot,
      .tensor = tensor,
      .buffer = keeps_old ? &slot->spare : &slot->buffer,
      .bytes = tensor_bytes(tensor),
      .is_known = may_stay_known && !slot->is_persistent && tensor->is_constant &&
                  tensor_count(tensor) <= MOST_KNOWN_ELEMENTS,
  };
}

// A loop's variables are handed on as plain data, so that one plan serves every later turn.
static void end_segment(Tracer *tracer, int32_t next_position, bool closes_loop) {
  tracer->plan->next_position = next_position;
  for (int i = 0; i < tracer->touched_count; i++) {
    Value *value = tracer->touched[i].value;
    if (!tracer->touched[i].is_written || !value->traced) continue;
    bool is_live = value->made_at < next_position && next_position <= value->last_read;
    bool is_variable = value->made_at < 0;
    if (is_live || (value->slot && value->slot->is_persistent))
      export_to(tracer, code_slot(tracer->code, value), value->traced,
                !(closes_loop && is_variable));
    value->traced = NULL;
  }
}

static void end_run(Tracer *tracer, const Node *node) {
  const Results *results = tracer->results;
  tracer->plan->results = results;
  tracer->plan->wanted = arena_copy(&tracer->plan->arena, results->wanted, (size_t)results->count);
  for (int i = 0; i < results->count; i++) {
    if (results->state[i])
      export_to(tracer, results->state[i], look_up(tracer, node->inputs[i]), false);
    if (results->wanted[i])
      export_to(tracer, results->slots[i], look_up(tracer, node->inputs[i]), false);
  }
  end_segment(tracer, END_OF_RUN, false);
}

static bool is_true(const Tensor *condition) {
  require(tensor_count(condition) == 1, "a condition must have one element");
  return constant_real_at(condition, 0) != 0;
}

static void trace_node(Tracer *tracer, const Node *node) {
  Graph *graph = &tracer->plan->graph;
  Tensor **inputs = tracer->current.inputs;
  if (node->op == &op_write) {
    remember(tracer, value_of(tracer, node->inputs[0]), inputs[1], true);
    return;
  }
  graph->origin = node->origin;
  Tensor **outputs = node->op == &op_read ? inputs
                                          : emit_node(graph, node->op, node->params, inputs,
                                                      node->input_count, node->output_count);
  for (int i = 0; i < node->output_count; i++)
    remember(tracer, value_of(tracer, node->outputs[i]), outputs[i], true);
}

void trace_segment(Tracer *tracer, int32_t position) {
  for (;; position++) {
    const Node *node = tracer->code->nodes[position];
    if (node->op == &op_label || node->op == &op_persistent) continue;
    if (node->op == &op_return) {
      *tracer->active = NULL;
      end_run(tracer, node);
      return;
    }
    if (!gather_inputs(tracer, node)) {
      end_segment(tracer, position, false);
      return;
    }
    if (node->op != &op_jump) {
      trace_node(tracer, node);
    } else if (node->input_count == 0 || !is_true(tracer->current.inputs[0])) {
      int32_t target = label_position(((const JumpParams *)node->params)->target);
      if (target < position) {
        end_segment(tracer, target, true);
        return;
      }
      position = target;
    }
  }
}

void tracer_forget(Tracer *tracer) {
  for (int i = 0; i < tracer->touched_count; i++) tracer->touched[i].value->traced = NULL;
  for (int i = 0; i < tracer->plan->import_count; i++)
    tracer->plan->imports[i].slot->last_reader = NULL;
}
