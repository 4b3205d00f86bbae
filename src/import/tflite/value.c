// The file's tensors: their types, quantization and contents.
#include <string.h>

#include "import/tflite/importer.h"
#include "import/two_bits.h"
#include "kernels/convert.h"
#include "ops/control.h"
#include "ops/elementwise.h"
#include "ops/typing.h"

static Type read_type(uint8_t code) {
  enum { NONE = TYPE_COUNT };
  static const uint8_t types[] = {
      LW_FLOAT32, LW_FLOAT16, LW_INT32,  LW_UINT8,   LW_INT64,    NONE,      LW_BOOL,
      LW_INT16,   LW_UINT64,  LW_INT8,   LW_FLOAT64, NONE,        LW_UINT64, LW_INT32,
      NONE,       LW_UINT32,  LW_UINT16, LW_INT4,    LW_BFLOAT16, LW_INT4,   LW_UINT4,
  };
  if (code < COUNT_OF(types) && types[code] != NONE) return types[code];
  const char *name = code == 5    ? "string"
                     : code == 11 ? "complex128"
                     : code == 14 ? "variant"
                     : code <= 22 ? "float8"
                                  : "unknown";
  fail_unsupported("%s tensors are not supported", name);
}

Shape read_shape(const FlatVector *dims) {
  Shape shape = {0};
  for (int i = 0; i < dims->count; i++) shape_append(&shape, flat_int_at(dims, i));
  return shape;
}

Extent read_extent(const FlatTable *table, int vector_slot, int offset_slot) {
  // An offset of 1 is the converter's placeholder.
  Extent extent = {flat_long(table, offset_slot), flat_long(table, offset_slot + 1)};
  if (extent.offset > 1) {
    file_check_range(table->file, extent.offset, extent.bytes);
    return extent;
  }
  FlatVector bytes = flat_vector(table, vector_slot, 1);
  return (Extent){bytes.position, (uint64_t)bytes.count};
}

Extent buffer_extent(Importer *importer, int64_t index) {
  if (index == 0 && importer->buffers.count == 0) return (Extent){0};
  FlatTable buffer = flat_table_at(&importer->buffers, index);
  return read_extent(&buffer, BUFFER_DATA, BUFFER_OFFSET);
}

// ---- Quantization ----

static void read_block_scales(Importer *importer, Subgraph *subgraph, Value *value,
                              const FlatTable *details) {
  if (flat_int(details, BLOCKWISE_ZERO_POINTS) >= 0)
    fail_unsupported("blockwise quantization with zero points is not supported");
  int32_t block_size = flat_int(details, BLOCKWISE_SIZE);
  Shape shape = value->shape;
  require(block_size > 0 && shape.rank > 0,
          "blockwise quantization needs a block size and an axis");
  shape.dims[shape.rank - 1] = (int32_t)divide_up((size_t)shape_last(&shape), (size_t)block_size);

  // Checked first because only tensors of integers lead on to other tensors.
  int32_t index = flat_int(details, BLOCKWISE_SCALES);
  FlatTable table = flat_table_at(&subgraph->tensors, index);
  require(type_is_float(read_type(flat_byte(&table, TENSOR_TYPE))), "block scales must be floats");
  Tensor *scales = value_at(importer, subgraph, index)->tensor;
  require(scales && scales->is_constant && tensor_count(scales) == shape_count(&shape),
          "blockwise quantization needs a constant scale for each block");
  importer_spend(importer, tensor_count(scales));
  value->scale = constant_new(importer->graph, LW_FLOAT32, shape, NULL);
  convert_elements(tensor_count(scales), LW_FLOAT32, value->scale->data, scales->type,
                   constant_load(importer->graph, scales));
  value->zero_point = constant_new(importer->graph, value->type, (Shape){0}, NULL);
  value->quantization = (QuantizeParams){.axis = shape.rank - 1, .block_size = block_size};
}

