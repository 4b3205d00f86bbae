// Arithmetic, logic, activations and casts.
#include <math.h>

#include "import/onnx/call.h"
#include "ops/random.h"
#include "ops/typing.h"

static Tensor *function(Call *call) {
  return apply(call, &op_elementwise, &(ElementwiseParams){.function = call->variant});
}

static Tensor *activation(Call *call, float alpha, float beta) {
  return emit_activation(call->graph, call->variant, call->inputs[0], alpha, beta);
}

static Tensor *variadic(Call *call) {
  Tensor *result = call->inputs[0];
  for (int i = 1; i < call->input_count; i++)
    result = emit_binary(call->graph, call->variant, result, call->inputs[i]);
  return result;
}

static Tensor *sum(Call *call) {
  return apply(call, &op_add_n, &(AddNParams){.broadcasts = true});
}

static Tensor *mean(Call *call) {
  return emit_with_number(call->graph, FN_DIVIDE, sum(call), call->input_count);
}

static Tensor *modulo(Call *call) {
  call->variant = flag_attribute(call, "fmod") ? FN_REMAINDER : FN_MODULO;
  return function(call);
}

static Tensor *bit_shift(Call *call) {
  required_attribute(call, "direction", ATTRIBUTE_STRING);
  bool is_right = choice_attribute(call, "direction", "LEFT RIGHT");
  call->variant = is_right ? FN_SHIFT_RIGHT : FN_SHIFT_LEFT;
  return function(call);
}

static Tensor *is_infinite(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  bool negative = int_attribute(call, "detect_negative", 1);
  bool positive = int_attribute(call, "detect_positive", 1);
  if (negative && positive) x = emit_unary(graph, FN_ABS, x);
  return emit_with_number(graph, FN_EQUAL, x, positive ? INFINITY : negative ? -INFINITY : NAN);
}

// ---- Activations ----

static Tensor *relu(Call *call) {
  return activation(call, 0, INFINITY);
}

static bool read_bound(const Tensor *bound, float *value) {
  return !bound || (onnx_is_loaded(bound) && constant_is_float_scalar(bound, value));
}

static Tensor *clip(Call *call) {
  Tensor *x = call->inputs[0], *lower = call->inputs[1], *upper = call->inputs[2];
  float low = float_attribute(call, "min", -INFINITY),
        high = float_attribute(call, "max", INFINITY);
  if (read_bound(lower, &low) && read_bound(upper, &high))
    return low == -INFINITY && high == INFINITY ? x : activation(call, MIN(low, high), high);
  if (lower) x = emit_binary(call->graph, FN_MAXIMUM, x, lower);
  return upper ? emit_binary(call->graph, FN_MINIMUM, x, upper) : x;
}

// Other operators that changed in opset 7 are refused for the attributes that they had before.
static Tensor *parametric_relu(Call *call) {
  if (call->opset < 7) fail_unsupported("opset %d is too old for this operator", call->opset);
  return function(call);
}

static Tensor *leaky_relu(Call *call) {
  return activation(call, float_attribute(call, "alpha", 0.01f), 0);
}

static Tensor *with_alpha(Call *call) {
  return activation(call, float_attribute(call, "alpha", 1), 0);
}

static Tensor *hard_sigmoid(Call *call) {
  return activation(call, float_attribute(call, "alpha", 0.2f),
                    float_attribute(call, "beta", 0.5f));
}

static Tensor *selu(Call *call) {
  Tensor *elu = activation(call, float_attribute(call, "alpha", 1.67326319f), 0);
  return emit_with_number(call->graph, FN_MULTIPLY, elu,
                          float_attribute(call, "gamma", 1.05070102f));
}

static Tensor *celu(Call *call) {
  Graph *graph = call->graph;
  float alpha = float_attribute(call, "alpha", 1);
  Tensor *scaled = emit_with_number(graph, FN_DIVIDE, call->inputs[0], alpha);
  return emit_with_number(graph, FN_MULTIPLY, emit_activation(graph, FN_ELU, scaled, 1, 0), alpha);
}

static Tensor *thresholded_relu(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  Tensor *is_low = emit_with_number(graph, FN_LESS_EQUAL, x, float_attribute(call, "alpha", 1));
  return emit_select(graph, is_low, emit_number_like(graph, 0, x), x);
}

static Tensor *softsign(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  return emit_divide(graph, x, emit_with_number(graph, FN_ADD, emit_unary(graph, FN_ABS, x), 1));
}

