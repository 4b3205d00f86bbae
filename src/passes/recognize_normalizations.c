// Finds normalizations and softmaxes that are spelled out. A statistic has one element for each
// group that it sums up, in the same order however it is reshaped. So reshapes are looked through,
// and its shape is checked only where it meets the data again.
#include <math.h>

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "passes/match.h"
#include "passes/passes.h"

// What a statistic is taken of. The mask leaves out axes of length 1.
typedef struct Source {
  Tensor *x;
  uint32_t mask;
} Source;

static bool same_source(Source a, Source b) {
  return a.x && a.x == b.x && a.mask == b.mask;
}

static Tensor *before_reshapes(Tensor *tensor) {
  while (produced_by(tensor, &op_reshape)) tensor = tensor->producer->inputs[0];
  return tensor;
}

// Whether broadcasting gives each element of x the statistic of its own group.
static bool lines_up(const Tensor *statistic, Source source) {
  if (!source.x) return false;
  const Shape *shape = &source.x->shape;
  int missing = shape->rank - statistic->shape.rank;
  for (int axis = 0; axis < shape->rank && missing >= 0; axis++)
    if ((axis < missing ? 1 : statistic->shape.dims[axis - missing]) !=
        (source.mask >> axis & 1 ? 1 : shape->dims[axis]))
      return false;
  return missing >= 0;
}

static bool broadcasts_within(const Tensor *tensor, const Tensor *x) {
  int missing = x->shape.rank - tensor->shape.rank;
  for (int axis = 0; axis < tensor->shape.rank && missing >= 0; axis++)
    if (tensor->shape.dims[axis] != 1 && tensor->shape.dims[axis] != x->shape.dims[axis + missing])
      return false;
  return missing >= 0;
}

static int first_axis(uint32_t mask) {
  return __builtin_ctz(mask);
}

static int last_axis(uint32_t mask) {
  return 31 - __builtin_clz(mask);
}

// ---- Statistics ----

// Lowering has left each reduction with one run of axes, not all of length 1.
static Source reduction_of(Tensor *statistic, Reduction reduction) {
  const Node *node = produced_by(before_reshapes(statistic), &op_reduce);
  if (!node || ((const ReduceParams *)node->params)->reduction != reduction) return (Source){0};
  Source source = {node->inputs[0], ((const ReduceParams *)node->params)->mask};
  for (int axis = 0; axis < source.x->shape.rank; axis++)
    if (source.x->shape.dims[axis] == 1) source.mask &= ~(1u << axis);
  return source;
}

static Source mean_of(Tensor *statistic) {
  statistic = before_reshapes(statistic);
  float factor = 1, divisor = 1;
  Tensor *sum = operand_beside_scalar(statistic, FN_MULTIPLY, &factor);
  if (!sum) sum = operand_beside_scalar(statistic, FN_DIVIDE, &divisor);
  if (!sum) return reduction_of(statistic, REDUCE_MEAN);
  Source source = reduction_of(sum, REDUCE_SUM);
  if (!source.x) return source;
  size_t count =
      shape_product(&source.x->shape, first_axis(source.mask), last_axis(source.mask) + 1);
  // One element more or less, as in an unbiased variance, must not pass for rounding.
  return count < 1 << 22 && fabs((double)count * factor / divisor - 1) < 1e-7 ? source
                                                                              : (Source){0};
}

// x, if the tensor is function(x, the mean of x).
static Source centered_by(const Tensor *tensor, Function function) {
  Tensor *mean = operand_of(tensor, function, 1);
  Source source = mean_of(mean);
  return source.x == operand_of(tensor, function, 0) && lines_up(mean, source) ? source
                                                                               : (Source){0};
}

// mean(x^2) - mean(x)^2, which JAX keeps from going negative.
static Source variance_by_moments(Tensor *statistic) {
  const ElementwiseParams *clamp = elementwise_of(statistic);
  if (operand_of(statistic, FN_CLAMP, 0) && clamp->alpha == 0 && clamp->beta == INFINITY)
    statistic = before_reshapes(statistic->producer->inputs[0]);
  Source squares = mean_of(operand_of(statistic, FN_SUBTRACT, 0));
  squares.x = operand_of(squares.x, FN_SQUARE, 0);
  Tensor *mean = operand_of(before_reshapes(operand_of(statistic, FN_SUBTRACT, 1)), FN_SQUARE, 0);
  return same_source(squares, mean_of(mean)) && tensor_count(mean) == tensor_count(statistic)
             ? squares
             : (Source){0};
}

