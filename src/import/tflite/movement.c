// Operators that rearrange elements, or that work on shapes.
#include "import/tflite/operators.h"
#include "ops/arrangement.h"
#include "ops/compose.h"
#include "ops/indexing.h"
#include "ops/subscript.h"

Tensor *zero_operand(const Operation *operation, int index) {
  const Value *value = input_value(operation, index);
  return operation->on_stored ? value_zero(operation->graph, value)
                              : constant_float(operation->graph, 0);
}

void tflite_copy(Operation *operation) {
  set_result(operation, 0, operand(operation, 0));
}

void tflite_direct(Operation *operation) {
  static const Op *const ops[] = {
      [DIRECT_TRANSPOSE] = &op_transpose,
      [DIRECT_UNSQUEEZE] = &op_unsqueeze,
      [DIRECT_TILE] = &op_tile,
      [DIRECT_EXPAND] = &op_expand,
      [DIRECT_RANGE] = &op_range,
      [DIRECT_CROP] = &op_crop,
      [DIRECT_UPDATE_SLICE] = &op_update_slice,
      [DIRECT_SET_DIAGONAL] = &op_set_diagonal,
      [DIRECT_REVERSE] = &op_reverse,
      [DIRECT_DILATE] = &op_dilate,
      [DIRECT_GATHER_ND] = &op_gather_nd,
  };
  map_directly(operation, ops[operation->row->variant], NULL);
}

// ---- Shapes ----

static Tensor *shape_of_operand(const Operation *operation) {
  return emit_shape_of(operation->graph, operand(operation, 0));
}

void tflite_shape(Operation *operation) {
  set_index_result(operation, 0, shape_of_operand(operation));
}

void tflite_rank(Operation *operation) {
  Tensor *rank = emit_shape_of(operation->graph, shape_of_operand(operation));
  set_index_result(operation, 0, emit_squeeze(operation->graph, rank, 0));
}

void tflite_broadcast_args(Operation *operation) {
  Tensor *a = operand(operation, 0), *b = operand(operation, 1);
  set_index_result(operation, 0, emit(operation->graph, &op_broadcast_shapes, NULL, a, b));
}

static Shape read_axis_list(const FlatTable *options, int slot) {
  FlatVector list = flat_vector(options, slot, FLAT_WORD);
  if (list.count > MAX_RANK) fail_unsupported("tensors have at most %d dimensions", MAX_RANK);
  Shape numbers = {list.count};
  flat_read(&list, numbers.dims);
  return numbers;
}

static Tensor *new_shape(const Operation *operation) {
  enum { NEW_SHAPE };
  // Old files may have a constant of another rank here, and the shape in their options.
  Tensor *given = optional_operand(operation, 1);
  if (given && (!given->is_constant || given->shape.rank == 1)) return given;
  if (!operation->options.file)
    return constant_dims(operation->graph, &output_value(operation, 0)->shape);
  Shape shape = read_axis_list(&operation->options, NEW_SHAPE);
  // The first converters wrote a scalar's shape as [0].
  if (shape.rank == 1 && shape.dims[0] == 0) shape.rank = 0;
  return constant_dims(operation->graph, &shape);
}

void tflite_reshape(Operation *operation) {
  const Value *input = input_value(operation, 0), *output = output_value(operation, 0);
  require(input->type == output->type, "the input is %s, but the output is %s",
          type_name(input->type), type_name(output->type));
  float scale;
  require(!constant_is_float_scalar(input->scale, &scale) || !output->scale ||
              quantization_agrees(input, output),
          "the input and the output are quantized differently");
  Tensor *x = operand(operation, 0);
  set_result(operation, 0, emit_reshape_to(operation->graph, x, new_shape(operation)));
}

void tflite_squeeze(Operation *operation) {
  enum { AXES };
  Graph *graph = operation->graph;
  Shape axes = read_axis_list(&operation->options, AXES);
  Tensor *x = operand(operation, 0);
  set_result(operation, 0,
             emit(graph, &op_squeeze, NULL, x, axes.rank ? constant_dims(graph, &axes) : NULL));
}

// ---- Joining and cutting ----

static Tensor *join(const Operation *operation, Tensor *const *parts, int32_t axis) {
  return emit_node(operation->graph, &op_concat, &(AxisParams){axis}, parts, operation->input_count,
                   1)[0];
}

void tflite_concatenation(Operation *operation) {
  enum { AXIS, ACTIVATION };
  if (flat_byte(&operation->options, ACTIVATION) != FUSED_NONE) operation->on_stored = false;
  Tensor *whole = join(operation, all_operands(operation), flat_int(&operation->options, AXIS));
  set_result(operation, 0, fused_activation(operation, ACTIVATION, whole));
}