static Tensor *read_zero_points(Graph *graph, Type type, const FlatVector *list, int32_t count) {
  // Usually they are all the same, and one will do.
  int64_t first = list->count ? flat_int_at(list, 0) : 0;
  bool is_uniform = true;
  for (int i = 1; i < list->count; i++) is_uniform &= flat_int_at(list, i) == first;
  require(is_uniform || list->count == count, "a tensor has %d scales but %d zero points", count,
          list->count);
  Tensor *zero_points = constant_new(graph, type, is_uniform ? (Shape){0} : SHAPE(count), NULL);
  uint8_t *bytes = zero_points->data;
  for (size_t i = 0; i < tensor_count(zero_points); i++) {
    int64_t zero_point = is_uniform ? first : flat_int_at(list, (int64_t)i);
    if (type_is_4_bit(type))
      bytes[i / 2] |= (uint8_t)((zero_point & 15) << (i % 2 * 4));
    else
      memcpy(bytes + i * type_size(type), &zero_point, type_size(type));
    require(integer_at(type, bytes, i) == zero_point, "the zero point %lld is out of range for %s",
            (long long)zero_point, type_name(type));
  }
  return zero_points;
}

static void read_quantization(Importer *importer, Subgraph *subgraph, Value *value) {
  FlatTable table = flat_table(&value->table, TENSOR_QUANTIZATION);
  uint8_t details_kind = flat_byte(&table, QUANTIZATION_DETAILS_KIND);
  if (details_kind == DETAILS_BLOCKWISE) {
    FlatTable details = flat_table(&table, QUANTIZATION_DETAILS);
    read_block_scales(importer, subgraph, value, &details);
    return;
  }
  if (details_kind) fail_unsupported("custom and multi-axis quantization are not supported");

  FlatVector scales = flat_vector(&table, QUANTIZATION_SCALES, sizeof(float));
  FlatVector zero_points = flat_vector(&table, QUANTIZATION_ZERO_POINTS, sizeof(int64_t));
  // Old converters wrote a scale of 0 for plain integers.
  if (scales.count == 0 || (scales.count == 1 && flat_int_at(&scales, 0) == 0)) return;
  importer_spend(importer, (uint64_t)scales.count + (uint64_t)zero_points.count);
  Shape shape = scales.count == 1 ? (Shape){0} : SHAPE(scales.count);
  value->scale = constant_new(importer->graph, LW_FLOAT32, shape, NULL);
  flat_read(&scales, value->scale->data);
  value->zero_point = read_zero_points(importer->graph, value->type, &zero_points, scales.count);
  value->quantization.ties_away = true;
  // Some published models give their biases the axis of the filter that they belong to.
  if (scales.count > 1 && value->shape.rank != 1)
    value->quantization.axis = resolve_axis(flat_int(&table, QUANTIZATION_AXIS), value->shape.rank);
  require(scales.count == 1 || scales.count == value->shape.dims[value->quantization.axis],
          "a tensor of shape %s has %d scales", shape_text(&value->shape).text, scales.count);
}

bool quantization_agrees(const Value *a, const Value *b) {
  float a_scale, b_scale;
  return a->type == b->type && constant_is_float_scalar(a->scale, &a_scale) &&
         constant_is_float_scalar(b->scale, &b_scale) && a_scale == b_scale &&
         constant_int_at(a->zero_point, 0) == constant_int_at(b->zero_point, 0);
}

// ---- Contents ----

static bool is_2_bit(const Value *value) {
  return flat_byte(&value->table, TENSOR_TYPE) == FILE_INT2;
}

static Tensor *read_constant(Importer *importer, const Value *value, int32_t buffer,
                             Extent extent) {
  // Subgraphs share weights by sharing buffers, and those should be packed only once.
  Tensor **shared = &importer->buffer_constants[buffer];
  if (*shared && (*shared)->type == value->type && shape_equal(&(*shared)->shape, &value->shape))
    return *shared;
  size_t bytes = stored_bytes(value->type, &value->shape);
  if (is_2_bit(value)) bytes = divide_up(bytes, 2);
  require(bytes <= extent.bytes, "a %s tensor of shape %s has only %llu bytes of data",
          type_name(value->type), shape_text(&value->shape).text, (unsigned long long)extent.bytes);
  Graph *graph = importer->graph;
  if (!is_2_bit(value))
    return *shared =
               constant_in_file(graph, value->type, value->shape, importer->file, extent.offset);
  importer_spend(importer, bytes);
  Tensor *packed = constant_in_file(graph, LW_UINT8, SHAPE(checked_dim((int64_t)bytes)),
                                    importer->file, extent.offset);
  return *shared = widen_2_bits(graph, packed, value->type, value->shape);
}

