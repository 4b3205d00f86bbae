// Quantized operators, each spelled as dequantize, the float operator, quantize.
#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/quantize.h"

static QuantizeParams read_quantization(Call *call) {
  return (QuantizeParams){int_attribute(call, "axis", 1), int_attribute(call, "block_size", 0)};
}

static Tensor *quantize_linear(Call *call) {
  enum { ONNX_UINT8 = 2 };
  ignore_attributes(call, "saturate precision");
  int code = int_attribute(call, "output_dtype", 0);
  if (!call->inputs[2])
    call->inputs[2] =
        constant_new(call->graph, onnx_type(code ? code : ONNX_UINT8), (Shape){0}, NULL);
  call->input_count = 3;
  QuantizeParams params = read_quantization(call);
  return apply(call, &op_quantize, &params);
}

static Tensor *dequantize_linear(Call *call) {
  ignore_attributes(call, "output_dtype"); // Every choice is computed in float32.
  QuantizeParams params = read_quantization(call);
  return apply(call, &op_dequantize, &params);
}

static Tensor *dynamic_quantize(Call *call) {
  return apply_for_outputs(call, &op_dynamic_quantize, &(DynamicQuantizeParams){RANGE_TENSOR_UINT8},
                           3);
}

// ---- QLinear operators ----

// The real values of an input, which its scale and zero point follow.
static Tensor *real_input(Call *call, int index, int axis) {
  Tensor **triple = call->inputs + index;
  require(triple[0] && triple[1], "input %d or its scale is missing", index);
  return emit(call->graph, &op_dequantize, &(QuantizeParams){axis}, triple[0], triple[1],
              triple[2]);
}

// Quantizes by the scale at `index` and the zero point after it, by default in the type of `like`.
static Tensor *quantized_output(Call *call, Tensor *y, int index, Tensor *like) {
  Tensor *scale = call->inputs[index], *zero_point = call->inputs[index + 1];
  require(scale, "the output's scale is missing");
  if (!zero_point) zero_point = emit_number_like(call->graph, 0, like);
  return emit(call->graph, &op_quantize, &(QuantizeParams){0}, y, scale, zero_point);
}

// A bias has the scale of the products that it is added to.
static Tensor *real_bias(Call *call, Tensor *bias) {
  if (!bias) return NULL;
  Tensor *scale = emit_multiply(call->graph, call->inputs[1], call->inputs[4]);
  return emit(call->graph, &op_dequantize, &(QuantizeParams){-1}, bias, scale);
}

static Tensor *linear_convolution(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0] = to_channels_last(graph, call->inputs[0]);
  Tensor *y = convolve(
      call, &op_conv,
      TENSORS(real_input(call, 0, -1), real_input(call, 3, 0), real_bias(call, call->inputs[8])));
  return to_channels_first(graph, quantized_output(call, y, 6, x));
}

static Tensor *linear_matrix_product(Call *call) {
  Tensor *y = emit_matmul(call->graph, real_input(call, 0, -2), real_input(call, 3, -1), false);
  return quantized_output(call, y, 6, call->inputs[0]);
}

static Tensor *linear_gemm(Call *call) {
  Graph *graph = call->graph;
  MatMulParams params = {flag_attribute(call, "transA"), flag_attribute(call, "transB")};
  Tensor *y = emit(graph, &op_matmul, &params, real_input(call, 0, 0),
                   real_input(call, 3, params.transpose_b ? 0 : 1));
  y = emit_add_optional(graph, y, real_bias(call, call->inputs[6]));
  float alpha = float_attribute(call, "alpha", 1);
  if (alpha != 1) y = emit_with_number(graph, FN_MULTIPLY, y, alpha);
  return call->inputs[7] ? quantized_output(call, y, 7, call->inputs[0]) : y;
}

// The operator that a QLinear one is named after.
static Tensor *translate_float_form(Call *call, Tensor *const *inputs, int input_count) {
  return translate_as(call, call->node->type + sizeof "QLinear" - 1, inputs, input_count);
}

static Tensor *linear_unary(Call *call) {
  Graph *graph = call->graph;
  bool is_channels_last = flag_attribute(call, "channels_last");
  call->opset = int_attribute(call, "opset", call->opset);
  Tensor *x = real_input(call, 0, 0);
  Tensor *y =
      translate_float_form(call, TENSORS(is_channels_last ? to_channels_first(graph, x) : x));
  return quantized_output(call, is_channels_last ? to_channels_last(graph, y) : y, 3,
                          call->inputs[0]);
}

