// If, Loop and Scan as jumps, and the sequences and optionals that go with them.
#include "ops/control.h"

#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/sequence.h"

static ValueKind kind_of(Call *call, const Tensor *value) {
  return onnx_facts(call->importer, value)->kind;
}

static Tensor *with_kind(Call *call, Tensor *value, ValueKind kind) {
  onnx_facts(call->importer, value)->kind = kind;
  return value;
}

// Handles are addresses, so this check is what keeps a model from making one up.
static Tensor *expect(Call *call, Tensor *value, ValueKind kind) {
  static const char *const names[] = {"a tensor", "a sequence", "an optional tensor",
                                      "an optional sequence"};
  require(value && kind_of(call, value) == kind, "expected %s", names[kind]);
  return value;
}

static Tensor **new_list(Call *call, int count) {
  return arena_array(call->importer->temporary, Tensor *, count);
}

// ---- Sequences and optionals ----

static Tensor *empty_sequence(Call *call) {
  ignore_attributes(call, "dtype");
  return with_kind(call, emit_sequence_empty(call->graph), VALUE_SEQUENCE);
}

static Tensor *insert(Call *call, Tensor *sequence, Tensor *item, Tensor *position) {
  Tensor *longer =
      emit(call->graph, &op_sequence_insert, NULL, expect(call, sequence, VALUE_SEQUENCE),
           expect(call, item, VALUE_TENSOR), position);
  return with_kind(call, longer, VALUE_SEQUENCE);
}

static Tensor *sequence_construct(Call *call) {
  Tensor *sequence = empty_sequence(call);
  for (int i = 0; i < call->input_count; i++)
    sequence = insert(call, sequence, call->inputs[i], NULL);
  return sequence;
}

static Tensor *sequence_insert(Call *call) {
  return insert(call, call->inputs[0], call->inputs[1], call->inputs[2]);
}

static Tensor *sequence_input(Call *call) {
  return expect(call, call->inputs[0], VALUE_SEQUENCE);
}

static Tensor *sequence_erase(Call *call) {
  sequence_input(call);
  return with_kind(call, apply(call, &op_sequence_erase, NULL), VALUE_SEQUENCE);
}

static Tensor *sequence_length(Call *call) {
  return emit(call->graph, &op_sequence_length, NULL, sequence_input(call));
}

static Tensor *sequence_at(Call *call) {
  return emit_sequence_at(call->graph, sequence_input(call), call->inputs[1]);
}

static Tensor *concat_from_sequence(Call *call) {
  JoinParams params = {required_int_attribute(call, "axis"), flag_attribute(call, "new_axis")};
  return emit_sequence_join(call->graph, sequence_input(call), &params);
}

static Tensor *split_to_sequence(Call *call) {
  SequenceSplitParams params = {int_attribute(call, "axis", 0), int_attribute(call, "keepdims", 1)};
  return with_kind(call, apply(call, &op_sequence_split, &params), VALUE_SEQUENCE);
}

static Tensor *optional(Call *call) {
  enum { TYPE_SEQUENCE = 4 };
  Tensor *content = call->inputs[0], *handle = emit_sequence_empty(call->graph);
  const Attribute *type = find_attribute(call, "type", ATTRIBUTE_TYPE);
  ValueKind kind = type && type->count && find_field(type->tensors[0], TYPE_SEQUENCE).number
                       ? VALUE_SEQUENCE
                       : VALUE_TENSOR;
  if (content) {
    kind = kind_of(call, content);
    require(!(kind & VALUE_OPTIONAL), "an optional cannot hold an optional");
    handle = emit(call->graph, &op_sequence_insert, NULL, handle, content);
  }
  return with_kind(call, handle, kind | VALUE_OPTIONAL);
}

static Tensor *optional_has_element(Call *call) {
  Graph *graph = call->graph;
  Tensor *value = call->inputs[0];
  bool may_be_empty = value && kind_of(call, value) & VALUE_OPTIONAL;
  Tensor *count = may_be_empty ? emit(graph, &op_sequence_length, NULL, value)
                               : constant_int(graph, value != NULL);
  return emit_cast(graph, count, LW_BOOL);
}

