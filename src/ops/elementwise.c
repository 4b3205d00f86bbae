#include "ops/elementwise.h"

#include <math.h>

#include "graph/constant.h"
#include "ops/chain.h"
#include "ops/movement.h"

// Whether `tensor` is a constant of one element, which broadcasts to `other` and leaves its shape.
static bool is_scalar_beside(const Tensor *tensor, const Tensor *other, double *value) {
  if (!tensor->is_constant || tensor_count(tensor) != 1 || type_is_half(tensor->type) ||
      tensor->shape.rank > other->shape.rank)
    return false;
  *value = constant_real_at(tensor, 0);
  return true;
}

static bool is_identity_beside(const Tensor *tensor, const Tensor *other, double identity) {
  double value;
  return tensor->type == other->type && is_scalar_beside(tensor, other, &value) &&
         value == identity;
}

static Tensor *cheap_power(Graph *graph, Tensor *x, const Tensor *power) {
  double exponent;
  if (!type_is_float(x->type) || !is_scalar_beside(power, x, &exponent)) return NULL;
  if (exponent == 1) return x;
  if (exponent == 2) return emit_unary(graph, FN_SQUARE, x);
  if (exponent == 3) return emit_binary(graph, FN_MULTIPLY, emit_unary(graph, FN_SQUARE, x), x);
  if (exponent == 4) return emit_unary(graph, FN_SQUARE, emit_unary(graph, FN_SQUARE, x));
  if (exponent == 0.5) return emit_unary(graph, FN_SQRT, x);
  if (exponent == -0.5) return emit_unary(graph, FN_RSQRT, x);
  if (exponent == -1) return emit_unary(graph, FN_RECIPROCAL, x);
  // With a fractional exponent a negative base has no power, just as it has no logarithm.
  if (x->type != LW_FLOAT32 || x->is_constant || !(fabs(exponent) < 4) ||
      exponent == rint(exponent))
    return NULL;
  Tensor *logarithm = emit_unary(graph, FN_LOG, x);
  return emit_unary(
      graph, FN_EXP,
      emit_binary(graph, FN_MULTIPLY, logarithm, constant_float(graph, (float)exponent)));
}

static Tensor *simplify(Graph *graph, Function function, Tensor *a, Tensor *b) {
  if (function == FN_POWER) return cheap_power(graph, a, b);
  if (function == FN_DIVIDE && a->type == LW_FLOAT32 && is_identity_beside(a, b, 1))
    return emit_unary(graph, FN_RECIPROCAL, b);
  bool commutes = function == FN_ADD || function == FN_MULTIPLY;
  if (!commutes && function != FN_SUBTRACT && function != FN_DIVIDE) return NULL;
  double identity = function == FN_MULTIPLY || function == FN_DIVIDE;
  if (is_identity_beside(b, a, identity)) return a;
  return commutes && is_identity_beside(a, b, identity) ? b : NULL;
}

// What an explicit broadcast was given, or else the tensor itself.
static Tensor *before_broadcast(Tensor *tensor) {
  const Node *node = produced_by(tensor, &op_strided_slice);
  if (!node) return tensor;
  const SliceParams *slice = node->params;
  const Shape *source = &node->inputs[0]->shape;
  for (int axis = 0; axis < source->rank; axis++)
    if (source->dims[axis] != 1 &&
        (source->dims[axis] != tensor->shape.dims[axis] || slice->step[axis] != 1))
      return tensor;
  return node->inputs[0];
}

// Reads past broadcasts that the other operand would bring about anyway.
static void skip_broadcasts(Node *node) {
  for (int side = 0; side < 2; side++) {
    Tensor *source = before_broadcast(node->inputs[side]);
    if (source == node->inputs[side]) continue;
    const Shape *other = &node->inputs[!side]->shape;
    Shape with = shape_broadcast(&node->inputs[side]->shape, other);
    Shape without = shape_broadcast(&source->shape, other);
    if (shape_equal(&with, &without)) node->inputs[side] = source;
  }
}

static bool lower(Graph *graph, Node *node) {
  Function function = ((const ElementwiseParams *)node->params)->function;
  if (function_arity(function) != 2 || !optional_input(node, 1)) return false;
  skip_broadcasts(node);
  Tensor *simpler = simplify(graph, function, node->inputs[0], node->inputs[1]);
  if (simpler) node->outputs[0] = simpler;
  return simpler;
}

static void infer(Node *node) {
  Function function = ((const ElementwiseParams *)node->params)->function;
  int arity = function_arity(function);
  Shape shape = node->inputs[0]->shape;
  for (int i = 1; i < arity; i++) {
    require(optional_input(node, i), "input %d is missing", i);
    shape = shape_broadcast(&shape, &node->inputs[i]->shape);
  }
  if (function == FN_SELECT) require_type(node->inputs[0], LW_BOOL);
  Type type = node->inputs[function == FN_SELECT]->type, last = node->inputs[arity - 1]->type;
  require(type == last || function == FN_POWER, "the inputs' types differ: %s and %s",
          type_name(type), type_name(last));
  chain_working_type(function, type);
  node->outputs[0]->type = function_gives_bool(function) ? LW_BOOL : type;
  node->outputs[0]->shape = shape;
}

Link *append_elementwise(Chain *chain, const Node *node) {
  const ElementwiseParams *params = node->params;
  Link *inputs[MAX_LINK_INPUTS] = {0};
  for (int i = 0; i < function_arity(params->function); i++)
    inputs[i] = chain_tensor(chain, node->inputs[i]);
  return chain_apply(chain, *params, inputs[0], inputs[1], inputs[2]);
}

const Op op_elementwise = {
    .name = "Elementwise",
    .params_size = sizeof(ElementwiseParams),
    .flags = CHAIN_FLAGS,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare_chain,
};

Tensor *emit_activation(Graph *graph, Function function, Tensor *x, float alpha, float beta) {
  return emit(graph, &op_elementwise, (&(ElementwiseParams){function, alpha, beta}), x);
}

Tensor *emit_unary(Graph *graph, Function function, Tensor *x) {
  return emit_activation(graph, function, x, 0, 0);
}

Tensor *emit_binary(Graph *graph, Function function, Tensor *a, Tensor *b) {
  return emit(graph, &op_elementwise, &(ElementwiseParams){function}, a, b);
}

Tensor *emit_select(Graph *graph, Tensor *condition, Tensor *chosen, Tensor *otherwise) {
  return emit(graph, &op_elementwise, &(ElementwiseParams){FN_SELECT}, condition, chosen,
              otherwise);
}

bool lower_in_type(Graph *graph, Node *node, Type type, bool casts_back) {
  Tensor *x = node->inputs[0];
  node->inputs[0] = emit_cast(graph, x, type);
  Tensor **outputs =
      emit_node(graph, node->op, node->params, node->inputs, node->input_count, node->output_count);
  for (int i = 0; i < node->output_count; i++) node->outputs[i] = outputs[i];
  if (casts_back) node->outputs[0] = emit_cast(graph, outputs[0], x->type);
  return true;
}
