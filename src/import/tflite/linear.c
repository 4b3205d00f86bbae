// Convolutions and matrix products.
#include "ops/linear.h"

#include "import/tflite/operators.h"
#include "ops/compose.h"

enum { X, WEIGHTS, BIAS };

// ---- Convolutions ----

enum { DENSE_ACTIVATION = 3, DEPTHWISE_ACTIVATION };

// The slots after the activation's are the dilations.
static int activation_slot(const Operation *conv) {
  return conv->row->variant == CONV_DEPTHWISE ? DEPTHWISE_ACTIVATION : DENSE_ACTIVATION;
}

static Window conv_window(const Operation *conv) {
  Window window = window_options(conv);
  window.axes[1].dilation = flat_int_or(&conv->options, activation_slot(conv) + 1, 1);
  window.axes[0].dilation = flat_int_or(&conv->options, activation_slot(conv) + 2, 1);
  return window;
}

static void emit_conv_2d(const Operation *conv, Window window) {
  bool is_depthwise = conv->row->variant == CONV_DEPTHWISE;
  Tensor *x = operand(conv, X);
  if (is_dynamic_range(conv, X, WEIGHTS))
    x = emit_quantized_rows(conv->graph, x,
                            is_depthwise || conv->inputs[WEIGHTS]->scale->shape.rank);
  Tensor *filter = weights_operand(conv, WEIGHTS), *bias = bias_operand(conv, BIAS, X, WEIGHTS);
  ConvParams params = {window, is_depthwise ? FILTER_ISO : FILTER_OSI};
  Tensor *y = emit(conv->graph, &op_conv, &params, x, filter, bias);
  set_result(conv, 0, fused_activation(conv, activation_slot(conv), y));
}

void tflite_conv(Operation *operation) {
  emit_conv_2d(operation, conv_window(operation));
}

// The operation that made this one's first input, if `translate` translated it.
static const Operation *fed_by(const Operation *operation, Translator *translate) {
  const Operation *producer = input_value(operation, 0)->producer;
  return producer && producer->row->translate == translate && !producer->is_registered ? producer
                                                                                       : NULL;
}

static const int32_t *constant_int32s(const Operation *operation, int index, size_t count) {
  Tensor *tensor = input_value(operation, index)->tensor;
  if (!tensor || !tensor->is_constant || tensor->type != LW_INT32 || tensor_count(tensor) != count)
    return NULL;
  return constant_load(operation->graph, tensor);
}

bool emit_as_dilated_convolution(const Operation *gather) {
  enum { BLOCK = 1, MARGINS };
  const Operation *conv = fed_by(gather, tflite_conv);
  const Operation *spread = conv ? fed_by(conv, tflite_space_to_batch) : NULL;
  if (!spread || !spread->on_stored || !gather->on_stored || spread->inputs[X]->variable)
    return false;
  const int32_t *block = constant_int32s(spread, BLOCK, 2),
                *pads = constant_int32s(spread, MARGINS, 4);
  const int32_t *gathered = constant_int32s(gather, BLOCK, 2);
  const int32_t *crops = constant_int32s(gather, MARGINS, 4);
  Window window = conv_window(conv);
  if (!block || !pads || !gathered || !crops || window.padding != PADDING_EXPLICIT) return false;
  for (int i = 0; i < 2; i++, pads += 2, crops += 2) {
    WindowAxis *axis = &window.axes[i];
    if (axis->stride != 1 || axis->dilation != 1 || block[i] != gathered[i] || crops[0] < 0 ||
        crops[1] < 0 || pads[0] < crops[0] || pads[1] < crops[1])
      return false;
    axis->dilation = block[i];
    axis->pad_begin = pads[0] - crops[0];
    axis->pad_end = pads[1] - crops[1];
  }

  // The three operators' own nodes stay for as long as something else uses them.
  Value x = *conv->inputs[X], y = *conv->outputs[0];
  x.tensor = value_stored(conv->graph, spread->inputs[X]);
  Operation dilated = *conv;
  dilated.inputs =
      (Value *[]){&x, conv->inputs[WEIGHTS], has_operand(conv, BIAS) ? conv->inputs[BIAS] : NULL};
  dilated.input_count = BIAS + 1;
  dilated.outputs = (Value *[]){&y};
  emit_conv_2d(&dilated, window);
  set_result(gather, 0, value_stored(conv->graph, &y));
  return true;
}

enum Conv3dSlot { PADDING_3D, STRIDES_3D, ACTIVATION_3D = 4, DILATIONS_3D };

static Window window_3d(const FlatTable *options) {
  static const uint8_t offsets[] = {0, 2, 1}; // The options go depth, width, height.
  Window window = window_default();
  if (flat_byte(options, PADDING_3D) == FILE_PADDING_SAME) window.padding = PADDING_SAME_UPPER;
  for (int i = 0; i < 3; i++) {
    window.axes[i].stride = flat_int(options, STRIDES_3D + offsets[i]);
    window.axes[i].dilation = flat_int_or(options, DILATIONS_3D + offsets[i], 1);
  }
  return window;
}

void tflite_conv_3d(Operation *operation) {
  Graph *graph = operation->graph;
  ConvParams params = {window_3d(&operation->options), FILTER_OSI};
  Tensor *x = operand(operation, X);
  Tensor *filter = emit_transpose(graph, operand(operation, WEIGHTS), SHAPE(4, 0, 1, 2, 3));
  Tensor *y = emit(graph, &op_conv, &params, x, filter, bias_operand(operation, BIAS, X, WEIGHTS));
  set_result(operation, 0, fused_activation(operation, ACTIVATION_3D, y));
}

