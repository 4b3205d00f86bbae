#include "base/types.h"

const char *type_name(Type type) {
  static const char *const names[TYPE_COUNT] = {
      "float32", "float64", "float16", "bfloat16", "bool",   "int8", "int16", "int32",
      "int64",   "uint8",   "uint16",  "uint32",   "uint64", "int4", "uint4"};
  return names[type];
}

static int nibble_at(const uint8_t *data, size_t index) {
  return data[index / 2] >> (index % 2 * 4) & 15;
}

int64_t integer_at(Type type, const void *data, size_t index) {
  switch (type) {
  case LW_INT4: return (nibble_at(data, index) ^ 8) - 8;
  case LW_UINT4: return nibble_at(data, index);
  case LW_INT8: return ((const int8_t *)data)[index];
  case LW_INT16: return ((const int16_t *)data)[index];
  case LW_UINT16: return ((const uint16_t *)data)[index];
  case LW_INT32: return ((const int32_t *)data)[index];
  case LW_UINT32: return ((const uint32_t *)data)[index];
  case LW_INT64:
  case LW_UINT64: return ((const int64_t *)data)[index];
  default: return ((const uint8_t *)data)[index];
  }
}