static Tensor *optional_get_element(Call *call) {
  Tensor *value = call->inputs[0];
  ValueKind kind = kind_of(call, value);
  if (!(kind & VALUE_OPTIONAL)) return value;
  Tensor *content = emit_sequence_at(call->graph, value, constant_int(call->graph, 0));
  return with_kind(call, content, kind & ~VALUE_OPTIONAL);
}

// ---- Variables and bodies ----

// A variable holds the one kind of value that it starts with.
static Tensor *new_variable(Call *call, Tensor *value) {
  require(value, "a value to carry is absent");
  Tensor *variable = with_kind(call, control_variable(call->graph), kind_of(call, value));
  control_write(call->graph, variable, value);
  return variable;
}

static Tensor *read_variable(Call *call, Tensor *variable) {
  return with_kind(call, control_read(call->graph, variable), kind_of(call, variable));
}

static void write_variable(Call *call, Tensor *variable, Tensor *value) {
  control_write(call->graph, variable, expect(call, value, kind_of(call, variable)));
}

static const Attribute *body_of(Call *call) {
  return required_attribute(call, "body", ATTRIBUTE_GRAPH);
}

static Tensor **inline_graph(Call *call, const Attribute *attribute, Tensor *const *inputs,
                             int input_count, int output_count) {
  const OnnxGraph *graph = attribute->graph;
  require(graph->inputs.count >= input_count && graph->outputs.count == output_count,
          "'%s' must have %d inputs and %d outputs", attribute->name, input_count, output_count);
  Scope *outer = attribute->scope;
  Scope scope = {call->importer, outer, .opset = outer->opset, .caller = outer->caller};
  onnx_bind_initializers(&scope, graph);
  for (int i = 0; i < input_count; i++) onnx_bind(&scope, graph->inputs.names[i], inputs[i]);
  return onnx_translate_nodes(&scope, graph);
}

static Tensor **inline_branch(Call *call, const char *name) {
  return inline_graph(call, required_attribute(call, name, ATTRIBUTE_GRAPH), NULL, 0,
                      call->output_count);
}

static Tensor *branch(Call *call) {
  Graph *graph = call->graph;
  Node *otherwise = control_label(graph), *end = control_label(graph);
  control_jump_unless(graph, call->inputs[0], otherwise);
  Tensor **variables = inline_branch(call, "then_branch");
  for (int i = 0; i < call->output_count; i++) variables[i] = new_variable(call, variables[i]);
  control_jump(graph, end);
  control_place(graph, otherwise);
  Tensor **results = inline_branch(call, "else_branch");
  for (int i = 0; i < call->output_count; i++) write_variable(call, variables[i], results[i]);
  control_place(graph, end);
  for (int i = 0; i < call->output_count; i++) call->outputs[i] = read_variable(call, variables[i]);
  return call->outputs[0];
}

// ---- Loops ----

// Of a turn's results, the first `carried` go to the next turn and the rest are collected.
typedef struct Loop {
  Call *call;
  Node *top, *end;
  Tensor *counter, *index;
  Tensor **variables;
  int carried, result_count;
} Loop;

// Stores the carried values, as the turn sees them, in `current`. `limit` may be absent.
static Loop begin_loop(Call *call, Tensor *limit, Tensor *const *initial, int carried,
                       int result_count, Tensor **current) {
  Graph *graph = call->graph;
  require(carried >= 0 && carried <= result_count, "the inputs and outputs do not match");
  Loop loop = {call,
               control_label(graph),
               control_label(graph),
               new_variable(call, constant_int(graph, 0)),
               .variables = new_list(call, result_count),
               carried,
               result_count};
  for (int i = 0; i < result_count; i++)
    loop.variables[i] = new_variable(call, i < carried ? initial[i] : empty_sequence(call));
  control_place(graph, loop.top);
  loop.index = control_read(graph, loop.counter);
  if (limit) control_jump_unless(graph, emit_binary(graph, FN_LESS, loop.index, limit), loop.end);
  for (int i = 0; i < carried; i++) current[i] = read_variable(call, loop.variables[i]);
  return loop;
}

