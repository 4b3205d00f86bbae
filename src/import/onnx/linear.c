// Convolutions and matrix products.
#include "ops/linear.h"

#include <math.h>

#include "import/onnx/call.h"
#include "ops/determinant.h"
#include "ops/einsum.h"
#include "ops/patches.h"
#include "ops/reshaping.h"

Tensor *convolve(Call *call, const Op *op, Tensor *const *inputs, int input_count) {
  require(int_attribute(call, "group", 1) > 0, "the number of groups must be positive");
  ConvParams params = {read_window(call), FILTER_OIS};
  return emit_node(call->graph, op, &params, inputs, input_count, 1)[0];
}

enum { IN_REALS, IN_INTEGERS };

static Tensor *convolution(Call *call) {
  call->inputs[0] = to_channels_last(call->graph, call->inputs[0]);
  const Op *op = call->variant == IN_INTEGERS ? &op_conv_integer : &op_conv;
  return to_channels_first(call->graph, convolve(call, op, call->inputs, call->input_count));
}

// output_shape may start with the batch and channels, which the filter's rank tells.
static Tensor *read_output_size(Call *call) {
  Tensor *size = ints_attribute(call, "output_shape");
  const Tensor *filter = onnx_as_stored(call->importer, call->inputs[1]);
  if (!size || !tensor_count(size)) return NULL;
  bool is_whole = filter->is_constant && tensor_count(size) == (size_t)filter->shape.rank;
  return is_whole || tensor_count(size) > MAX_SPATIAL_RANK
             ? emit_slice(call->graph, size, 0, 2, MAX_RANK)
             : size;
}

static Tensor *transposed_convolution(Call *call) {
  Graph *graph = call->graph;
  ConvTransposeParams params = {read_window(call), FILTER_IOS, int_attribute(call, "group", 1)};
  Shape extra = axis_list_attribute(call, "output_padding");
  for (int i = 0; i < MAX_SPATIAL_RANK; i++) params.output_padding[i] = extra.dims[i];
  Tensor *y = emit(graph, &op_conv_transpose, &params, to_channels_last(graph, call->inputs[0]),
                   call->inputs[1], call->inputs[2], read_output_size(call));
  return to_channels_first(graph, y);
}

static Tensor *deformable_convolution(Call *call) {
  enum { X, FILTER, OFFSETS, BIAS, MASK };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs;
  ignore_attributes(call, "group offset_group"); // The shapes say the same.
  Window window = read_window(call);
  Tensor *y = emit(graph, &op_deformable_conv, &window, inputs[X], inputs[FILTER], inputs[OFFSETS],
                   inputs[MASK]);
  return inputs[BIAS] ? emit_add(graph, y, emit_along_axis(graph, inputs[BIAS], y, 1)) : y;
}

static Tensor *matrix_product(Call *call) {
  if (call->variant == IN_INTEGERS) return apply(call, &op_matmul_integer, &(MatMulParams){0});
  return emit_matmul(call->graph, call->inputs[0], call->inputs[1], false);
}

static Tensor *scaled_by(Call *call, Tensor *x, const char *attribute) {
  float factor = float_attribute(call, attribute, 1);
  return factor == 1 || !x ? x : emit_with_number(call->graph, FN_MULTIPLY, x, factor);
}

static Tensor *gemm(Call *call) {
  MatMulParams params = {flag_attribute(call, "transA"), flag_attribute(call, "transB")};
  Tensor *product = emit(call->graph, &op_matmul, &params, call->inputs[0], call->inputs[1]);
  Tensor *addend = float_attribute(call, "beta", 1) ? call->inputs[2] : NULL;
  return emit_add_optional(call->graph, scaled_by(call, product, "alpha"),
                           scaled_by(call, addend, "beta"));
}

static Tensor *fused_matrix_product(Call *call) {
  if (flag_attribute(call, "transBatchA") || flag_attribute(call, "transBatchB"))
    fail_unsupported("transposed batch axes are not supported");
  return gemm(call);
}

// The activation that ONNX Runtime's optimizer has moved into a node, with its constants.
static Tensor *fused_activation(Call *call, Tensor *x, float alpha, float beta) {
  static const uint8_t functions[] = {FN_CLAMP,        FN_CLAMP,      FN_LEAKY_RELU, FN_ELU,
                                      FN_HARD_SIGMOID, FN_HARD_SWISH, FN_SIGMOID,    FN_TANH};
  required_attribute(call, "activation", ATTRIBUTE_STRING);
  int choice = choice_attribute(call, "activation",
                                "Relu Clip LeakyRelu Elu HardSigmoid HardSwish Sigmoid Tanh");
  bool is_relu = choice == 0;
  return emit_activation(call->graph, functions[choice], x, is_relu ? 0 : alpha,
                         is_relu ? INFINITY : beta);
}

static Tensor *fused_convolution(Call *call) {
  Tensor **inputs = call->inputs;
  Tensor *y = translate_as(call, "Conv", TENSORS(inputs[0], inputs[1], inputs[2]));
  y = emit_add_optional(call->graph, y, inputs[3]);
  if (!find_attribute(call, "activation", ATTRIBUTE_STRING)) return y;
  const Attribute *constants = find_attribute(call, "activation_params", ATTRIBUTE_FLOATS);
  int count = constants ? constants->count : 0;
  return fused_activation(call, y, count > 0 ? constants->floats[0] : 0,
                          count > 1 ? constants->floats[1] : 0);
}

static Tensor *fused_gemm(Call *call) {
  return fused_activation(call, gemm(call), float_attribute(call, "activation_alpha", 0),
                          float_attribute(call, "activation_beta", 0));
}

static Tensor *einsum(Call *call) {
  const char *equation = required_attribute(call, "equation", ATTRIBUTE_STRING)->strings[0];
  return emit_einsum(call->graph, equation, call->inputs, call->input_count);
}

static Tensor *determinant(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  return emit_cast_like(graph, emit(graph, &op_determinant, NULL, emit_cast(graph, x, LW_FLOAT64)),
                        x);
}

const OperatorRow onnx_linear_rows[] = {
    {"Conv", convolution, 2, 3, IN_REALS},
    {"ConvInteger", convolution, 2, 4, IN_INTEGERS},
    {"ConvTranspose", transposed_convolution, 2, 3},
    {"DeformConv", deformable_convolution, 3, 5},
    {"Det", determinant, 1, 1},
    {"Einsum", einsum, 1, ANY_COUNT},
    {"Gemm", gemm, 2, 3},
    {"MatMul", matrix_product, 2, 2, IN_REALS},
    {"MatMulInteger", matrix_product, 2, 4, IN_INTEGERS},
    {"com.microsoft:FusedConv", fused_convolution, 2, 4},
    {"com.microsoft:FusedGemm", fused_gemm, 2, 3},
    {"com.microsoft:FusedMatMul", fused_matrix_product, 2, 2},
    {0},
};