typedef struct Norm {
  Source source;
  NormalizeParams params;
  Tensor *scale, *bias;
} Norm;

// Fills in the source, and whether it is a plain mean of squares.
static void match_variance(Tensor *statistic, Norm *norm) {
  Source squares = mean_of(statistic);
  Tensor *deviation = operand_of(squares.x, FN_SQUARE, 0);
  Source centered = deviation ? centered_by(deviation, FN_SUBTRACT)
                              : centered_by(squares.x, FN_SQUARED_DIFFERENCE);
  if (centered.x && centered.mask == squares.mask) {
    norm->source = centered;
  } else if (deviation) {
    norm->source = (Source){deviation, squares.mask};
    norm->params.keeps_mean = true;
  } else {
    norm->source = variance_by_moments(before_reshapes(statistic));
  }
}

// sqrt(variance + epsilon), or its reciprocal.
static bool match_deviation(Tensor *statistic, bool is_reciprocal, Norm *norm) {
  if (!statistic) return false;
  *norm = (Norm){0};
  Tensor *root = before_reshapes(statistic), *sum = NULL;
  if (is_reciprocal) {
    sum = operand_of(root, FN_RSQRT, 0);
    root = before_reshapes(operand_of(root, FN_RECIPROCAL, 0));
  }
  sum = before_reshapes(sum ? sum : operand_of(root, FN_SQRT, 0));
  if (!sum) return false;
  float epsilon;
  Tensor *variance = operand_beside_scalar(sum, FN_ADD, &epsilon);
  match_variance(variance ? variance : sum, norm);
  norm->params.epsilon = variance ? epsilon : 0;
  return lines_up(statistic, norm->source);
}

// The reciprocal deviation, alone or times a scale.
static bool match_factor(Tensor *factor, Norm *norm) {
  if (!elementwise_of(before_reshapes(factor))) return false;
  if (match_deviation(factor, true, norm)) return true;
  for (int side = 0; side < 2; side++) {
    if (!match_deviation(operand_of(factor, FN_MULTIPLY, side), true, norm)) continue;
    norm->scale = operand_of(factor, FN_MULTIPLY, !side);
    return broadcasts_within(norm->scale, norm->source.x);
  }
  return false;
}

// ---- Normalizations ----

static bool is_numerator(const Tensor *tensor, const Norm *norm) {
  return norm->params.keeps_mean ? tensor == norm->source.x
                                 : same_source(centered_by(tensor, FN_SUBTRACT), norm->source);
}

// (x - mean) / deviation, or (x - mean) * factor.
static bool match_centered(const Tensor *result, int side, Norm *norm) {
  if (match_deviation(operand_of(result, FN_DIVIDE, 1), false, norm))
    return is_numerator(operand_of(result, FN_DIVIDE, 0), norm);
  return match_factor(operand_of(result, FN_MULTIPLY, !side), norm) &&
         is_numerator(operand_of(result, FN_MULTIPLY, side), norm);
}

static Tensor *other_factor(const Tensor *product, const Tensor *factor) {
  for (int side = 0; side < 2; side++)
    if (operand_of(product, FN_MULTIPLY, side) == factor)
      return operand_of(product, FN_MULTIPLY, !side);
  return NULL;
}

// TensorFlow's x * factor + (bias - mean * factor).
static bool match_distributed(const Tensor *result, int side, Norm *norm) {
  Tensor *product = operand_of(result, FN_ADD, side), *shift = operand_of(result, FN_ADD, !side);
  if (!operand_of(shift, FN_SUBTRACT, 0)) return false;
  for (int position = 0; position < 2; position++) {
    Tensor *factor = operand_of(product, FN_MULTIPLY, position);
    Tensor *mean = factor ? other_factor(operand_of(shift, FN_SUBTRACT, 1), factor) : NULL;
    if (!mean || !match_factor(factor, norm)) continue;
    norm->bias = operand_of(shift, FN_SUBTRACT, 0);
    return !norm->params.keeps_mean && other_factor(product, factor) == norm->source.x &&
           same_source(mean_of(mean), norm->source) && lines_up(mean, norm->source) &&
           broadcasts_within(norm->bias, norm->source.x);
  }
  return false;
}

// Whether the tensor is -(mean * factor), in any shapes that have one element for each group.
static bool is_scaled_negative_mean(Tensor *shift, Tensor *factor, Source source) {
  shift = before_reshapes(shift);
  float zero;
  if (!constant_is_float_scalar(operand_of(shift, FN_SUBTRACT, 0), &zero) || zero != 0)
    return false;
  Tensor *mean = other_factor(operand_of(shift, FN_SUBTRACT, 1), before_reshapes(factor));
  return mean && same_source(mean_of(mean), source) && tensor_count(mean) == tensor_count(shift);
}