static Tensor *mish(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  return emit_multiply(graph, x, emit_unary(graph, FN_TANH, emit_unary(graph, FN_SOFTPLUS, x)));
}

// In float64, because the attributes may have fractions where the elements do not.
static Tensor *shrink(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = emit_cast(graph, call->inputs[0], LW_FLOAT64);
  Tensor *is_small = emit_with_number(graph, FN_LESS_EQUAL, emit_unary(graph, FN_ABS, x),
                                      float_attribute(call, "lambd", 0.5f));
  Tensor *step = emit_with_number(graph, FN_MULTIPLY, emit_unary(graph, FN_SIGN, x),
                                  float_attribute(call, "bias", 0));
  Tensor *y =
      emit_select(graph, is_small, emit_number_like(graph, 0, x), emit_subtract(graph, x, step));
  return emit_cast_like(graph, y, call->inputs[0]);
}

static Tensor *gelu(Call *call) {
  call->variant = choice_attribute(call, "approximate", "none tanh") ? FN_GELU_TANH : FN_GELU;
  return function(call);
}

static Tensor *biased(Call *call) {
  Tensor *x = emit_add_optional(call->graph, call->inputs[0], call->inputs[1]);
  return emit_unary(call->graph, call->variant, x);
}

static Tensor *quick_gelu(Call *call) {
  return activation(call, float_attribute(call, "alpha", 1.702f), 0);
}

// ---- Casts and copies ----

static Tensor *identity(Call *call) {
  return call->inputs[0];
}

// These attributes concern only the float8 types.
static void ignore_float8_attributes(Call *call) {
  ignore_attributes(call, "saturate round_mode");
}

static Tensor *cast(Call *call) {
  ignore_float8_attributes(call);
  return onnx_cast(call, call->inputs[0], required_int_attribute(call, "to"));
}

static Tensor *cast_like(Call *call) {
  ignore_float8_attributes(call);
  Tensor *like = onnx_as_stored(call->importer, call->inputs[1]);
  Tensor *result = emit_cast_like(call->graph, call->inputs[0], like);
  return like == call->inputs[1] ? result : emit(call->graph, &op_widen_half, NULL, result);
}

static Tensor *bit_cast(Call *call) {
  Type type = onnx_type(required_int_attribute(call, "to"));
  Tensor *x = onnx_as_stored(call->importer, call->inputs[0]);
  return onnx_widen(call->importer, emit(call->graph, &op_bit_cast, &(CastParams){type}, x), type);
}

static Tensor *dropout(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0], *ratio = call->inputs[1], *training = call->inputs[2];
  float seed = (float)int_attribute(call, "seed", graph->tensor_count);
  ignore_attributes(call, "ratio");
  if (!training || (onnx_is_loaded(training) && !constant_int_at(training, 0))) {
    Tensor *one = constant_int(graph, 1);
    one = call->opset < 10 ? emit_cast_like(graph, one, x) : emit_cast(graph, one, LW_BOOL);
    call->outputs[1] = fill_like(graph, one, x);
    return x;
  }
  ratio = ratio ? emit_cast(graph, ratio, LW_FLOAT32) : constant_float(graph, 0.5f);
  ratio = emit_multiply(graph, ratio, emit_cast(graph, training, LW_FLOAT32));
  Tensor *draws = emit_random_uniform(graph, emit_shape_of(graph, x), seed);
  Tensor *kept = call->outputs[1] = emit_binary(graph, FN_GREATER_EQUAL, draws, ratio);
  Tensor *share = emit_cast_like(graph, emit_subtract(graph, constant_float(graph, 1), ratio), x);
  return emit_divide(graph, emit_multiply(graph, x, emit_cast_like(graph, kept, x)), share);
}

