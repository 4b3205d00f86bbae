// Quantize and dequantize. One constant scale has kernels of its own; any other kind is ordinary
// arithmetic with the scale broadcast.
#include "ops/quantize.h"

#include <math.h>

#include "graph/constant.h"
#include "ops/chain.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

enum { DATA, SCALE, ZERO_POINT };

static Type stored_type(const Node *node) {
  return node->inputs[node->op == &op_quantize ? ZERO_POINT : DATA]->type;
}

bool is_uniformly_quantized(const Node *node, UniformQuantization *quantization) {
  Type type = stored_type(node);
  const Tensor *zero_point = optional_input(node, ZERO_POINT);
  if (!type_is_integer(type) || type_size(type) > 2 ||
      !constant_is_float_scalar(node->inputs[SCALE], &quantization->scale))
    return false;
  if (zero_point && !(zero_point->is_constant && tensor_count(zero_point) == 1 &&
                      type_is_integer(zero_point->type)))
    return false;
  int64_t zero = zero_point ? constant_int_at(zero_point, 0) : 0;
  quantization->zero_point = (int32_t)zero;
  return zero >= type_lowest(type) && zero <= type_highest(type);
}

// ---- Lowering ----

static Tensor *emit_like(Graph *graph, const Node *node, QuantizeParams params, Tensor *x,
                         Tensor *scale, Tensor *zero_point) {
  return emit(graph, node->op, &params, x, scale, zero_point);
}

static bool has_4_bits(const Tensor *x) {
  return x && type_is_4_bit(x->type);
}

static Tensor *without_4_bits(Graph *graph, Tensor *x) {
  if (!has_4_bits(x)) return x;
  return emit_cast(graph, x, x->type == LW_INT4 ? LW_INT8 : LW_UINT8);
}

// Makes each block a slice of a tensor [outer, blocks, block_size, inner], against which the scale
// broadcasts. In a concrete graph, a block size of 1 says just that: the scale broadcasts.
static Tensor *lower_blocks(Graph *graph, const Node *node) {
  QuantizeParams params = *(const QuantizeParams *)node->params;
  Tensor *x = node->inputs[DATA], *scale = node->inputs[SCALE];
  Tensor *zero_point = optional_input(node, ZERO_POINT);
  Shape shape = x->shape, expected = shape;
  int axis = resolve_axis(params.axis, shape.rank);
  int32_t length = shape.dims[axis], block_size = MAX(MIN(params.block_size, length), 1);
  int32_t blocks = expected.dims[axis] = (int32_t)divide_up((size_t)length, (size_t)block_size);
  require(shape_equal(&scale->shape, &expected), "blocks of %d need a scale of shape %s, not %s",
          params.block_size, shape_text(&expected).text, shape_text(&scale->shape).text);

  shape.dims[axis] = checked_dim((int64_t)blocks * block_size);
  if (shape.dims[axis] > length)
    x = emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x,
             CONSTANT_INTS(graph, 0, shape.dims[axis] - length), NULL, CONSTANT_INTS(graph, axis));
  Shape blocked = SHAPE((int32_t)shape_product(&shape, 0, axis), blocks, block_size,
                        (int32_t)shape_product(&shape, axis + 1, shape.rank));
  x = emit_reshape(graph, x, blocked);
  blocked.dims[2] = params.block_size = 1;
  if (zero_point && tensor_count(zero_point) != 1)
    zero_point = emit_reshape(graph, zero_point, blocked);
  x = emit_like(graph, node, params, x, emit_reshape(graph, scale, blocked), zero_point);
  x = emit_reshape(graph, x, shape);
  return shape.dims[axis] > length ? emit_slice(graph, x, axis, 0, length) : x;
}

// The integers that a quantize node would give back unchanged, if a dequantize made its input.
static Tensor *round_trip_source(const Node *node) {
  const Node *dequantize = produced_by(node->inputs[DATA], &op_dequantize);
  UniformQuantization before, after;
  bool is_identity = dequantize && stored_type(dequantize) == stored_type(node) &&
                     is_uniformly_quantized(dequantize, &before) &&
                     is_uniformly_quantized(node, &after) && before.scale == after.scale &&
                     before.zero_point == after.zero_point && isnormal(after.scale * UINT16_MAX);
  return is_identity ? dequantize->inputs[DATA] : NULL;
}

static bool lower(Graph *graph, Node *node) {
  const QuantizeParams *params = node->params;
  Tensor *x = node->inputs[DATA], *scale = node->inputs[SCALE], *result = NULL;
  if (has_4_bits(x) || has_4_bits(optional_input(node, ZERO_POINT)))
    result = emit_like(graph, node, *params, without_4_bits(graph, x), scale,
                       without_4_bits(graph, optional_input(node, ZERO_POINT)));
  else if (params->block_size > 1 && tensor_count(scale) != 1)
    result = lower_blocks(graph, node);
  else if (node->op == &op_quantize)
    result = round_trip_source(node);
  if (result) node->outputs[0] = result;
  return result;
}