// LiteRT Torch's x * factor + (0 - mean * factor), with the statistics reshaped at the last moment.
static bool match_flat_distributed(const Tensor *result, int side, Norm *norm) {
  Tensor *product = operand_of(result, FN_ADD, side), *shift = operand_of(result, FN_ADD, !side);
  for (int position = 0; position < 2; position++) {
    Tensor *factor = operand_of(product, FN_MULTIPLY, position);
    if (match_deviation(factor, true, norm))
      return !norm->params.keeps_mean && other_factor(product, factor) == norm->source.x &&
             lines_up(shift, norm->source) && is_scaled_negative_mean(shift, factor, norm->source);
  }
  return false;
}

static bool recognize_norm(Graph *graph, Node *node, int side) {
  Norm norm;
  if (!match_centered(node->outputs[0], side, &norm) &&
      !match_distributed(node->outputs[0], side, &norm) &&
      !match_flat_distributed(node->outputs[0], side, &norm))
    return false;
  norm.params.first_axis = first_axis(norm.source.mask);
  norm.params.last_axis = last_axis(norm.source.mask);
  node_replace(graph, node, &op_normalize, &norm.params,
               TENSORS(norm.source.x, norm.scale, norm.bias));
  return true;
}

// Moves a scale or a bias into the normalization before it. A residual is neither.
static bool extend_norm(Graph *graph, Node *node, int side) {
  Function function = elementwise_of(node->outputs[0])->function;
  if (function != FN_MULTIPLY && function != FN_ADD) return false;
  const Node *norm = sole_use_of(node->inputs[side], &op_normalize);
  if (!norm) return false;
  Tensor *x = norm->inputs[0], *scale = optional_input(norm, 1), *operand = node->inputs[!side];
  if (optional_input(norm, 2) || (scale && function == FN_MULTIPLY) ||
      !broadcasts_within(operand, x) ||
      (!operand->is_constant && tensor_count(operand) == tensor_count(x)))
    return false;
  node_replace(
      graph, node, &op_normalize, norm->params,
      TENSORS(x, function == FN_ADD ? scale : operand, function == FN_ADD ? operand : NULL));
  return true;
}

// ---- Softmax ----

// x, if the tensor is x less its maximum over one axis. JAX starts that maximum from -infinity.
static Source shifted_by_maximum(const Tensor *tensor) {
  Tensor *statistic = operand_of(tensor, FN_SUBTRACT, 1), *maximum = before_reshapes(statistic);
  const ElementwiseParams *clamp = elementwise_of(maximum);
  if (operand_of(maximum, FN_CLAMP, 0) && clamp->alpha == -INFINITY && clamp->beta == INFINITY)
    maximum = maximum->producer->inputs[0];
  Source source = reduction_of(maximum, REDUCE_MAXIMUM);
  bool fits = source.x == operand_of(tensor, FN_SUBTRACT, 0) && lines_up(statistic, source) &&
              first_axis(source.mask) == last_axis(source.mask);
  return fits ? source : (Source){0};
}

// exp(shifted) / sum(exp(shifted)), or shifted - log(sum(exp(shifted))).
static bool recognize_softmax(Graph *graph, Node *node) {
  Function function = elementwise_of(node->outputs[0])->function;
  if (function != FN_DIVIDE && function != FN_SUBTRACT) return false;
  bool logarithm = function == FN_SUBTRACT;
  Tensor *statistic = node->inputs[1];
  Source sum = reduction_of(
      logarithm ? operand_of(before_reshapes(statistic), FN_LOG, 0) : statistic, REDUCE_SUM);
  Tensor *shifted = operand_of(sum.x, FN_EXP, 0);
  Source source = shifted_by_maximum(shifted);
  if (!lines_up(statistic, source) || sum.mask != source.mask ||
      node->inputs[0] != (logarithm ? shifted : sum.x))
    return false;
  node_replace(graph, node, &op_softmax, &(SoftmaxParams){first_axis(source.mask), logarithm},
               TENSORS(source.x));
  return true;
}

void recognize_normalizations(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (node->op != &op_elementwise || !elementwise_of(node->outputs[0]) ||
        recognize_softmax(graph, node))
      continue;
    for (int side = 0; side < 2; side++)
      if (recognize_norm(graph, node, side) || extend_norm(graph, node, side)) break;
  }
}
