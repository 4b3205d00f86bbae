// Turns TensorProto messages into constants. Large ones stay in their file where they can.
#include <string.h>

#include "import/onnx/importer.h"
#include "ops/compose.h"
#include "ops/indexing.h"

enum {
  TENSOR_DIMS = 1,
  TENSOR_TYPE = 2,
  TENSOR_FLOATS = 4,
  TENSOR_INT32S = 5,
  TENSOR_INT64S = 7,
  TENSOR_NAME = 8,
  TENSOR_RAW = 9,
  TENSOR_DOUBLES = 10,
  TENSOR_UINT64S = 11,
  TENSOR_EXTERNAL_ENTRY = 13,
  TENSOR_IS_EXTERNAL = 14,
};
enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_DIMS = 3 };

enum { LOADED_AT_ONCE_BYTES = 128 };

Type onnx_type(int64_t code) {
  enum { NONE = UINT8_MAX };
  static const uint8_t types[] = {
      NONE,        LW_FLOAT32, LW_UINT8,   LW_INT8,    LW_UINT16, LW_INT16,  LW_INT32, LW_INT64,
      NONE,        LW_BOOL,    LW_FLOAT16, LW_FLOAT64, LW_UINT32, LW_UINT64, NONE,     NONE,
      LW_BFLOAT16, NONE,       NONE,       NONE,       NONE,      LW_UINT4,  LW_INT4};
  require(code > 0, "a tensor has no element type");
  if (code < (int64_t)COUNT_OF(types) && types[code] != NONE) return types[code];
  const char *name = code == 8                                  ? "string"
                     : code == 14 || code == 15                 ? "complex"
                     : (code >= 17 && code <= 20) || code == 24 ? "float8"
                     : code == 23                               ? "float4"
                     : code == 25 || code == 26                 ? "2-bit"
                                                                : "unknown";
  fail_unsupported("%s tensors (ONNX type %lld) are not supported", name, (long long)code);
}

static Shape read_dims(Span message, uint32_t number) {
  Shape shape = {0};
  for (Field field; next_field(&message, &field);)
    while (field.number == number && span_bytes(&field.payload))
      shape_append(&shape, next_number(&field.payload, WIRE_VARINT));
  return shape;
}

static uint64_t parse_decimal(const char *text) {
  uint64_t value = 0;
  for (const char *digit = text; *digit; digit++) {
    require(*digit >= '0' && *digit <= '9' && value < UINT64_MAX / 16,
            "'%s' is not an offset or length of external data", text);
    value = value * 10 + (uint64_t)(*digit - '0');
  }
  return value;
}

static File *external_file(Importer *importer, const char *name) {
  Named *known = names_find(&importer->external_files, name);
  if (known) return known->value;
  Program *program = importer->program;
  Arena *arena = program->graph.arena;
  File *file = arena_new(arena, File);
  file->name = arena_copy_text(arena, name);
  *arena_push(arena, program->external_files, program->external_count) = file;
  names_set(&importer->external_files, importer->temporary, name, file);
  return file;
}

static Tensor *read_external(Importer *importer, Span message, Type type, Shape shape) {
  const char *location = "";
  uint64_t offset = 0;
  for (Field field; next_field(&message, &field);) {
    if (field.number != TENSOR_EXTERNAL_ENTRY) continue;
    const char *key = onnx_text(field.payload, ENTRY_KEY, importer->temporary);
    const char *value = onnx_text(field.payload, ENTRY_VALUE, importer->temporary);
    if (strcmp(key, "location") == 0) location = value;
    if (strcmp(key, "offset") == 0) offset = parse_decimal(value);
    if (strcmp(key, "length") == 0)
      require(parse_decimal(value) == stored_bytes(type, &shape),
              "external data of %s bytes does not fit shape %s", value, shape_text(&shape).text);
  }
  require(*location, "external data has no location");
  return constant_in_file(importer->graph, type, shape, external_file(importer, location), offset);
}

static bool holds_numbers(uint32_t field) {
  return field == TENSOR_FLOATS || field == TENSOR_INT32S || field == TENSOR_INT64S ||
         field == TENSOR_DOUBLES || field == TENSOR_UINT64S;
}

static uint32_t number_field_of(Type type) {
  switch (type) {
  case LW_FLOAT32: return TENSOR_FLOATS;
  case LW_FLOAT64: return TENSOR_DOUBLES;
  case LW_INT64: return TENSOR_INT64S;
  case LW_UINT32:
  case LW_UINT64: return TENSOR_UINT64S;
  default: return TENSOR_INT32S;
  }
}

