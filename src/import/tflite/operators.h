// Translating one operator. To add one, write a translator and give it a row in operators.c.
//
// Quantization is one mechanism: operand() dequantizes, the translator emits float operators, and
// set_result() quantizes. Later passes collapse the groups that have integer kernels.
#pragma once

#include "import/tflite/importer.h"
#include "kernels/elementwise.h"
#include "ops/window.h"

// ---- operators.c ----

OperatorRow builtin_row(Arena *arena, int32_t code);
OperatorRow custom_row(const char *name);

// ---- operation.c ----

// Emits the operator's nodes, and gives each of its outputs its contents.
void operation_translate(Operation *operation);

// These fail if the input or output is absent.
Value *input_value(const Operation *operation, int index);
Value *output_value(const Operation *operation, int index);
Tensor *operand(const Operation *operation, int index);
void set_result(const Operation *operation, int index, Tensor *result);

bool has_operand(const Operation *operation, int index);
Tensor *optional_operand(const Operation *operation, int index);

// Every input, in memory that the caller may change.
Tensor **all_operands(const Operation *operation);

// The whole of a translator whose inputs and one output are those of `op`. `params` may be NULL.
void map_directly(const Operation *operation, const Op *op, const void *params);

// For a result that is worked out as int64, and declared as some other integer type.
void set_index_result(const Operation *operation, int index, Tensor *result);

// The activation that this slot of the options names; and the same, applied.
ElementwiseParams activation_option(const Operation *operation, int slot);
Tensor *fused_activation(const Operation *operation, int slot, Tensor *x);

Subgraph *subgraph_option(const Operation *operation, int slot);

// A scalar of any type.
Tensor *typed_scalar(Graph *graph, Type type, double value);

// The window of options that start with the padding and the strides for width and height.
Window window_options(const Operation *operation);

// ---- weights.c ----

// Whether only the weights are quantized in the file, so that x is quantized as it comes.
bool is_dynamic_range(const Operation *operation, int x_index, int weights_index);

// An input that holds weights: as real numbers, or as integers that have only to be scaled.
Tensor *weights_operand(const Operation *operation, int index);
Tensor *signed_weights(const Operation *operation, int index);

// Rounds each index of x's first axis to 8 bits, over its own range.
Tensor *emit_quantized_rows(Graph *graph, Tensor *x, bool asymmetric);

// Cuts x into rows as long as the last axis of `like`; and gives such rows its other axes.
Tensor *emit_rows_like(Graph *graph, Tensor *x, Tensor *like);
Tensor *emit_unflatten(Graph *graph, Tensor *rows, Tensor *like);

// The bias, if there is one, of the product of two other inputs.
Tensor *bias_operand(const Operation *operation, int index, int x_index, int weights_index);

// x [rows, inputs] times the weights [outputs, inputs] that input `weights_index` holds. If only
// the weights are quantized, x is first quantized row by row.
Tensor *multiply_rows(const Operation *operation, Tensor *x, int weights_index, bool asymmetric);

// ---- linear.c ----

// If the operation is the BATCH_TO_SPACE_ND that ends a spelled-out dilated convolution, emits that
// convolution in its place.
bool emit_as_dilated_convolution(const Operation *operation);

// ---- custom.c ----

// Reads custom options that are a C struct of 32-bit numbers. It starts as window_options() do.
Window struct_options(const Operation *operation, int32_t *fields, int count);

// Custom options that are a FlexBuffer map, as a nested attribute. The last entry is "$bytes".
lw_attribute map_options(const Operation *operation);

// ---- movement.c ----

// A scalar, as operand() would give it, that stands for 0 in an input.
Tensor *zero_operand(const Operation *operation, int index);

// From a (begin, end) for each axis to every begin and then every end.
Tensor *pads_from_pairs(Graph *graph, Tensor *pairs);

// ---- The translators, by file ----

// operation.c
Translator tflite_relu;

// math.c
Translator tflite_unary, tflite_binary, tflite_arithmetic, tflite_leaky_relu, tflite_elu,
    tflite_gelu, tflite_add_n, tflite_select, tflite_select_rows, tflite_cast, tflite_bitcast,
    tflite_convert, tflite_fake_quant, tflite_bucketize;

// reduction.c
Translator tflite_reduce, tflite_arg_extreme, tflite_top_k, tflite_cumsum, tflite_softmax,
    tflite_log_softmax, tflite_l2_normalization, tflite_local_response;

// linear.c
Translator tflite_conv, tflite_conv_3d, tflite_transpose_conv, tflite_conv_3d_transpose,
    tflite_transpose_conv_bias, tflite_fully_connected, tflite_batch_matmul;

// spatial.c
Translator tflite_pool, tflite_resize, tflite_depth_block, tflite_space_to_batch,
    tflite_batch_to_space, tflite_pool_with_argmax, tflite_unpool;

// movement.c
Translator tflite_copy, tflite_shape, tflite_rank, tflite_reshape, tflite_squeeze, tflite_direct,
    tflite_concatenation, tflite_pack, tflite_unpack, tflite_split, tflite_split_v,
    tflite_strided_slice, tflite_pad, tflite_mirror_pad, tflite_fill, tflite_zeros_like,
    tflite_broadcast_args, tflite_matrix_diag;

// indexing.c
Translator tflite_gather, tflite_embedding_lookup, tflite_scatter_nd, tflite_sparse_to_dense,
    tflite_segment_sum, tflite_unsorted_segment, tflite_one_hot, tflite_reverse_sequence,
    tflite_where, tflite_unique;

// recurrent.c
Translator tflite_rnn, tflite_sequence_rnn, tflite_bidirectional_rnn, tflite_lstm,
    tflite_sequence_lstm, tflite_bidirectional_lstm, tflite_svdf;

// signal.c
Translator tflite_rfft2d, tflite_complex_part, tflite_complex_abs;

// detection.c
Translator tflite_non_max_suppression, tflite_detection_postprocess;

// stablehlo.c
Translator tflite_gather_blocks, tflite_scatter_blocks, tflite_interior_pad, tflite_reduce_window;

// random.c
Translator tflite_random_uniform, tflite_random_normal, tflite_multinomial;

// control.c
Translator tflite_if, tflite_case, tflite_while, tflite_call_once, tflite_composite,
    tflite_var_handle, tflite_read_variable, tflite_assign_variable;

// custom.c
Translator tflite_registered;

// ---- Variants of translators ----

enum ConvKind { CONV_DENSE, CONV_DEPTHWISE };
enum PoolKind { POOL_AVERAGE, POOL_MAX, POOL_L2 };

// Operators whose inputs are exactly those of one of ours.
enum Direct {
  DIRECT_TRANSPOSE,
  DIRECT_UNSQUEEZE,
  DIRECT_TILE,
  DIRECT_EXPAND,
  DIRECT_RANGE,
  DIRECT_CROP,
  DIRECT_UPDATE_SLICE,
  DIRECT_SET_DIAGONAL,
  DIRECT_REVERSE,
  DIRECT_DILATE,
  DIRECT_GATHER_ND,
};

// Beyond those that can be fused.
enum { RELU_0_TO_1 = FUSED_TANH + 1 };