static Tensor *linear_softmax(Call *call) {
  // Unlike Softmax, it defaults to the last axis in every opset.
  if (find_attribute(call, "axis", ATTRIBUTE_INT)) return linear_unary(call);
  ignore_attributes(call, "opset");
  call->opset = 13;
  return quantized_output(call, translate_float_form(call, TENSORS(real_input(call, 0, 0))), 3,
                          call->inputs[0]);
}

static Tensor *linear_binary(Call *call) {
  Tensor *y = translate_float_form(call, TENSORS(real_input(call, 0, 0), real_input(call, 3, 0)));
  return quantized_output(call, y, 6, call->inputs[0]);
}

static Tensor *linear_where(Call *call) {
  Tensor *y =
      emit_select(call->graph, call->inputs[0], real_input(call, 1, 0), real_input(call, 4, 0));
  return quantized_output(call, y, 7, call->inputs[1]);
}

static Tensor *linear_concat(Call *call) {
  require(call->input_count % 3 == 2, "each part needs a scale and a zero point");
  int count = call->input_count / 3;
  Tensor **parts = arena_array(call->importer->temporary, Tensor *, count);
  for (int i = 0; i < count; i++) parts[i] = real_input(call, 2 + 3 * i, 0);
  return quantized_output(call, translate_float_form(call, parts, count), 0, NULL);
}

// ---- Integer products with float results ----

static Tensor *integer_product_to_float(Call *call) {
  enum { A, B, A_SCALE, B_SCALE, A_ZERO, B_ZERO, BIAS };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs;
  Tensor *sums = emit(graph, &op_matmul_integer, &(MatMulParams){0}, inputs[A], inputs[B],
                      inputs[A_ZERO], inputs[B_ZERO]);
  Tensor *y = emit_multiply(graph, emit_cast(graph, sums, LW_FLOAT32),
                            emit_multiply(graph, inputs[A_SCALE], inputs[B_SCALE]));
  return emit_add_optional(graph, y, inputs[BIAS]);
}

static Tensor *dynamic_product(Call *call) {
  Tensor **inputs = call->inputs;
  Tensor **a = emit_node(call->graph, &op_dynamic_quantize,
                         &(DynamicQuantizeParams){RANGE_TENSOR_UINT8}, inputs, 1, 3);
  return translate_as(call, "com.microsoft:MatMulIntegerToFloat",
                      TENSORS(a[0], inputs[1], a[1], inputs[2], a[2], inputs[3], inputs[4]));
}

const OperatorRow onnx_quantized_rows[] = {
    {"DequantizeLinear", dequantize_linear, 2, 3},
    {"DynamicQuantizeLinear", dynamic_quantize, 1, 1},
    {"QLinearConv", linear_convolution, 8, 9},
    {"QLinearMatMul", linear_matrix_product, 8, 8},
    {"QuantizeLinear", quantize_linear, 2, 3},
    {"com.microsoft:DequantizeLinear", dequantize_linear, 2, 3},
    {"com.microsoft:DynamicQuantizeMatMul", dynamic_product, 3, 5},
    {"com.microsoft:MatMulIntegerToFloat", integer_product_to_float, 4, 7},
    {"com.microsoft:QGemm", linear_gemm, 6, 9},
    {"com.microsoft:QLinearAdd", linear_binary, 2, 8},
    {"com.microsoft:QLinearAveragePool", linear_unary, 2, 5},
    {"com.microsoft:QLinearConcat", linear_concat, 5, ANY_COUNT},
    {"com.microsoft:QLinearGlobalAveragePool", linear_unary, 2, 5},
    {"com.microsoft:QLinearLeakyRelu", linear_unary, 2, 5},
    {"com.microsoft:QLinearMul", linear_binary, 2, 8},
    {"com.microsoft:QLinearSigmoid", linear_unary, 2, 5},
    {"com.microsoft:QLinearSoftmax", linear_softmax, 2, 5},
    {"com.microsoft:QLinearWhere", linear_where, 9, 9},
    {"com.microsoft:QuantizeLinear", quantize_linear, 2, 3},
    {0},
};
