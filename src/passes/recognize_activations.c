// Most activations are a gate (erf, tanh, a sigmoid or a clamp) with arithmetic before and after
// it, which every exporter associates differently. So no particular tree is matched: the arithmetic
// on each side is multiplied out as a polynomial, and its coefficients are compared.
#include <math.h>

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "passes/match.h"
#include "passes/passes.h"

// The most nodes between the gate and the result, or between x and the gate.
enum { MAX_DEPTH = 6 };

// ---- Polynomials in x and the gate ----

enum { X_POWERS = 4, GATED = X_POWERS, TERMS = 2 * X_POWERS };

// terms[i] multiplies x^i, and terms[GATED + i] multiplies x^i times the gate.
typedef struct Polynomial {
  float terms[TERMS];
} Polynomial;

typedef struct Variables {
  const Tensor *x, *gate;
  float gate_low, gate_span; // The gate's tensor is gate_low + gate_span * gate.
} Variables;

static bool is_arithmetic(const Tensor *tensor) {
  const ElementwiseParams *params = elementwise_of(tensor);
  return params && (params->function == FN_SQUARE || params->function == FN_NEGATE ||
                    (params->function >= FN_ADD && params->function <= FN_DIVIDE));
}

// Fails if the product has a higher degree than a Polynomial can hold.
static bool multiply(const Polynomial *a, const Polynomial *b, Polynomial *product) {
  for (int i = 0; i < TERMS; i++)
    for (int j = 0; j < TERMS && a->terms[i]; j++) {
      if (!b->terms[j]) continue;
      if (i + j >= TERMS || i % X_POWERS + j % X_POWERS >= X_POWERS) return false;
      product->terms[i + j] += a->terms[i] * b->terms[j];
    }
  return true;
}

static bool expand(const Variables *variables, const Tensor *tensor, int depth,
                   Polynomial *result) {
  *result = (Polynomial){0};
  if (tensor == variables->x) {
    result->terms[1] = 1;
    return true;
  }
  if (tensor == variables->gate) {
    result->terms[0] = variables->gate_low;
    result->terms[GATED] = variables->gate_span;
    return true;
  }
  if (constant_is_float_scalar(tensor, &result->terms[0])) return true;

  Polynomial a, b = {{-1}};
  if (depth == MAX_DEPTH || !is_arithmetic(tensor) ||
      !expand(variables, tensor->producer->inputs[0], depth + 1, &a))
    return false;
  Function function = elementwise_of(tensor)->function;
  if (function == FN_SQUARE || function == FN_NEGATE)
    return multiply(&a, function == FN_SQUARE ? &a : &b, result);
  const Tensor *second = tensor->producer->inputs[1];
  if (!expand(variables, second, depth + 1, &b)) return false;
  if (function == FN_DIVIDE) {
    b.terms[0] = 1 / b.terms[0];
    return second->is_constant && second != variables->x && multiply(&a, &b, result);
  }
  if (function == FN_MULTIPLY) return multiply(&a, &b, result);
  for (int i = 0; i < TERMS; i++)
    result->terms[i] = function == FN_ADD ? a.terms[i] + b.terms[i] : a.terms[i] - b.terms[i];
  return true;
}

static bool matches(const Polynomial *found, const Polynomial *expected) {
  for (int i = 0; i < TERMS; i++)
    if (!is_about(found->terms[i], expected->terms[i])) return false;
  return true;
}

// ---- Gated activations ----

static bool is_gate(const ElementwiseParams *params) {
  Function function = params->function;
  return function == FN_ERF || function == FN_TANH || function == FN_SIGMOID ||
         function == FN_HARD_SIGMOID ||
         (function == FN_CLAMP && params->alpha < params->beta &&
          isnormal(params->beta - params->alpha));
}

// A gate that only arithmetic separates from `tensor`, and that nothing else needs.
static const Tensor *find_gate(const Tensor *tensor, int depth) {
  if (depth == MAX_DEPTH || !is_arithmetic(tensor)) return NULL;
  for (int i = 0; i < function_arity(elementwise_of(tensor)->function); i++) {
    const Tensor *input = tensor->producer->inputs[i];
    if (input->uses > 1 || !elementwise_of(input)) continue;
    const Tensor *gate = is_gate(elementwise_of(input)) ? input : find_gate(input, depth + 1);
    if (gate) return gate;
  }
  return NULL;
}

