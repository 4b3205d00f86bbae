// Pooling, resizing, and moving pixels between space and other axes.
#include "ops/spatial.h"

#include "import/tflite/operators.h"
#include "ops/arrangement.h"
#include "ops/compose.h"
#include "ops/reduction.h"

// The same in the builtin's options and in MediaPipe's struct.
enum PoolSlot { FILTER_WIDTH = 3, FILTER_HEIGHT, POOL_ACTIVATION, POOL_SLOT_COUNT };

void tflite_pool(Operation *operation) {
  Graph *graph = operation->graph;
  PoolParams params = {window_options(operation)};
  params.window.axes[0].size = flat_int(&operation->options, FILTER_HEIGHT);
  params.window.axes[1].size = flat_int(&operation->options, FILTER_WIDTH);
  if (flat_byte(&operation->options, POOL_ACTIVATION) != FUSED_NONE) operation->on_stored = false;
  enum PoolKind kind = operation->row->variant;
  Tensor *x = operand(operation, 0);
  if (kind == POOL_L2) x = emit_unary(graph, FN_SQUARE, x);
  x = emit(graph, kind == POOL_MAX ? &op_max_pool : &op_average_pool, &params, x);
  if (kind == POOL_L2) x = emit_unary(graph, FN_SQRT, x);
  set_result(operation, 0, fused_activation(operation, POOL_ACTIVATION, x));
}

void tflite_resize(Operation *operation) {
  Graph *graph = operation->graph;
  ResizeParams params = {operation->row->variant, COORDINATES_ASYMMETRIC, NEAREST_FLOOR};
  // The bilinear options start with two retired slots.
  int align_corners = params.interpolation == INTERPOLATE_LINEAR ? 2 : 0;
  bool is_aligned = flat_byte(&operation->options, align_corners);
  bool is_centered = flat_byte(&operation->options, align_corners + 1);
  if (is_aligned && is_centered)
    fail_unsupported("align_corners and half_pixel_centers cannot both be set");
  if (is_aligned || is_centered) {
    params.coordinates = is_aligned ? COORDINATES_ALIGN_CORNERS : COORDINATES_HALF_PIXEL;
    params.nearest = NEAREST_TIES_UP;
  }
  Tensor *x = operand(operation, 0), *sizes = operand(operation, 1);
  set_result(operation, 0,
             emit(graph, &op_resize, &params, x, NULL, NULL, sizes, CONSTANT_INTS(graph, 1, 2)));
}

void tflite_depth_block(Operation *operation) {
  enum { BLOCK_SIZE };
  const Op *op = operation->row->variant ? &op_depth_to_space : &op_space_to_depth;
  BlockParams params = {flat_int(&operation->options, BLOCK_SIZE)};
  map_directly(operation, op, &params);
}

void tflite_space_to_batch(Operation *operation) {
  Tensor *x = operand(operation, 0), *block = operand(operation, 1), *pads = operand(operation, 2);
  set_result(
      operation, 0,
      emit(operation->graph, &op_space_to_batch, NULL, x, block, pads, zero_operand(operation, 0)));
}

void tflite_batch_to_space(Operation *operation) {
  if (emit_as_dilated_convolution(operation)) return;
  map_directly(operation, &op_batch_to_space, NULL);
}

// ---- MediaPipe's pooling, which gives each maximum's place within its window as a float ----

static BlockParams read_tiling(const Operation *operation) {
  enum { MAX_SIDE = 256 };
  int32_t fields[POOL_SLOT_COUNT];
  Window window = struct_options(operation, fields, POOL_SLOT_COUNT);
  int32_t side = fields[FILTER_WIDTH];
  if (side < 1 || side > MAX_SIDE || fields[FILTER_HEIGHT] != side ||
      window.axes[0].stride != side || window.axes[1].stride != side || fields[POOL_ACTIVATION])
    fail_unsupported("only square windows that tile the image, with no activation, are supported");
  return (BlockParams){side};
}

void tflite_pool_with_argmax(Operation *operation) {
  Graph *graph = operation->graph;
  BlockParams tiling = read_tiling(operation);
  Tensor *tiles = emit(graph, &op_space_to_depth, &tiling, operand(operation, 0));
  tiles = emit_regroup(graph, tiles, SHAPE(0, 0, 0, tiling.block_size * tiling.block_size, -1));
  ReduceParams maximum = {REDUCE_MAXIMUM, .mask = 1 << 3};
  set_result(operation, 0, emit(graph, &op_reduce, &maximum, tiles));
  set_index_result(operation, 1,
                   emit(graph, &op_arg_extreme, &(ArgExtremeParams){.axis = 3}, tiles));
}

void tflite_unpool(Operation *operation) {
  Graph *graph = operation->graph;
  BlockParams tiling = read_tiling(operation);
  int32_t area = tiling.block_size * tiling.block_size;
  importer_spend(operation->importer, (uint64_t)area);
  Tensor *places = constant_new(graph, LW_FLOAT32, SHAPE(area, 1), NULL);
  for (int i = 0; i < area; i++) ((float *)places->data)[i] = (float)i;
  Tensor *x = emit_unsqueeze(graph, operand(operation, 0), 3);
  Tensor *chosen = emit_unary(graph, FN_FLOOR, emit_cast(graph, operand(operation, 1), LW_FLOAT32));
  Tensor *is_chosen = emit_binary(graph, FN_EQUAL, emit_unsqueeze(graph, chosen, 3), places);
  Tensor *tiles = emit_select(graph, is_chosen, x, constant_float(graph, 0));
  tiles = emit_regroup(graph, tiles, SHAPE(0, 0, 0, -1));
  set_result(operation, 0, emit(graph, &op_depth_to_space, &tiling, tiles));
}