const OperatorRow onnx_elementwise_rows[] = {
    {"Abs", function, 1, 1, FN_ABS},
    {"Acos", function, 1, 1, FN_ACOS},
    {"Acosh", function, 1, 1, FN_ACOSH},
    {"Add", function, 2, 2, FN_ADD},
    {"And", function, 2, 2, FN_AND},
    {"Asin", function, 1, 1, FN_ASIN},
    {"Asinh", function, 1, 1, FN_ASINH},
    {"Atan", function, 1, 1, FN_ATAN},
    {"Atanh", function, 1, 1, FN_ATANH},
    {"BitCast", bit_cast, 1, 1},
    {"BitShift", bit_shift, 2, 2},
    {"BitwiseAnd", function, 2, 2, FN_AND},
    {"BitwiseNot", function, 1, 1, FN_NOT},
    {"BitwiseOr", function, 2, 2, FN_OR},
    {"BitwiseXor", function, 2, 2, FN_XOR},
    {"Cast", cast, 1, 1},
    {"CastLike", cast_like, 2, 2},
    {"Ceil", function, 1, 1, FN_CEIL},
    {"Celu", celu, 1, 1},
    {"Clip", clip, 1, 3, FN_CLAMP},
    {"Cos", function, 1, 1, FN_COS},
    {"Cosh", function, 1, 1, FN_COSH},
    {"Div", function, 2, 2, FN_DIVIDE},
    {"Dropout", dropout, 1, 3},
    {"Elu", with_alpha, 1, 1, FN_ELU},
    {"Equal", function, 2, 2, FN_EQUAL},
    {"Erf", function, 1, 1, FN_ERF},
    {"Exp", function, 1, 1, FN_EXP},
    {"Floor", function, 1, 1, FN_FLOOR},
    {"Gelu", gelu, 1, 1},
    {"Greater", function, 2, 2, FN_GREATER},
    {"GreaterOrEqual", function, 2, 2, FN_GREATER_EQUAL},
    {"HardSigmoid", hard_sigmoid, 1, 1, FN_HARD_SIGMOID},
    {"HardSwish", function, 1, 1, FN_HARD_SWISH},
    {"Identity", identity, 1, 1, .takes_handles = true},
    {"IsInf", is_infinite, 1, 1},
    {"IsNaN", function, 1, 1, FN_IS_NAN},
    {"LeakyRelu", leaky_relu, 1, 1, FN_LEAKY_RELU},
    {"Less", function, 2, 2, FN_LESS},
    {"LessOrEqual", function, 2, 2, FN_LESS_EQUAL},
    {"Log", function, 1, 1, FN_LOG},
    {"Max", variadic, 1, ANY_COUNT, FN_MAXIMUM},
    {"Mean", mean, 1, ANY_COUNT},
    {"Min", variadic, 1, ANY_COUNT, FN_MINIMUM},
    {"Mish", mish, 1, 1},
    {"Mod", modulo, 2, 2},
    {"Mul", function, 2, 2, FN_MULTIPLY},
    {"Neg", function, 1, 1, FN_NEGATE},
    {"Not", function, 1, 1, FN_NOT},
    {"Or", function, 2, 2, FN_OR},
    {"PRelu", parametric_relu, 2, 2, FN_PRELU},
    {"Pow", function, 2, 2, FN_POWER},
    {"Reciprocal", function, 1, 1, FN_RECIPROCAL},
    {"Relu", relu, 1, 1, FN_CLAMP},
    {"Round", function, 1, 1, FN_ROUND},
    {"Selu", selu, 1, 1, FN_ELU},
    {"Shrink", shrink, 1, 1},
    {"Sigmoid", function, 1, 1, FN_SIGMOID},
    {"Sign", function, 1, 1, FN_SIGN},
    {"Sin", function, 1, 1, FN_SIN},
    {"Sinh", function, 1, 1, FN_SINH},
    {"Softplus", function, 1, 1, FN_SOFTPLUS},
    {"Softsign", softsign, 1, 1},
    {"Sqrt", function, 1, 1, FN_SQRT},
    {"Sub", function, 2, 2, FN_SUBTRACT},
    {"Sum", sum, 1, ANY_COUNT},
    {"Swish", with_alpha, 1, 1, FN_SWISH},
    {"Tan", function, 1, 1, FN_TAN},
    {"Tanh", function, 1, 1, FN_TANH},
    {"ThresholdedRelu", thresholded_relu, 1, 1},
    {"Where", function, 3, 3, FN_SELECT},
    {"Xor", function, 2, 2, FN_XOR},
    {"com.microsoft:BiasAdd", sum, 3, 3},
    {"com.microsoft:BiasGelu", biased, 2, 2, FN_GELU},
    {"com.microsoft:FastGelu", biased, 1, 2, FN_GELU_TANH},
    {"com.microsoft:Gelu", function, 1, 1, FN_GELU},
    {"com.microsoft:QuickGelu", quick_gelu, 1, 1, FN_SWISH},
    {0},
};
