#include <math.h>

#include "graph/constant.h"
#include "ops/attention_product.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/reduction.h"
#include "passes/match.h"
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

static bool absorb_into_input(Graph *graph, Node *node, int index) {
  BatchedProductParams *params = node->params;
  const Tensor *input = node->inputs[index];
  const Node *transpose = produced_by(input, &op_transpose);
  const Node *reshape = produced_by(input, &op_reshape);
  float factor;
  Tensor *source = scaled_operand((reshape ? reshape->inputs[0] : input)->producer, &factor);
  if (source && isnormal(params->scale * factor)) {
    params->scale *= factor;
    source = emit_reshape(graph, source, input->shape);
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

// Grouped-query attention copies each head of its keys and values several times over, along the
// last batch axis. Reading the one copy that many times does as well.
static void absorb_repeats(Graph *graph, Node *node) {
  BatchedProductParams *params = node->params;
  const Node *reshape = produced_by(node->inputs[1], &op_reshape);
  const Node *repeat = reshape ? produced_by(reshape->inputs[0], &op_strided_slice) : NULL;
  Shape heads = node->inputs[1]->shape;
  int axis = heads.rank - 3;
  if (!repeat || axis < 0 || params->b_order.dims[axis] != axis) return;
  const SliceParams *slice = repeat->params;
  const Shape *single = &repeat->inputs[0]->shape;
  if (single->rank != heads.rank + 1 || single->dims[axis + 1] != 1) return;
  int32_t repeats = slice->shape.dims[axis + 1];
  heads.dims[axis] /= repeats;
  for (int i = 0; i < heads.rank; i++) {
    int from = i + (i > axis);
    if (single->dims[from] != heads.dims[i] || slice->shape.dims[from] != heads.dims[i] ||
        (heads.dims[i] > 1 && slice->step[from] != 1))
      return;
  }
  params->b_repeats = repeats;
  node_set_input(graph, node, 1, emit_reshape(graph, repeat->inputs[0], heads));
}

// What a walk gives, in `shape`. If it only brings a cache's heads before its time axis, that is
// spelled as a transpose, which a product can absorb.
static Tensor *emit_heads(Graph *graph, Tensor *source, WalkParams walk, Shape shape) {
  int axis = shape.rank - 3;
  int32_t heads = shape.dims[axis], length = shape.dims[axis + 1], width = shape_last(&shape);
  if (shape_equal(&walk.loops, &SHAPE(heads, length, width)) &&
      tensor_count(source) == shape_count(&shape) && walk.strides[0] == width &&
      walk.strides[1] == heads * width && walk.strides[2] == 1) {
    Shape order = identity_order(shape.rank);
    order.dims[axis] = axis + 1;
    order.dims[axis + 1] = axis;
    return emit_transpose(graph, emit_reshape(graph, source, shape_permuted(&shape, &order)),
                          order);
  }
  walk.shape = shape;
  return emit(graph, &op_walk, &walk, source);
}

// The same where the repeating has been merged with another copy, as a loop that stands still.
static void absorb_merged_repeats(Graph *graph, Node *node) {
  BatchedProductParams *params = node->params;
  const Node *reshape = produced_by(node->inputs[1], &op_reshape);
  const Node *copy = reshape ? produced_by(reshape->inputs[0], &op_walk) : NULL;
  Shape heads = node->inputs[1]->shape;
  int axis = heads.rank - 3;
  if (!copy || axis < 0 || params->b_order.dims[axis] != axis || params->b_repeats != 1) return;
  const WalkParams *walk = copy->params;
  WalkParams single = {.first = walk->first};
  size_t matrix = shape_product(&heads, axis + 1, heads.rank);
  for (int i = 0; i < walk->loops.rank; i++) {
    int32_t count = walk->loops.dims[i];
    if (!walk->strides[i] && heads.dims[axis] % count == 0 &&
        shape_product(&walk->loops, i + 1, walk->loops.rank) == matrix) {
      params->b_repeats *= count;
      heads.dims[axis] /= count;
    } else {
      single.strides[single.loops.rank] = walk->strides[i];
      shape_append(&single.loops, count);
    }
  }
  if (params->b_repeats == 1) return;
  node_set_input(graph, node, 1, emit_heads(graph, copy->inputs[0], single, heads));
  absorb_into_input(graph, node, 1);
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
    Shape inverse = inverse_order(order_of(node));
    params.output_order = shape_permuted(&inverse, &params.output_order);
  }
  node->origin = product->origin;
  node_replace(graph, node, product->op, &params, product->inputs, product->input_count);
}

static bool is_in_order(const Shape *order) {
  Shape plain = identity_order(order->rank);
  return shape_equal(order, &plain);
}

// Looks behind a reshape that only regroups the batch axes.
static const Tensor *before_regrouping(const Tensor *tensor) {
  const Node *reshape = sole_use_of(tensor, &op_reshape);
  if (!reshape) return tensor;
  const Shape *from = &reshape->inputs[0]->shape, *to = &tensor->shape;
  bool keeps_matrices = from->rank >= 2 && shape_last(from) == shape_last(to) &&
                        from->dims[from->rank - 2] == to->dims[to->rank - 2];
  return keeps_matrices ? reshape->inputs[0] : tensor;
}

// The product that gives `tensor`, if it has this shape before any regrouping.
static const Node *product_behind(const Tensor *tensor, const Shape *shape) {
  const Node *product = sole_use_of(before_regrouping(tensor), &op_batched_product);
  return product && shape_equal(&product->outputs[0]->shape, shape) ? product : NULL;
}

// The product of shape `stack` behind `scores`, which may have had a mask added.
static const Node *masked_product(Graph *graph, const Tensor *scores, const Shape *stack,
                                  Tensor **mask) {
  const Tensor *sum = before_regrouping(scores);
  const Node *add = sole_use_of(sum, &op_elementwise);
  if (!add) return product_behind(scores, stack);
  for (int i = 0; i < 2 && ((const ElementwiseParams *)add->params)->function == FN_ADD; i++) {
    const Node *product = product_behind(add->inputs[i], stack);
    Shape shape = add->inputs[1 - i]->shape;
    bool is_one_matrix = shape_product(&shape, 0, shape.rank - 2) == 1;
    if (!product || tensor_count(sum) != shape_count(stack) ||
        shape_last(&shape) != shape_last(stack) ||
        !(is_one_matrix || shape_equal(&sum->shape, stack)))
      continue;
    *mask = add->inputs[1 - i];
    if (is_one_matrix)
      *mask = emit_reshape(graph, *mask, SHAPE((int32_t)shape_rows(&shape), shape_last(&shape)));
    *mask = emit_with_rank(graph, *mask, stack->rank);
    return product;
  }
  return NULL;
}

// x, if the tensor is x with zeros for its NaNs, and nothing else uses x.
static const Tensor *before_clearing_nans(const Tensor *tensor) {
  const Tensor *x = operand_of(tensor, FN_SELECT, 2), *test = operand_of(tensor, FN_SELECT, 0);
  const Node *is_nan = sole_use_of(test, &op_elementwise);
  float replacement;
  bool matches = is_nan && ((const ElementwiseParams *)is_nan->params)->function == FN_IS_NAN &&
                 is_nan->inputs[0] == x && x->uses == 2 && tensor->uses == 1 &&
                 shape_equal(&x->shape, &tensor->shape) &&
                 constant_is_float_scalar(operand_of(tensor, FN_SELECT, 1), &replacement) &&
                 replacement == 0;
  return matches ? x : NULL;
}

static void join_attention(Graph *graph, Node *node) {
  const BatchedProductParams *mix = node->params;
  const Tensor *weights = before_regrouping(node->inputs[0]),
               *uncleared = before_clearing_nans(weights);
  const Node *softmax =
      uncleared ? produced_by(uncleared, &op_softmax) : sole_use_of(weights, &op_softmax);
  if (!softmax || !is_in_order(&mix->a_order) || weights->type != LW_FLOAT32) return;
  const SoftmaxParams *params = softmax->params;
  int rank = weights->shape.rank;
  if (params->logarithm || resolve_axis(params->axis, rank) != rank - 1) return;
  Tensor *mask = NULL;
  const Node *product = masked_product(graph, softmax->inputs[0], &node->inputs[0]->shape, &mask);
  if (!product) return;
  AttentionProductParams attention = {*(const BatchedProductParams *)product->params, *mix,
                                      uncleared != NULL};
  if (!is_in_order(&attention.scores.output_order)) return;
  node_replace(graph, node, &op_attention_product, &attention,
               TENSORS(product->inputs[0], product->inputs[1], node->inputs[1], mask));
}

static void note_rounded_attention(const Node *node) {
  bool rounds = node->op == &op_dynamic_quantize ||
                (node->op == &op_quantize && type_is_8_bit_integer(node->outputs[0]->type));
  if (!rounds) return;
  const Node *reshape = sole_use_of(node->inputs[0], &op_reshape);
  const Node *attention = sole_use_of((reshape ? reshape : node)->inputs[0], &op_attention_product);
  if (attention) ((AttentionProductParams *)attention->params)->may_use_words = true;
}

void fuse_products(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (node->op != &op_batched_product) {
      absorb_user(graph, node);
      continue;
    }
    graph_insert_before(graph, node);
    for (int index = 0; index < 2; index++)
      while (absorb_into_input(graph, node, index)) continue;
    absorb_repeats(graph, node);
    absorb_merged_repeats(graph, node);
  }
  for (Node *node = graph->first; node; node = node->next) {
    graph_insert_before(graph, node);
    if (node->op == &op_batched_product) join_attention(graph, node);
    note_rounded_attention(node);
  }
  graph->cursor = NULL;
}