// ---- Transposed convolutions ----

enum { OUTPUT_SHAPE, TRANSPOSED_X = 2, TRANSPOSED_BIAS };

static Tensor *emit_transposed(Graph *graph, Window window, Tensor *x, Tensor *filter, Tensor *bias,
                               Tensor *output_shape) {
  ConvTransposeParams params = {window, FILTER_OSI, .groups = 1,
                                .crops_only_end = window.padding == PADDING_EXPLICIT};
  return emit(graph, &op_conv_transpose, &params, x, filter, bias, output_shape);
}

static void translate_transposed(const Operation *operation, Window window, Tensor *filter,
                                 int activation) {
  Tensor *x = operand(operation, TRANSPOSED_X);
  if (is_dynamic_range(operation, TRANSPOSED_X, WEIGHTS))
    x = emit_quantized_rows(operation->graph, x, true);
  Tensor *bias = bias_operand(operation, TRANSPOSED_BIAS, TRANSPOSED_X, WEIGHTS);
  Tensor *y =
      emit_transposed(operation->graph, window, x, filter, bias, operand(operation, OUTPUT_SHAPE));
  set_result(operation, 0, fused_activation(operation, activation, y));
}

void tflite_transpose_conv(Operation *operation) {
  translate_transposed(operation, window_options(operation), operand(operation, WEIGHTS),
                       DENSE_ACTIVATION);
}

void tflite_conv_3d_transpose(Operation *operation) {
  Tensor *filter =
      emit_transpose(operation->graph, operand(operation, WEIGHTS), SHAPE(3, 0, 1, 2, 4));
  translate_transposed(operation, window_3d(&operation->options), filter, ACTIVATION_3D);
}

void tflite_transpose_conv_bias(Operation *operation) {
  int32_t fields[3];
  Window window = struct_options(operation, fields, COUNT_OF(fields));
  Tensor *x = operand(operation, X), *filter = operand(operation, WEIGHTS);
  Tensor *bias = bias_operand(operation, BIAS, X, WEIGHTS);
  set_result(operation, 0, emit_transposed(operation->graph, window, x, filter, bias, NULL));
}

// ---- Matrix products ----

void tflite_fully_connected(Operation *operation) {
  enum { ACTIVATION, WEIGHTS_FORMAT, KEEP_DIMS, ASYMMETRIC };
  Graph *graph = operation->graph;
  const FlatTable *options = &operation->options;
  if (flat_byte(options, WEIGHTS_FORMAT)) fail_unsupported("shuffled weights are not supported");
  const Value *input = input_value(operation, X), *weights = input_value(operation, WEIGHTS);
  require(weights->producer || weights->shape.rank == 2, "the weights must be a matrix");
  bool keeps_dims = flat_byte(options, KEEP_DIMS);
  bool flattens = !keeps_dims || is_dynamic_range(operation, X, WEIGHTS);

  Tensor *stored = value_stored(graph, input);
  Tensor *x = flattens ? emit_rows_like(graph, stored, value_stored(graph, weights)) : stored;
  Tensor *y = multiply_rows(operation, value_to_real(graph, input, x), WEIGHTS,
                            flat_byte(options, ASYMMETRIC));
  y = emit_add_optional(graph, y, bias_operand(operation, BIAS, X, WEIGHTS));
  y = fused_activation(operation, ACTIVATION, y);
  set_result(operation, 0, keeps_dims && flattens ? emit_unflatten(graph, y, stored) : y);
}

// With an int32 output, the sums of the stored integers are left as they are.
static void emit_integer_product(Operation *operation, const MatMulParams *params) {
  Graph *graph = operation->graph;
  operation->on_stored = true;
  Tensor *a = emit_cast(graph, operand(operation, X), LW_INT32);
  Tensor *b = emit_cast(graph, operand(operation, WEIGHTS), LW_INT32);
  set_result(operation, 0, emit(graph, &op_matmul, params, a, b));
}

void tflite_batch_matmul(Operation *operation) {
  enum { TRANSPOSE_A, TRANSPOSE_B, ASYMMETRIC };
  Graph *graph = operation->graph;
  const FlatTable *options = &operation->options;
  MatMulParams params = {flat_byte(options, TRANSPOSE_A), flat_byte(options, TRANSPOSE_B)};
  if (input_value(operation, X)->type == LW_INT8 && output_value(operation, 0)->type == LW_INT32) {
    emit_integer_product(operation, &params);
    return;
  }
  Tensor *a = operand(operation, X), *whole = a;
  // Against one matrix, a is only a list of rows. Other dynamic-range products stay in float.
  bool by_rows = is_dynamic_range(operation, X, WEIGHTS) && !params.transpose_a &&
                 operation->inputs[WEIGHTS]->shape.rank == 2;
  if (by_rows)
    a = emit_quantized_rows(graph, emit_rows_like(graph, a, a), flat_byte(options, ASYMMETRIC));
  Tensor *y = emit(graph, &op_matmul, &params, a, operand(operation, WEIGHTS));
  set_result(operation, 0, by_rows ? emit_unflatten(graph, y, whole) : y);
}