// Replaces a turn's results with the last carried values and the collected sequences.
static void end_loop(const Loop *loop, Tensor **results) {
  Call *call = loop->call;
  Graph *graph = call->graph;
  for (int i = loop->carried; i < loop->result_count; i++)
    results[i] = insert(call, read_variable(call, loop->variables[i]), results[i], NULL);
  Tensor *next = emit_add(graph, loop->index, constant_int(graph, 1));
  for (int i = 0; i < loop->result_count; i++) write_variable(call, loop->variables[i], results[i]);
  control_write(graph, loop->counter, next);
  control_jump(graph, loop->top);
  control_place(graph, loop->end);
  for (int i = 0; i < loop->result_count; i++) results[i] = read_variable(call, loop->variables[i]);
}

static lw_port declared_port(Call *call, const SpanList *types, int index) {
  lw_port port = {0};
  if (index < types->count)
    onnx_read_port_type(types->spans[index], &port, call->importer->temporary);
  return port;
}

// Stacks what the body gave as its output `index`. After no turns, only its declaration tells the
// type and shape.
static Tensor *stack_collected(Call *call, Tensor *sequence, int index, int axis) {
  lw_port port = declared_port(call, &body_of(call)->graph->output_types, index);
  JoinParams params = {axis, .stacks = true, .allows_empty = true,
                       type_is_half(port.type) ? LW_FLOAT32 : port.type};
  for (int i = 0; i < port.shape.rank; i++)
    shape_append(&params.empty_item_shape, MAX(port.shape.dims[i], 0));
  return emit_sequence_join(call->graph, sequence, &params);
}

// The condition is carried like any other value, ahead of them.
static Tensor *general_loop(Call *call) {
  Graph *graph = call->graph;
  const Attribute *body = body_of(call);
  if (!call->inputs[1]) call->inputs[1] = constant_new(graph, LW_BOOL, (Shape){0}, &(bool){true});
  int carried = MAX(call->input_count - 1, 1), result_count = body->graph->outputs.count;
  require(call->output_count < result_count, "the node has more outputs than its body");
  Tensor **arguments = new_list(call, 1 + carried);
  Loop loop =
      begin_loop(call, call->inputs[0], call->inputs + 1, carried, result_count, arguments + 1);
  control_jump_unless(graph, arguments[1], loop.end);
  bool counts_in_vector = declared_port(call, &body->graph->input_types, 0).shape.rank == 1;
  arguments[0] = counts_in_vector ? emit_as_vector(graph, loop.index) : loop.index;
  Tensor **results = inline_graph(call, body, arguments, 1 + carried, result_count);
  end_loop(&loop, results);
  for (int i = 1; i <= call->output_count; i++)
    call->outputs[i - 1] = i < carried ? results[i] : stack_collected(call, results[i], i, 0);
  return call->outputs[0];
}

static int list_entry(Call *call, const char *name, int index) {
  const Attribute *list = find_attribute(call, name, ATTRIBUTE_INTS);
  if (!list) return 0;
  require(index < list->count && list->ints[index] >= -MAX_RANK && list->ints[index] < MAX_RANK,
          "entry %d of '%s' is missing or out of range", index, name);
  return (int)list->ints[index];
}