void tflite_pack(Operation *operation) {
  enum { COUNT, AXIS };
  int32_t axis = flat_int(&operation->options, AXIS);
  Tensor **parts = all_operands(operation);
  for (int i = 0; i < operation->input_count; i++)
    parts[i] = emit_unsqueeze(operation->graph, parts[i], axis);
  set_result(operation, 0, join(operation, parts, axis));
}

static Tensor **cut(const Operation *operation, Tensor *x, Tensor *sizes, Tensor *axis) {
  enum { COUNT };
  int32_t count = flat_int(&operation->options, COUNT);
  require(count > 0 && count == operation->output_count, "there are %d outputs for %d parts",
          operation->output_count, count);
  require(!sizes || !sizes->is_constant || tensor_count(sizes) == (size_t)count,
          "there must be a size for each of the %d parts", count);
  return emit_node(operation->graph, &op_split, &(SplitParams){0}, TENSORS(x, sizes, axis), count);
}

void tflite_unpack(Operation *operation) {
  enum { AXIS = 1 };
  int32_t axis = flat_int(&operation->options, AXIS);
  Tensor *x = operand(operation, 0);
  Tensor **parts = cut(operation, x, NULL, constant_int(operation->graph, axis));
  for (int i = 0; i < operation->output_count; i++)
    set_result(operation, i, emit_squeeze(operation->graph, parts[i], axis));
}

static void split(const Operation *operation, int x_index, Tensor *sizes, int axis_index) {
  Tensor *x = operand(operation, x_index);
  Tensor **parts = cut(operation, x, sizes, operand(operation, axis_index));
  for (int i = 0; i < operation->output_count; i++) set_result(operation, i, parts[i]);
}

void tflite_split(Operation *operation) {
  split(operation, 1, NULL, 0);
}

void tflite_split_v(Operation *operation) {
  split(operation, 0, operand(operation, 1), 2);
}

void tflite_strided_slice(Operation *operation) {
  enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, OFFSET };
  const FlatTable *options = &operation->options;
  SubscriptParams params = {
      .open_begins = (uint32_t)flat_int(options, BEGIN_MASK),
      .open_ends = (uint32_t)flat_int(options, END_MASK),
      .ellipses = (uint32_t)flat_int(options, ELLIPSIS_MASK),
      .new_axes = (uint32_t)flat_int(options, NEW_AXIS_MASK),
      .single_indices = (uint32_t)flat_int(options, SHRINK_MASK),
      .ends_are_offsets = flat_byte(options, OFFSET),
  };
  map_directly(operation, &op_subscript, &params);
}

// ---- Padding and filling ----

Tensor *pads_from_pairs(Graph *graph, Tensor *pairs) {
  pairs = emit_reshape(graph, pairs, SHAPE(-1, 2));
  return emit_as_vector(graph, emit_transpose(graph, pairs, SHAPE(1, 0)));
}

static void pad(const Operation *operation, PadMode mode, Tensor *value) {
  Graph *graph = operation->graph;
  Tensor *x = operand(operation, 0), *pads = pads_from_pairs(graph, operand(operation, 1));
  set_result(operation, 0, emit(graph, &op_pad, &(PadParams){mode}, x, pads, value));
}

void tflite_pad(Operation *operation) {
  Tensor *value = optional_operand(operation, 2);
  if (!value && input_value(operation, 0)->scale) value = zero_operand(operation, 0);
  pad(operation, PAD_CONSTANT, value);
}

void tflite_mirror_pad(Operation *operation) {
  enum { IS_SYMMETRIC };
  pad(operation, flat_byte(&operation->options, IS_SYMMETRIC) ? PAD_SYMMETRIC : PAD_REFLECT, NULL);
}

void tflite_fill(Operation *operation) {
  Tensor *shape = operand(operation, 0), *value = operand(operation, 1);
  set_result(operation, 0, emit(operation->graph, &op_expand, NULL, value, shape));
}

void tflite_zeros_like(Operation *operation) {
  Graph *graph = operation->graph;
  Tensor *zero = value_zero(graph, output_value(operation, 0));
  set_result(operation, 0, emit(graph, &op_expand, NULL, zero, shape_of_operand(operation)));
}

void tflite_matrix_diag(Operation *operation) {
  Tensor *diagonal = operand(operation, 0);
  set_result(operation, 0,
             emit(operation->graph, &op_set_diagonal, NULL, zero_operand(operation, 0), diagonal));
}