// Names the activation whose value is `outer`, where the gate's argument is `inner`.
static bool identify(Function gate, const Polynomial *inner, const Polynomial *outer,
                     ElementwiseParams *activation) {
  static const Polynomial just_gate = {{[GATED] = 1}}, gated_x = {{[GATED + 1] = 1}};
  static const Polynomial gelu = {{[1] = 0.5f, [GATED + 1] = 0.5f}};
  static const Polynomial erf_argument = {{0, 0.70710678f}};
  static const Polynomial tanh_argument = {{0, 0.79788456f, 0, 0.79788456f * 0.044715f}};
  static const Polynomial hard_swish_argument = {{0.5f, 1 / 6.0f}};
  float offset = inner->terms[0], slope = inner->terms[1];
  *activation = (ElementwiseParams){FN_HARD_SWISH, slope, offset};
  switch (gate) {
  case FN_ERF:
    activation->function = FN_GELU;
    return matches(outer, &gelu) && matches(inner, &erf_argument);
  case FN_TANH:
    activation->function = FN_GELU_TANH;
    return matches(outer, &gelu) && matches(inner, &tanh_argument);
  case FN_SIGMOID:
    activation->function = FN_SWISH;
    return matches(outer, &gated_x) && matches(inner, &(Polynomial){{0, slope}});
  default:
    if (matches(outer, &gated_x)) return matches(inner, &hard_swish_argument);
    activation->function = FN_HARD_SIGMOID;
    return matches(outer, &just_gate) && matches(inner, &(Polynomial){{offset, slope}});
  }
}

static bool is_activation_of(const Tensor *result, const Tensor *gate, const Tensor *x,
                             ElementwiseParams *activation) {
  // Both kinds of ramp are taken as clamp(slope * argument + offset, 0, 1).
  const ElementwiseParams *params = elementwise_of(gate);
  Variables variables = {x, gate, 0, 1};
  Polynomial slope = {{1}}, inner = {0}, argument, outer;
  if (params->function == FN_HARD_SIGMOID) {
    slope.terms[0] = params->alpha;
    inner.terms[0] = params->beta;
  } else if (params->function == FN_CLAMP) {
    variables.gate_low = params->alpha;
    variables.gate_span = params->beta - params->alpha;
    slope.terms[0] = 1 / variables.gate_span;
    inner.terms[0] = -params->alpha / variables.gate_span;
  }
  return shape_equal(&x->shape, &result->shape) && expand(&variables, result, 0, &outer) &&
         expand(&variables, gate->producer->inputs[0], 0, &argument) &&
         multiply(&argument, &slope, &inner) &&
         identify(params->function, &inner, &outer, activation);
}

// Every path back from the gate leads to x, so the candidates are those on one. The earliest that
// fits takes in the most nodes.
static Tensor *match_gated(const Tensor *result, ElementwiseParams *activation) {
  const Tensor *gate = find_gate(result, 0);
  if (!gate) return NULL;
  Tensor *candidate = gate->producer->inputs[0], *x = NULL;
  for (int depth = 0; depth < MAX_DEPTH; depth++) {
    ElementwiseParams found;
    if (is_activation_of(result, gate, candidate, &found)) x = candidate, *activation = found;
    if (!is_arithmetic(candidate)) break;
    const Node *producer = candidate->producer;
    candidate = producer->inputs[producer->inputs[0]->is_constant ? producer->input_count - 1 : 0];
  }
  return x;
}

// ---- The rest ----

// A minimum, a maximum or a clamp with constant bounds, joined with a clamp before it.
static Tensor *match_clamp(const Tensor *result, ElementwiseParams *clamp) {
  *clamp = (ElementwiseParams){FN_CLAMP, -INFINITY, INFINITY};
  Tensor *x = operand_of(result, FN_CLAMP, 0);
  if (x) *clamp = *elementwise_of(result);
  if (!x) x = operand_beside_scalar(result, FN_MAXIMUM, &clamp->alpha);
  if (!x) x = operand_beside_scalar(result, FN_MINIMUM, &clamp->beta);
  if (!x || !(clamp->alpha <= clamp->beta)) return NULL;

  const ElementwiseParams *first = elementwise_of(x);
  if (!operand_of(x, FN_CLAMP, 0) || x->uses > 1 || !(first->alpha <= first->beta)) return x;
  *clamp = (ElementwiseParams){FN_CLAMP, MIN(MAX(first->alpha, clamp->alpha), clamp->beta),
                               MIN(MAX(first->beta, clamp->alpha), clamp->beta)};
  return x->producer->inputs[0];
}

// max(x, slope * x)
static Tensor *match_leaky_relu(const Tensor *result, ElementwiseParams *leaky) {
  *leaky = (ElementwiseParams){FN_LEAKY_RELU};
  for (int side = 0; side < 2; side++) {
    Tensor *x =
        operand_beside_scalar(operand_of(result, FN_MAXIMUM, side), FN_MULTIPLY, &leaky->alpha);
    if (x && x == operand_of(result, FN_MAXIMUM, !side) && leaky->alpha > 0 && leaky->alpha <= 1)
      return x;
  }
  return NULL;
}

static Tensor *match_square(const Tensor *result, ElementwiseParams *square) {
  *square = (ElementwiseParams){FN_SQUARE};
  Tensor *x = operand_of(result, FN_MULTIPLY, 0);
  return x == operand_of(result, FN_MULTIPLY, 1) ? x : NULL;
}

void recognize_activations(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (node->op != &op_elementwise) continue;
    const Tensor *result = node->outputs[0];
    ElementwiseParams activation;
    Tensor *x;
    if ((x = match_gated(result, &activation)) || (x = match_clamp(result, &activation)) ||
        (x = match_leaky_relu(result, &activation)) || (x = match_square(result, &activation)))
      node_replace(graph, node, &op_elementwise, &activation, TENSORS(x));
  }
}