// `values` is the states and then the scanned inputs. Returns the states and the scanned outputs.
static Tensor **scan_values(Call *call, Tensor *const *values, int count) {
  Graph *graph = call->graph;
  int scanned = required_int_attribute(call, "num_scan_inputs");
  require(scanned > 0 && scanned <= count, "num_scan_inputs is out of range");
  int states = count - scanned;
  Tensor *length = emit_length(graph, values[states], list_entry(call, "scan_input_axes", 0));
  Tensor **arguments = new_list(call, count);
  Loop loop = begin_loop(call, length, values, states, call->output_count, arguments);
  Tensor *from_end = emit_subtract(graph, constant_int(graph, -1), loop.index);
  for (int i = 0; i < scanned; i++) {
    bool backwards = list_entry(call, call->opset < 9 ? "directions" : "scan_input_directions", i);
    arguments[states + i] =
        emit_gather(graph, values[states + i], backwards ? from_end : loop.index,
                    list_entry(call, "scan_input_axes", i));
  }
  Tensor **results = inline_graph(call, body_of(call), arguments, count, call->output_count);
  end_loop(&loop, results);
  for (int i = states; i < call->output_count; i++) {
    int axis = list_entry(call, "scan_output_axes", i - states);
    results[i] = stack_collected(call, results[i], i, axis);
    if (list_entry(call, "scan_output_directions", i - states))
      results[i] = emit_reverse(graph, results[i], axis);
  }
  return results;
}

// In opset 8 everything has a leading batch axis, and each row is scanned by itself.
static Tensor **scan_batches(Call *call) {
  Graph *graph = call->graph;
  refuse_input(call, 0, "sequence_lens");
  int count = call->input_count - 1;
  Tensor **values = call->inputs + 1;
  Loop loop = begin_loop(call, emit_length(graph, values[0], 0), NULL, 0, call->output_count, NULL);
  for (int i = 0; i < count; i++) values[i] = emit_gather(graph, values[i], loop.index, 0);
  Tensor **results = scan_values(call, values, count);
  end_loop(&loop, results);
  for (int i = 0; i < call->output_count; i++)
    results[i] = emit_sequence_join(graph, results[i], &(JoinParams){.stacks = true});
  return results;
}

static Tensor *scan(Call *call) {
  bool is_batched = call->opset < 9;
  require(call->input_count > is_batched, "there is nothing to scan");
  for (int i = is_batched; i < call->input_count; i++) expect(call, call->inputs[i], VALUE_TENSOR);
  Tensor **results =
      is_batched ? scan_batches(call) : scan_values(call, call->inputs, call->input_count);
  for (int i = 0; i < call->output_count; i++) call->outputs[i] = results[i];
  return call->outputs[0];
}

static Tensor *sequence_map(Call *call) {
  Tensor **inputs = call->inputs;
  Loop loop = begin_loop(call, sequence_length(call), NULL, 0, call->output_count, NULL);
  for (int i = 0; i < call->input_count; i++)
    if (kind_of(call, inputs[i]) == VALUE_SEQUENCE)
      inputs[i] = emit_sequence_at(call->graph, inputs[i], loop.index);
  Tensor **results =
      inline_graph(call, body_of(call), inputs, call->input_count, call->output_count);
  end_loop(&loop, results);
  for (int i = 0; i < call->output_count; i++) call->outputs[i] = results[i];
  return call->outputs[0];
}

const OperatorRow onnx_control_rows[] = {
    {"ConcatFromSequence", concat_from_sequence, 1, 1, .takes_handles = true},
    {"If", branch, 1, 1},
    {"Loop", general_loop, 0, ANY_COUNT, .takes_handles = true},
    {"Optional", optional, 0, 1, .takes_handles = true},
    {"OptionalGetElement", optional_get_element, 1, 1, .takes_handles = true},
    {"OptionalHasElement", optional_has_element, 0, 1, .takes_handles = true},
    {"Scan", scan, 0, ANY_COUNT},
    {"SequenceAt", sequence_at, 2, 2, .takes_handles = true},
    {"SequenceConstruct", sequence_construct, 1, ANY_COUNT},
    {"SequenceEmpty", empty_sequence, 0, 0},
    {"SequenceErase", sequence_erase, 1, 2, .takes_handles = true},
    {"SequenceInsert", sequence_insert, 2, 3, .takes_handles = true},
    {"SequenceLength", sequence_length, 1, 1, .takes_handles = true},
    {"SequenceMap", sequence_map, 1, ANY_COUNT, .takes_handles = true},
    {"SplitToSequence", split_to_sequence, 1, 2},
    {0},
};
