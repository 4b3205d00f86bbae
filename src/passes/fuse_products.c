#include <math.h>

#include "graph/constant.h"
#include "ops/batched_product.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "passes/passes.h"

// If `node` multiplies or divides a tensor by one constant, returns that tensor and the factor.
static Tensor *scaled_operand(const Node *node, float *factor) {
  if (!node || node->op != &op_elementwise) return NULL;
  Function function = ((const ElementwiseParams *)node->params)->function;
  if (function != FN_MULTIPLY && function != FN_DIVIDE) return NULL;
  for (int i = 0; i <= (function == FN_MULTIPLY); i++) {
    if (!constant_is_float_scalar(node->inputs[1 - i], factor)) continue;
    if (function == FN_DIVIDE) *factor = 1 / *factor;
    bool keeps_rank = node->inputs[i]->shape.rank == node->outputs[0]->shape.rank;
    return keeps_rank && isnormal(*factor) ? node->inputs[i] : NULL;
  }
  return NULL;
}

static bool keeps_last_axis(const Shape *order) {
  return shape_last(order) == order->rank - 1;
}

static const Shape *order_of(const Node *transpose) {
  return &((const TransposeParams *)transpose->params)->order;
}

static bool absorb_into_input(Graph *graph, Node *node, int index) {
  BatchedProductParams *params = node->params;
  const Tensor *input = node->inputs[index];
  const Node *transpose = produced_by(input, &op_transpose);
  float factor;
  Tensor *source = scaled_operand(input->producer, &factor);
  if (source && isnormal(params->scale * factor)) {
    params->scale *= factor;
  } else if (transpose) {
    Shape *order = index ? &params->b_order : &params->a_order;
    Shape combined = shape_permuted(order_of(transpose), order);
    // Packing b is quick along either axis of its matrices.
    bool is_quick = keeps_last_axis(&combined) ||
                    (index == 1 && combined.dims[combined.rank - 2] == combined.rank - 1);
    if (!is_quick) return false;
    *order = combined;
    source = transpose->inputs[0];
  } else {
    return false;
  }
  node_set_input(graph, node, index, source);
  return true;
}

static void absorb_user(Graph *graph, Node *node) {
  float factor = 1;
  bool is_transpose = node->op == &op_transpose && keeps_last_axis(order_of(node));
  const Node *product = sole_use_of(is_transpose ? node->inputs[0] : scaled_operand(node, &factor),
                                    &op_batched_product);
  if (!product) return;
  BatchedProductParams params = *(const BatchedProductParams *)product->params;
  params.scale *= factor;
  if (!isnormal(params.scale)) return;
  if (is_transpose) {
    Shape inverse = *order_of(node);
    for (int axis = 0; axis < inverse.rank; axis++) inverse.dims[order_of(node)->dims[axis]] = axis;
    params.output_order = shape_permuted(&inverse, &params.output_order);
  }
  node->origin = product->origin;
  node_replace(graph, node, product->op, &params, product->inputs, product->input_count);
}

void fuse_products(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (node->op != &op_batched_product) {
      absorb_user(graph, node);
      continue;
    }
    for (int index = 0; index < 2; index++)
      while (absorb_into_input(graph, node, index)) continue;
  }
}
