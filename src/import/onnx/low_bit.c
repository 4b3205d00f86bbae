// ONNX Runtime's operators for weights that are quantized in blocks, to a few bits each.
#include "import/onnx/call.h"
#include "import/two_bits.h"
#include "kernels/convert.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/quantize.h"
#include "ops/reduction.h"

static int bits_of(Call *call) {
  int bits = int_attribute(call, "bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    fail_unsupported("%d-bit weights are not supported", bits);
  return bits;
}

// Weights that are expanded during the import count towards the limit on a model's growth.
static void note_expansion(Call *call, const Tensor *packed) {
  call->importer->translated_bytes += tensor_bytes(packed);
}

static Tensor *unpack(Call *call, const Tensor *packed, Shape shape) {
  int bits = bits_of(call);
  if (bits > 2)
    return onnx_reinterpret(call->graph, packed, bits == 4 ? LW_UINT4 : LW_UINT8, shape);
  Tensor *wide = widen_2_bits(call->graph, packed, LW_UINT4, shape);
  note_expansion(call, packed);
  return wide;
}

static uint8_t middle_value(Call *call) {
  return (uint8_t)(1 << (bits_of(call) - 1));
}

// Zero points packed in bytes, for scales of this shape. By default they are the middle value.
static Tensor *unpack_zero_points(Call *call, Tensor *packed, Type type, Shape shape) {
  Graph *graph = call->graph;
  if (!packed) return constant_new(graph, type, (Shape){0}, &(uint8_t){middle_value(call)});
  if (packed->is_constant && packed->type != LW_UINT8)
    fail_unsupported("zero points of type %s are not supported", type_name(packed->type));
  // Each row is padded to whole bytes.
  int32_t blocks = shape_last(&shape), padding = -blocks & (8 / bits_of(call) - 1);
  shape.dims[shape.rank - 1] = checked_dim((int64_t)blocks + padding);
  Tensor *points = unpack(call, packed, shape);
  if (!padding) return points;
  points = emit(graph, &op_dequantize, &(QuantizeParams){0}, points, constant_float(graph, 1));
  return emit_cast(graph, emit_slice(graph, points, -1, 0, blocks), LW_UINT8);
}

// A constant keeps its place in the file, so that it is read only when it is packed.
static Tensor *reshape_weights(Call *call, Tensor *weights, Shape shape) {
  Tensor *stored = onnx_as_stored(call->importer, weights);
  if (!stored->is_constant) return emit_reshape(call->graph, weights, shape);
  Tensor *reshaped = onnx_reinterpret(call->graph, stored, stored->type, shape);
  return onnx_widen(call->importer, reshaped, stored->type);
}

// What the weights' blocks add to a product if each is shifted by its offset. The weights can then
// stay packed where their zero points are not integers.
static Tensor *product_with_offsets(Graph *graph, Tensor *a, Tensor *offsets, Shape blocked) {
  Tensor *leading = emit_slice(graph, emit_shape_of(graph, a), 0, 0, -1);
  a = emit_reshape_to(graph, a, emit_join(graph, leading, constant_dims(graph, &blocked), 0));
  return emit_matmul(graph, emit_squeeze(graph, emit_reduce(graph, REDUCE_SUM, a, -1), -1), offsets,
                     true);
}

static Tensor *low_bit_product(Call *call) {
  enum { A, B, SCALES, ZERO_POINTS, GROUPS, BIAS };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs, *a = inputs[A];
  int32_t depth = required_int_attribute(call, "K"), width = required_int_attribute(call, "N");
  int32_t block_size = required_int_attribute(call, "block_size");
  require(depth > 0 && width > 0 && block_size > 1 && block_size % 2 == 0,
          "K, N and block_size must be positive, and block_size even");
  refuse_input(call, GROUPS, "g_idx");
  if (flag_attribute(call, "weight_prepacked"))
    fail_unsupported("prepacked weights are not supported");
  ignore_attributes(call, "accuracy_level"); // It only permits less accuracy.

  int32_t blocks = (depth - 1) / block_size + 1;
  int32_t padded_depth = checked_dim((int64_t)blocks * block_size);
  if (padded_depth > depth)
    a = emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, a,
             CONSTANT_INTS(graph, 0, padded_depth - depth), NULL, CONSTANT_INTS(graph, -1));
  Tensor *values = unpack(call, inputs[B], SHAPE(width, padded_depth));
  Shape grid = SHAPE(width, blocks);
  Tensor *scales = reshape_weights(call, inputs[SCALES], grid), *points = inputs[ZERO_POINTS];
  const Tensor *stored_points = onnx_as_stored(call->importer, points);
  bool has_real_points = points && stored_points->is_constant && type_is_float(stored_points->type);
  Tensor *weights =
      emit(graph, &op_dequantize, (&(QuantizeParams){1, block_size}), values, scales,
           unpack_zero_points(call, has_real_points ? NULL : points, values->type, grid));
  Tensor *y = emit_matmul(graph, a, weights, true);
  if (has_real_points) {
    Tensor *steps = emit_subtract(graph, constant_float(graph, middle_value(call)),
                                  reshape_weights(call, points, grid));
    y = emit_add(graph, y,
                 product_with_offsets(graph, a, emit_multiply(graph, steps, scales),
                                      SHAPE(blocks, block_size)));
  }
  return emit_add_optional(graph, y, inputs[BIAS]);
}