// ---- Inference ----

static void check_layout(Node *node, const Tensor *parameter, const char *name) {
  QuantizeParams *params = node->params;
  const Shape *shape = &node->inputs[DATA]->shape;
  if (!parameter || tensor_count(parameter) == 1) return;
  bool fits;
  if (params->block_size > 0) {
    Shape joint = shape_broadcast(shape, &parameter->shape);
    fits = shape_equal(&joint, shape);
  } else {
    params->axis = resolve_axis(params->axis, shape->rank);
    fits = parameter->shape.rank == 1 && parameter->shape.dims[0] == shape->dims[params->axis];
  }
  require(fits, "a %s of shape %s does not fit axis %d of %s", name,
          shape_text(&parameter->shape).text, params->axis, shape_text(shape).text);
}

static void infer(Node *node) {
  Type stored = stored_type(node);
  const Tensor *zero_point = optional_input(node, ZERO_POINT);
  if (!type_is_integer(stored) || (zero_point && !type_is_integer(zero_point->type)))
    fail_unsupported("quantized elements and zero points must be integers");
  require(type_is_float(node->inputs[SCALE]->type), "the scale is %s, not a floating-point type",
          type_name(node->inputs[SCALE]->type));
  check_layout(node, node->inputs[SCALE], "scale");
  check_layout(node, zero_point, "zero point");
  node->outputs[0]->type = node->op == &op_quantize ? stored : LW_FLOAT32;
  node->outputs[0]->shape = node->inputs[DATA]->shape;
}

// ---- Chains ----

// The scale or the zero point, shaped to broadcast against the data.
static Link *append_parameter(Chain *chain, const Node *node, int input, Type type) {
  const QuantizeParams *params = node->params;
  const Tensor *tensor = node->inputs[input];
  size_t count = tensor_count(tensor);
  const Shape *shape = &tensor->shape;
  if (count == 1 || params->block_size <= 0) {
    Shape *aligned = arena_new(chain->step->arena, Shape);
    int rank = count == 1 ? 0 : node->inputs[DATA]->shape.rank - params->axis;
    while (aligned->rank < rank) shape_append(aligned, aligned->rank ? 1 : (int64_t)count);
    shape = aligned;
  }
  return chain_convert(chain, chain_operand(chain, tensor->type, (Operand){tensor, shape}), type);
}

Link *append_quantize(Chain *chain, const Node *node) {
  bool ties_away = ((const QuantizeParams *)node->params)->ties_away;
  Type type = stored_type(node);
  Link *x = chain_convert(chain, chain_tensor(chain, node->inputs[DATA]), LW_FLOAT32);
  UniformQuantization uniform;
  if (is_uniformly_quantized(node, &uniform))
    return chain_quantize(chain, x, type, uniform.scale, uniform.zero_point, ties_away);

  x = chain_binary(chain, FN_DIVIDE, x, append_parameter(chain, node, SCALE, LW_FLOAT32));
  x = chain_apply(chain, (ElementwiseParams){ties_away ? FN_ROUND_AWAY : FN_ROUND}, x, NULL, NULL);
  x = chain_binary(chain, FN_ADD, x, append_parameter(chain, node, ZERO_POINT, LW_FLOAT32));
  return type_size(type) > 2 ? chain_convert(chain, x, type)
                             : chain_quantize(chain, x, type, 1, 0, false);
}

Link *append_dequantize(Chain *chain, const Node *node) {
  Link *x = chain_tensor(chain, node->inputs[DATA]);
  UniformQuantization uniform;
  if (is_uniformly_quantized(node, &uniform))
    return chain_dequantize(chain, x, uniform.scale, uniform.zero_point);

  // Narrow integers are exact as floats; wide ones lose their zero point before they are rounded.
  x = type_size(x->type) > 2 ? x : chain_dequantize(chain, x, 1, 0);
  if (optional_input(node, ZERO_POINT))
    x = chain_binary(chain, FN_SUBTRACT, x, append_parameter(chain, node, ZERO_POINT, x->type));
  x = chain_convert(chain, x, LW_FLOAT32);
  return chain_binary(chain, FN_MULTIPLY, x, append_parameter(chain, node, SCALE, LW_FLOAT32));
}

const Op op_quantize = {
    .name = "Quantize",
    .params_size = sizeof(QuantizeParams),
    .flags = CHAIN_FLAGS,
    .required_inputs = 3,
    .lower = lower,
    .infer = infer,
    .prepare = prepare_chain,
};

const Op op_dequantize = {
    .name = "Dequantize",
    .params_size = sizeof(QuantizeParams),
    .flags = CHAIN_FLAGS | OP_TAKES_4_BIT,
    .required_inputs = 2,
    .lower = lower,
    .infer = infer,
    .prepare = prepare_chain,
};
