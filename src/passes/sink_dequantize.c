// Quantized models wrap even the operators that only pick elements in a dequantize and a quantize.
// Picking the integers and dequantizing after is the same, and brings the two together to cancel.
#include <math.h>

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/quantize.h"
#include "ops/resample.h"
#include "passes/sinking.h"

enum { SCALE = 1, ZERO_POINT = 2 };

// The dequantize that made `x`, if float32 tells all of its integers apart and keeps their order.
static const Node *plain_dequantize(const Tensor *x, UniformQuantization *grid) {
  const Node *node = produced_by(x, &op_dequantize);
  return node && is_uniformly_quantized(node, grid) && grid->scale > 0 &&
                 isnormal(grid->scale * UINT16_MAX)
             ? node
             : NULL;
}

static bool joins_one_grid(const Node *concat, Type type, UniformQuantization grid) {
  for (int i = 1; i < concat->input_count; i++) {
    UniformQuantization other;
    const Node *dequantize = plain_dequantize(concat->inputs[i], &other);
    if (!dequantize || dequantize->inputs[0]->type != type || other.scale != grid.scale ||
        other.zero_point != grid.zero_point)
      return false;
  }
  return true;
}

// An empty window's maximum is minus infinity, which no integer stands for.
static bool has_no_empty_window(const Node *pool) {
  const Window *window = &((const PoolParams *)pool->params)->window;
  for (int i = 0; i < pool->inputs[0]->shape.rank - 2; i++) {
    const WindowAxis *axis = &window->axes[i];
    if (MAX(axis->pad_begin, axis->pad_end) >= window_extent(axis) ||
        axis->dilation > pool->inputs[0]->shape.dims[i + 1])
      return false;
  }
  return true;
}

static bool only_picks_elements(const Node *node, Type type, UniformQuantization grid) {
  const Op *op = node->op;
  if (op == &op_concat) return joins_one_grid(node, type, grid);
  if (op == &op_max_pool) return type_is_8_bit_integer(type) && has_no_empty_window(node);
  if (op == &op_resample) {
    const ResizeParams *mode = &((const ResampleParams *)node->params)->mode;
    return mode->interpolation == INTERPOLATE_NEAREST && mode->coordinates != COORDINATES_CROP;
  }
  if (op == &op_pad) {
    float value = 0;
    const Tensor *given = optional_input(node, 1);
    return (!given || constant_is_float_scalar(given, &value)) && value == 0;
  }
  return op == &op_reshape || op == &op_transpose || op == &op_strided_slice || op == &op_split ||
         op == &op_gather || op == &op_gather_nd || op == &op_gather_elements;
}

bool sink_dequantize(Graph *graph, Node *node) {
  UniformQuantization grid;
  const Tensor *x = optional_input(node, 0);
  const Node *transpose = node->op == &op_concat ? NULL : produced_by(x, &op_transpose);
  const Node *dequantize = plain_dequantize(transpose ? transpose->inputs[0] : x, &grid);
  if (!dequantize || !only_picks_elements(node, dequantize->inputs[0]->type, grid)) return false;

  bool (*rewrite)(Graph *, Node *) = graph->rewrite;
  graph->rewrite = NULL;
  Tensor *scale = dequantize->inputs[SCALE], *zero_point = optional_input(dequantize, ZERO_POINT);
  Tensor *integers = dequantize->inputs[0];
  node->inputs[0] = transpose ? emit(graph, &op_transpose, transpose->params, integers) : integers;
  for (int i = 1; node->op == &op_concat && i < node->input_count; i++)
    node->inputs[i] = node->inputs[i]->producer->inputs[0];
  if (node->op == &op_pad) {
    Tensor *value = zero_point ? emit_cast(graph, zero_point, node->inputs[0]->type) : NULL;
    node->inputs = arena_copy(graph->arena, (Tensor *[]){node->inputs[0], value}, 2 * sizeof value);
    node->input_count = 2;
  }
  Tensor **results =
      emit_node(graph, node->op, node->params, node->inputs, node->input_count, node->output_count);
  for (int i = 0; i < node->output_count; i++)
    node->outputs[i] =
        emit(graph, &op_dequantize, &(QuantizeParams){0}, results[i], scale, zero_point);
  graph->rewrite = rewrite;
  return true;
}
