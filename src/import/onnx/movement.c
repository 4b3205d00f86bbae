// Shapes, and operators that rearrange elements.
#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/reduction.h"
#include "ops/reshaping.h"

Tensor *to_channels_last(Graph *graph, Tensor *x) {
  return emit(graph, &op_channels_last, NULL, x);
}

Tensor *to_channels_first(Graph *graph, Tensor *x) {
  return emit(graph, &op_channels_first, NULL, x);
}

Tensor *fill_like(Graph *graph, Tensor *value, Tensor *like) {
  return emit(graph, &op_expand, NULL, value, emit_shape_of(graph, like));
}

Tensor *product_of(Graph *graph, Tensor *list) {
  return emit(graph, &op_reduce, (&(ReduceParams){REDUCE_PRODUCT, .empty_means_all = true}), list);
}

static Tensor *shape(Call *call) {
  Tensor *dims = emit_shape_of(call->graph, onnx_as_stored(call->importer, call->inputs[0]));
  const Attribute *start = find_attribute(call, "start", ATTRIBUTE_INT);
  const Attribute *end = find_attribute(call, "end", ATTRIBUTE_INT);
  int64_t first = start ? start->ints[0] : 0;
  return first || end ? emit_slice(call->graph, dims, 0, first, end ? end->ints[0] : MAX_RANK)
                      : dims;
}

static Tensor *size(Call *call) {
  return product_of(call->graph, shape(call));
}

static Tensor *reshape(Call *call) {
  return apply(call, &op_reshape, &(ReshapeParams){!flag_attribute(call, "allowzero")});
}

static Tensor *flatten(Call *call) {
  return apply(call, &op_flatten, &(AxisParams){int_attribute(call, "axis", 1)});
}

static Tensor *squeeze(Call *call) {
  Tensor *axes = ints_attribute_or_input(call, "axes", 1);
  if (axes && axes->is_constant && !tensor_count(axes)) axes = NULL;
  return emit(call->graph, &op_squeeze, NULL, call->inputs[0], axes);
}

static Tensor *unsqueeze(Call *call) {
  Tensor *axes = ints_attribute_or_input(call, "axes", 1);
  require(axes, "the axes are missing");
  return emit(call->graph, &op_unsqueeze, NULL, call->inputs[0], axes);
}

static Tensor *transpose(Call *call) {
  return apply(call, &op_transpose, &(TransposeParams){axis_list_attribute(call, "perm")});
}

static Tensor *slice(Call *call) {
  Tensor *starts = ints_attribute_or_input(call, "starts", 1);
  Tensor *ends = ints_attribute_or_input(call, "ends", 2);
  require(starts && ends, "the starts or ends are missing");
  return emit(call->graph, &op_slice, NULL, call->inputs[0], starts, ends,
              ints_attribute_or_input(call, "axes", 3), call->inputs[4]);
}

static Tensor *concat(Call *call) {
  return apply(call, &op_concat, &(AxisParams){required_int_attribute(call, "axis")});
}

static Tensor *split(Call *call) {
  int count = call->output_count;
  require(int_attribute(call, "num_outputs", count) == count,
          "num_outputs is not the number of outputs, %d", count);
  call->inputs[1] = ints_attribute_or_input(call, "split", 1);
  call->input_count = 2;
  SplitParams params = {int_attribute(call, "axis", 0), .last_may_be_short = call->opset >= 18};
  return apply_for_outputs(call, &op_split, &params, count);
}

static Tensor *expand(Call *call) {
  return apply(call, &op_expand, NULL);
}

static Tensor *tile(Call *call) {
  return apply(call, &op_tile, NULL);
}

static Tensor *pad(Call *call) {
  static const uint8_t modes[] = {PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP};
  PadParams params = {modes[choice_attribute(call, "mode", "constant reflect edge wrap")]};
  Tensor *x = call->inputs[0], *pads = ints_attribute_or_input(call, "pads", 1);
  require(pads, "the pads are missing");
  float number = float_attribute(call, "value", 0);
  Tensor *value = number ? emit_number_like(call->graph, number, x) : call->inputs[2];
  return emit(call->graph, &op_pad, &params, x, pads, value, call->inputs[3]);
}

static Tensor *center_crop_pad(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0], *axes = ints_attribute(call, "axes");
  Tensor *dims = emit_shape_of(graph, x);
  if (axes) dims = emit_gather(graph, dims, axes, 0);
  Tensor *growth = emit_subtract(graph, emit_cast(graph, call->inputs[1], LW_INT64), dims);
  Tensor *before = emit_with_number(graph, FN_DIVIDE, growth, 2);
  Tensor *pads = emit_join(graph, before, emit_subtract(graph, growth, before), 0);
  return emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x, pads, NULL, axes);
}

enum { TO_SPACE, TO_DEPTH };

static Tensor *move_blocks(Call *call) {
  Graph *graph = call->graph;
  BlockParams params = {required_int_attribute(call, "blocksize"),
                        choice_attribute(call, "mode", "DCR CRD")};
  const Op *op = call->variant == TO_SPACE ? &op_depth_to_space : &op_space_to_depth;
  return to_channels_first(graph,
                           emit(graph, op, &params, to_channels_last(graph, call->inputs[0])));
}

const OperatorRow onnx_movement_rows[] = {
    {"CenterCropPad", center_crop_pad, 2, 2},
    {"Concat", concat, 1, ANY_COUNT},
    {"DepthToSpace", move_blocks, 1, 1, TO_SPACE},
    {"Expand", expand, 2, 2},
    {"Flatten", flatten, 1, 1},
    {"Pad", pad, 1, 4},
    {"Reshape", reshape, 2, 2},
    {"Shape", shape, 1, 1},
    {"Size", size, 1, 1},
    {"Slice", slice, 1, 5},
    {"SpaceToDepth", move_blocks, 1, 1, TO_DEPTH},
    {"Split", split, 1, 2},
    {"Squeeze", squeeze, 1, 2},
    {"Tile", tile, 2, 2},
    {"Transpose", transpose, 1, 1},
    {"Unsqueeze", unsqueeze, 1, 2},
    {0},
};
