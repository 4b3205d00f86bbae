// Loops over 8-bit quantized elements that never store the real numbers in between. They write
// exactly `count` elements, and the output may be an input.
#pragma once

#include "base/types.h"

// One term of a sum: (stored - zero_point) * multiplier.
typedef struct QuantizedTerm {
  Type type;
  int32_t zero_point;
  float multiplier;
} QuantizedTerm;

// Multipliers must be smaller than this, so that no sum overflows.
#define LARGEST_TERM_MULTIPLIER 4096

// output = clamp(round(sum of terms) + zero_point, low, high), with ties to even.
typedef struct QuantizedSum {
  int32_t term_count; // 1 to requantize, or 2 to add.
  QuantizedTerm terms[2];
  Type type;
  int32_t zero_point, low, high;
} QuantizedSum;

void sum_quantized(size_t count, void *output, const void *const *inputs, const QuantizedSum *sum);

// Turns uint8 into int8 and back, moving each value by 128.
void flip_sign_bits(size_t count, void *output, const void *input);

void look_up_bytes(size_t count, uint8_t *output, const uint8_t *input, const uint8_t table[256]);

// The limits of an 8-bit or 16-bit integer type.
static inline int32_t type_lowest(Type type) {
  return type == LW_INT8 ? INT8_MIN : type == LW_INT16 ? INT16_MIN : 0;
}

static inline int32_t type_highest(Type type) {
  return type_lowest(type) + (type_size(type) == 1 ? UINT8_MAX : UINT16_MAX);
}

// The least and greatest of the elements and zero; both NaN if an element is.
typedef struct Range {
  float low, high;
} Range;
Range find_range(size_t count, const float *input);
