// Finds the stored constant behind an operator's weights.
#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/weights.h"

// The input of a transpose that swaps two axes, or else `tensor` itself.
static Tensor *skip_transpose(Graph *graph, Tensor *tensor, WeightSource *source) {
  const Node *node = produced_by(tensor, &op_transpose);
  if (!node) return tensor;
  const Shape *order = &((const TransposeParams *)node->params)->order;
  Tensor *list = optional_input(node, 1);
  if (list) {
    if (!list->is_constant || tensor_count(list) != 2) return tensor;
    constant_load(graph, list);
  }
  bool swaps = list ? constant_int_at(list, 0) == 1 && constant_int_at(list, 1) == 0
                    : order->rank == 0 || shape_equal(order, &SHAPE(1, 0));
  if (!swaps || source->is_transposed) return tensor;
  source->is_transposed = true;
  return node->inputs[0];
}

static bool blocks_fit(const WeightSource *source) {
  const Shape *values = &source->values->shape;
  Shape blocks = *values;
  int axis = source->quantized_axis;
  blocks.dims[axis] = (int32_t)divide_up((size_t)values->dims[axis], (size_t)source->block_size);
  return values->rank == 2 && source->block_size % 8 == 0 &&
         shape_equal(&blocks, &source->scale->shape);
}

// Whatever is irregular is left to the dequantize itself, which computes it or says what is wrong.
static bool trace_dequantize(Graph *graph, const Node *node, WeightSource *source) {
  const QuantizeParams *params = node->params;
  bool was_transposed = source->is_transposed;
  Tensor *values = source->values = skip_transpose(graph, node->inputs[0], source);
  Tensor *scale = source->scale = node->inputs[1];
  Tensor *zero_point = source->zero_point = optional_input(node, 2);
  if (!values->is_constant || !scale->is_constant || scale->type != LW_FLOAT32) return false;
  if (!type_is_8_bit_integer(values->type) && !type_is_4_bit(values->type)) return false;
  if (type_is_4_bit(values->type) && shape_last(&values->shape) % 2) return false;
  size_t count = tensor_count(scale);
  if (zero_point && (!zero_point->is_constant || zero_point->type != values->type ||
                     (tensor_count(zero_point) != 1 && tensor_count(zero_point) != count)))
    return false;
  if (count == 1) return true;

  int rank = values->shape.rank;
  if (params->axis < -rank || params->axis >= rank || params->block_size < 0) return false;
  int axis = resolve_axis(params->axis, rank);
  source->quantized_axis = axis;
  source->block_size = params->block_size;
  if (was_transposed != source->is_transposed) {
    if (params->block_size || rank != 2) return false;
    source->quantized_axis = axis = 1 - axis;
  }
  return params->block_size ? blocks_fit(source) : count == (size_t)values->shape.dims[axis];
}

bool weights_trace(Graph *graph, Tensor *tensor, WeightSource *source) {
  *source = (WeightSource){.quantized_axis = -1};
  source->values = tensor = skip_transpose(graph, tensor, source);
  const Node *dequantize = produced_by(tensor, &op_dequantize);
  const Node *cast = produced_by(tensor, &op_cast);
  if (dequantize) {
    if (!trace_dequantize(graph, dequantize, source)) return false;
  } else if (cast) {
    if (optional_input(cast, 1) || ((const CastParams *)cast->params)->type != LW_FLOAT32)
      return false;
    source->values = skip_transpose(graph, cast->inputs[0], source);
    if (!source->values->is_constant || !type_is_half(source->values->type)) return false;
  } else if (!tensor->is_constant || tensor->type != LW_FLOAT32) {
    return false;
  }
  return tensor_count(source->values) > 0 &&
         (!source->is_transposed || source->values->shape.rank == 2);
}

bool weights_can_pack(const WeightSource *source, int column_axis) {
  return source->quantized_axis < 0 ||
         (source->quantized_axis == column_axis) == !source->block_size;
}

Weights *weights_pack_matrix(Graph *graph, Tensor *matrix, int column_axis, WeightSource *source) {
  if (!weights_trace(graph, matrix, source) || source->values->shape.rank != 2) return NULL;
  column_axis ^= source->is_transposed;
  source->layout = matrix_layout(&source->values->shape, column_axis == 0);
  return weights_can_pack(source, column_axis) ? weights_pack(graph, source) : NULL;
}
