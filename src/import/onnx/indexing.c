// Operators that pick or place elements by position.
#include "ops/indexing.h"

#include "import/onnx/call.h"
#include "ops/detection.h"
#include "ops/reshaping.h"

enum { BY_SLICES, BY_ELEMENTS, BY_COORDINATES };

static Tensor *gather(Call *call) {
  if (call->variant == BY_COORDINATES)
    return apply(call, &op_gather_nd, &(GatherParams){0, int_attribute(call, "batch_dims", 0)});
  return apply(call, call->variant == BY_SLICES ? &op_gather : &op_gather_elements,
               &(GatherParams){int_attribute(call, "axis", 0)});
}

static Tensor *scatter(Call *call) {
  ScatterParams params = {.mode = choice_attribute(call, "reduction", "none add mul min max")};
  if (call->variant == BY_COORDINATES) return apply(call, &op_scatter_nd, &params);
  params.axis = int_attribute(call, "axis", 0);
  return apply(call, &op_scatter_elements, &params);
}

static Tensor *tensor_scatter(Call *call) {
  Graph *graph = call->graph;
  Tensor *cache = call->inputs[0], *update = call->inputs[1], *starts = call->inputs[2];
  int axis = int_attribute(call, "axis", -2);
  Tensor *steps = emit_iota(graph, emit_length(graph, update, axis));
  Tensor *positions = emit_along_axis(graph, steps, update, axis);
  if (starts) positions = emit_add(graph, positions, emit_along_axis(graph, starts, update, 0));
  if (choice_attribute(call, "mode", "linear circular"))
    positions = emit_binary(graph, FN_MODULO, positions, emit_length(graph, cache, axis));
  return emit(graph, &op_scatter_elements, &(ScatterParams){axis}, cache,
              fill_like(graph, positions, update), update);
}

static Tensor *one_hot(Call *call) {
  Graph *graph = call->graph;
  OneHotParams params = {int_attribute(call, "axis", -1), .negative_wraps = call->opset >= 11};
  Tensor *values = call->inputs[2];
  return emit(graph, &op_one_hot, &params, emit_cast(graph, call->inputs[0], LW_INT64),
              emit_cast(graph, call->inputs[1], LW_INT64), emit_pick(graph, values, 0, 0),
              emit_pick(graph, values, 0, 1));
}

static Tensor *reverse_sequence(Call *call) {
  ReverseSequenceParams params = {int_attribute(call, "batch_axis", 1),
                                  int_attribute(call, "time_axis", 0)};
  return apply(call, &op_reverse_sequence, &params);
}

// For each place in the last two axes, its column less its row.
static Tensor *diagonal_numbers(Graph *graph, Tensor *x) {
  Tensor *rows = emit_unsqueeze(graph, emit_iota(graph, emit_length(graph, x, -2)), 1);
  return emit_subtract(graph, emit_iota(graph, emit_length(graph, x, -1)), rows);
}

static Tensor *triangle(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  Tensor *edge = call->inputs[1] ? emit_as_scalar(graph, call->inputs[1]) : constant_int(graph, 0);
  Function side = int_attribute(call, "upper", 1) ? FN_GREATER_EQUAL : FN_LESS_EQUAL;
  return emit_select(graph, emit_binary(graph, side, diagonal_numbers(graph, x), edge), x,
                     emit_number_like(graph, 0, x));
}

static Tensor *eye_like(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  Tensor *eye =
      emit_with_number(graph, FN_EQUAL, diagonal_numbers(graph, x), int_attribute(call, "k", 0));
  return cast_to_dtype_or_like(call, eye, x);
}

static Tensor *non_zero(Call *call) {
  return emit_non_zero(call->graph, call->inputs[0]);
}

// With no axis given, these operators work on the flattened input.
static Tensor *flatten_unless_axis(Call *call) {
  bool has_axis = find_attribute(call, "axis", ATTRIBUTE_INT);
  return has_axis ? call->inputs[0] : emit_as_vector(call->graph, call->inputs[0]);
}

static Tensor *compress(Call *call) {
  Tensor *kept = emit_squeeze(call->graph, emit_non_zero(call->graph, call->inputs[1]), 0);
  return emit_gather(call->graph, flatten_unless_axis(call), kept, int_attribute(call, "axis", 0));
}

static Tensor *unique(Call *call) {
  emit_unique(call->graph, flatten_unless_axis(call), int_attribute(call, "axis", 0),
              int_attribute(call, "sorted", 1), call->outputs);
  return call->outputs[0];
}

static Tensor *non_max_suppression(Call *call) {
  SuppressionParams params = {.centered = flag_attribute(call, "center_point_box")};
  return emit_suppress(call->graph, &params, call->inputs, call->input_count);
}

const OperatorRow onnx_indexing_rows[] = {
    {"Compress", compress, 2, 2},
    {"EyeLike", eye_like, 1, 1},
    {"Gather", gather, 2, 2, BY_SLICES},
    {"GatherElements", gather, 2, 2, BY_ELEMENTS},
    {"GatherND", gather, 2, 2, BY_COORDINATES},
    {"NonMaxSuppression", non_max_suppression, 2, 5},
    {"NonZero", non_zero, 1, 1},
    {"OneHot", one_hot, 3, 3},
    {"ReverseSequence", reverse_sequence, 2, 2},
    {"Scatter", scatter, 3, 3, BY_ELEMENTS},
    {"ScatterElements", scatter, 3, 3, BY_ELEMENTS},
    {"ScatterND", scatter, 3, 3, BY_COORDINATES},
    {"TensorScatter", tensor_scatter, 2, 3},
    {"Trilu", triangle, 1, 2},
    {"Unique", unique, 1, 1},
    {0},
};