static void require_filled(bool is_filled, const Shape *shape) {
  require(is_filled, "a tensor's data does not fit its shape %s", shape_text(shape).text);
}

// Elements written one number at a time. Narrow floats are their bits, and 4-bit types are pairs.
static Tensor *read_numbers(Graph *graph, Span message, Type type, Shape shape) {
  size_t size = MAX(type_size(type), 1), count = stored_bytes(type, &shape) / size, filled = 0;
  require_filled(count <= span_bytes(&message), &shape);
  Tensor *constant = constant_new(graph, type, shape, NULL);
  Wire wire = type == LW_FLOAT32 ? WIRE_FIXED32 : type == LW_FLOAT64 ? WIRE_FIXED64 : WIRE_VARINT;
  for (Field field; next_field(&message, &field);) {
    while (field.number == number_field_of(type) && span_bytes(&field.payload)) {
      require_filled(filled < count, &shape);
      int64_t bits = next_number(&field.payload, wire);
      if (type == LW_BOOL) bits = bits != 0;
      memcpy((char *)constant->data + size * filled++, &bits, size);
    }
  }
  require_filled(filled == count, &shape);
  return constant;
}

Tensor *onnx_read_tensor(Importer *importer, Span message, const char **name) {
  Graph *graph = importer->graph;
  Field data = {0}, code = {0};
  bool is_external = false;
  if (name) *name = "";
  Span rest = message;
  for (Field field; next_field(&rest, &field);) {
    if (field.number == TENSOR_NAME && name) *name = field_text(&field, importer->temporary);
    if (field.number == TENSOR_TYPE) code = field;
    if (field.number == TENSOR_IS_EXTERNAL) is_external = field.value;
    if (span_bytes(&field.payload) && (field.number == TENSOR_RAW || holds_numbers(field.number)))
      data = field;
  }
  Type type = onnx_type(code.value);
  Shape shape = read_dims(message, TENSOR_DIMS);
  if (is_external) return read_external(importer, message, type, shape);

  size_t bytes = stored_bytes(type, &shape);
  bool fits = span_bytes(&data.payload) == bytes;
  bool is_packed_floats =
      fits && (type == LW_FLOAT32 || type == LW_FLOAT64) && data.number == number_field_of(type);
  if (data.number != TENSOR_RAW && !is_packed_floats)
    return read_numbers(graph, message, type, shape);
  require_filled(fits, &shape);
  Tensor *constant = constant_in_file(graph, type, shape, importer->file, data.payload.at);
  if (bytes <= LOADED_AT_ONCE_BYTES) constant_load(graph, constant);
  return constant;
}

// Indices are either positions in the flattened tensor or rows of coordinates.
Tensor *onnx_read_sparse_tensor(Importer *importer, Span message, const char **name) {
  Graph *graph = importer->graph;
  Tensor *stored = onnx_read_tensor(importer, find_field(message, SPARSE_VALUES).payload, name);
  Tensor *indices = onnx_read_tensor(importer, find_field(message, SPARSE_INDICES).payload, NULL);
  Tensor *values = onnx_widen(importer, stored, stored->type);
  Shape shape = read_dims(message, SPARSE_DIMS), indexed = shape;
  if (indices->shape.rank == 1) {
    indexed = SHAPE((int32_t)shape_count(&shape));
    indices = emit_unsqueeze(graph, indices, 1);
  }
  Tensor *zeros = emit(graph, &op_expand, NULL, emit_number_like(graph, 0, values),
                       constant_dims(graph, &indexed));
  Tensor *dense = emit(graph, &op_scatter_nd, &(ScatterParams){0}, zeros, indices, values);
  return emit_reshape(graph, dense, shape);
}

bool onnx_is_loaded(const Tensor *tensor) {
  return tensor && tensor->is_constant && tensor->data;
}

Tensor *onnx_reinterpret(Graph *graph, const Tensor *constant, Type type, Shape shape) {
  if (!constant->is_constant) fail_unsupported("packed weights must be constants");
  require(stored_bytes(type, &shape) == tensor_bytes(constant),
          "packed weights of shape %s do not hold %s values", shape_text(&constant->shape).text,
          shape_text(&shape).text);
  if (onnx_is_loaded(constant)) return constant_new(graph, type, shape, constant->data);
  return constant_in_file(graph, type, shape, constant->storage->file, constant->storage->offset);
}
