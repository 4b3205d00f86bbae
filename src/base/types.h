// Element types.
#pragma once

#include "lanewise.h"

typedef lw_type Type;

enum { TYPE_COUNT = LW_UINT4 + 1 };

// Bytes an element; 0 for the 4-bit types.
static inline size_t type_size(Type type) {
  static const uint8_t sizes[TYPE_COUNT] = {4, 8, 2, 2, 1, 1, 2, 4, 8, 1, 2, 4, 8, 0, 0};
  return sizes[type];
}

static inline bool type_is_float(Type type) {
  return type <= LW_BFLOAT16;
}

static inline bool type_is_half(Type type) {
  return type == LW_FLOAT16 || type == LW_BFLOAT16;
}

static inline bool type_is_integer(Type type) {
  return type >= LW_INT8 && type <= LW_UINT64;
}

static inline bool type_is_8_bit_integer(Type type) {
  return type == LW_INT8 || type == LW_UINT8;
}

static inline bool type_is_4_bit(Type type) {
  return type >= LW_INT4;
}

const char *type_name(Type type);

// One element of an integer, 4-bit or bool array.
int64_t integer_at(Type type, const void *data, size_t index);