// The state of a recurrent operator, which starts at zero.
static Tensor *new_state(Importer *importer, const Value *value) {
  Graph *graph = importer->graph;
  size_t count = shape_count(&value->shape), size = type_size(value->type);
  importer_spend(importer, count);
  Tensor *zeros = constant_new(graph, value->type, value->shape, NULL);
  for (size_t i = 0; value->zero_point && i < count; i++)
    memcpy((char *)zeros->data + i * size, value->zero_point->data, size);
  return control_persistent_variable(graph, zeros);
}

static void read_contents(Importer *importer, Value *value) {
  if (flat_int(&value->table, TENSOR_EXTERNAL_BUFFER))
    fail_unsupported("TFLite weights in external files are not supported");
  int32_t buffer = flat_int(&value->table, TENSOR_BUFFER);
  Extent extent = buffer_extent(importer, buffer);
  FlatTable sparsity = flat_table(&value->table, TENSOR_SPARSITY);
  if (is_2_bit(value) && (sparsity.file || !extent.bytes))
    fail_unsupported("2-bit tensors are supported only as dense weights");
  if (flat_byte(&value->table, TENSOR_IS_VARIABLE))
    value->variable = new_state(importer, value);
  else if (sparsity.file)
    value->tensor = read_sparse(importer, value, &sparsity, extent);
  else if (extent.bytes)
    value->tensor = read_constant(importer, value, buffer, extent);
}

Value *value_at(Importer *importer, Subgraph *subgraph, int64_t index) {
  require(index >= 0 && index < subgraph->tensors.count, "there is no tensor %lld",
          (long long)index);
  if (subgraph->values[index]) return subgraph->values[index];
  Value *value = subgraph->values[index] = arena_new(importer->temporary, Value);
  value->table = flat_table_at(&subgraph->tensors, index);
  uint8_t code = flat_byte(&value->table, TENSOR_TYPE);
  value->type = read_type(code);
  value->is_complex = code == FILE_COMPLEX64;
  value->is_resource = code == FILE_RESOURCE;
  if (value->is_resource) return value;
  FlatVector dims = flat_vector(&value->table, TENSOR_SHAPE, FLAT_WORD);
  value->shape = read_shape(&dims);
  importer->states_ranks |= flat_byte(&value->table, TENSOR_HAS_RANK) != 0;
  if (!type_is_float(value->type) && value->type != LW_BOOL && !value->is_complex)
    read_quantization(importer, subgraph, value);
  read_contents(importer, value);
  return value;
}

Tensor *value_stored(Graph *graph, const Value *value) {
  require(!value->is_resource, "a variable's handle is used as a tensor");
  if (value->variable) return control_read(graph, value->variable);
  if (value->tensor) return value->tensor;
  // A constant without elements looks like any tensor that has no data.
  require(shape_count(&value->shape) == 0, "tensor \"%s\" is read before it is written",
          flat_text(&value->table, TENSOR_NAME, graph->arena));
  return constant_new(graph, value->type, value->shape, NULL);
}

void value_store(Graph *graph, Value *value, Tensor *stored) {
  if (value->variable)
    control_write(graph, value->variable, stored);
  else
    value->tensor = stored;
}

void value_assign(Graph *graph, Value *target, const Value *source) {
  require(target->type == source->type && target->is_resource == source->is_resource,
          "a %s tensor is passed where a %s one is declared", type_name(source->type),
          type_name(target->type));
  if (source->is_resource)
    target->resource = source->resource;
  else
    value_store(graph, target, value_stored(graph, source));
}

Tensor *value_to_real(Graph *graph, const Value *value, Tensor *stored) {
  if (value->scale)
    return emit(graph, &op_dequantize, &value->quantization, stored, value->scale,
                value->zero_point);
  if (value->is_complex) return emit_bit_cast(graph, stored, LW_FLOAT32);
  return type_is_half(value->type) ? emit_cast(graph, stored, LW_FLOAT32) : stored;
}

Tensor *value_from_real(Graph *graph, const Value *value, Tensor *real) {
  if (value->scale)
    return emit(graph, &op_quantize, &value->quantization, real, value->scale, value->zero_point);
  if (value->is_complex) return emit_bit_cast(graph, real, value->type);
  return type_is_half(value->type) ? emit_cast(graph, real, value->type) : real;
}

Tensor *value_zero(Graph *graph, const Value *value) {
  return constant_new(graph, value->type, (Shape){0},
                      value->zero_point ? value->zero_point->data : NULL);
}