// The two formats of bitsandbytes: a float of 4 bits, and quantiles of the normal distribution.
static const float code_books[][16] = {
    {0, 1 / 192.f, 2 / 3.f, 1, 1 / 3.f, 1 / 2.f, 1 / 6.f, 1 / 4.f, -0.f, -1 / 192.f, -2 / 3.f, -1,
     -1 / 3.f, -1 / 2.f, -1 / 6.f, -1 / 4.f},
    {-1, -0.6961928f, -0.52507305f, -0.39491749f, -0.28444138f, -0.18477343f, -0.091050036f, 0,
     0.0795803f, 0.1609302f, 0.2461123f, 0.33791524f, 0.44070983f, 0.562617f, 0.72295684f, 1},
};

// No kernel reads codes, so the weights become float32.
static Tensor *code_book_product(Call *call) {
  Graph *graph = call->graph;
  int32_t depth = required_int_attribute(call, "K"), width = required_int_attribute(call, "N");
  int32_t block_size = required_int_attribute(call, "block_size");
  int32_t book = required_int_attribute(call, "quant_type");
  require(depth > 0 && width > 0 && block_size > 0 && (book == 0 || book == 1),
          "K, N and block_size must be positive, and quant_type 0 or 1");
  ignore_attributes(call, "training_mode");
  Shape shape = SHAPE(width, depth);
  size_t count = shape_count(&shape), block = (size_t)block_size;
  Tensor *codes = onnx_reinterpret(graph, call->inputs[1], LW_UINT4, shape);
  Tensor *scales = onnx_as_stored(call->importer, call->inputs[2]);
  require(scales->is_constant && type_is_float(scales->type) &&
              tensor_count(scales) == divide_up(count, block),
          "each block needs a constant scale");
  note_expansion(call, codes);
  const uint8_t *pairs = constant_load(graph, codes);
  const char *stored_scales = constant_load(graph, scales);
  Tensor *weights = constant_new(graph, LW_FLOAT32, shape, NULL);
  float *data = weights->data, scale = 0;
  for (size_t i = 0; i < count; i++) {
    if (i % block == 0)
      convert_elements(1, LW_FLOAT32, &scale, scales->type,
                       stored_scales + i / block * type_size(scales->type));
    data[i] = scale * code_books[book][i % 2 ? pairs[i / 2] & 15 : pairs[i / 2] >> 4];
  }
  constant_release(graph, codes);
  return emit_matmul(graph, call->inputs[0], weights, int_attribute(call, "transB", 1));
}

static Tensor *low_bit_gather(Call *call) {
  Graph *graph = call->graph;
  Tensor *table = call->inputs[0], *scales = call->inputs[2], *zero_points = call->inputs[3];
  QuantizeParams params = {int_attribute(call, "quantize_axis", 1),
                           int_attribute(call, "block_size", 128)};
  int per_byte = 8 / bits_of(call);
  const Tensor *stored_scales = onnx_as_stored(call->importer, scales);
  if (!table->is_constant || !stored_scales->is_constant)
    fail_unsupported("the table and its scales must be constants");
  if (table->type == LW_UINT8) {
    Shape shape = table->shape;
    require(shape.rank && stored_scales->shape.rank, "the table and its scales cannot be scalars");
    shape.dims[shape.rank - 1] = checked_dim(per_byte * (int64_t)shape_last(&shape));
    table = unpack(call, table, shape);
    zero_points = unpack_zero_points(call, zero_points, table->type, stored_scales->shape);
  }
  return emit_gather(graph, emit(graph, &op_dequantize, &params, table, scales, zero_points),
                     call->inputs[1], int_attribute(call, "gather_axis", 0));
}

const OperatorRow onnx_low_bit_rows[] = {
    {"com.microsoft:GatherBlockQuantized", low_bit_gather, 3, 4},
    {"com.microsoft:MatMulBnb4", code_book_product, 3, 3},
    {"com.microsoft:MatMulNBits", low_bit_product, 3, 6},
    {0},
};
