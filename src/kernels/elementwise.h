// Flat loops over elements. Broadcasting and strides are their callers' business.
#pragma once

#include "base/types.h"

typedef enum Function {
  // One input.
  FN_ABS,
  FN_NEGATE,
  FN_SIGN,
  FN_FLOOR,
  FN_CEIL,
  FN_ROUND,      // Ties to even.
  FN_ROUND_AWAY, // Ties away from zero.
  FN_SQUARE,
  FN_SQRT,
  FN_RSQRT,
  FN_RECIPROCAL,
  FN_EXP,
  FN_LOG,
  FN_ERF,
  FN_SIN,
  FN_COS,
  FN_TAN,
  FN_ASIN,
  FN_ACOS,
  FN_ATAN,
  FN_SINH,
  FN_COSH,
  FN_TANH,
  FN_ASINH,
  FN_ACOSH,
  FN_ATANH,
  FN_CLAMP,        // To [alpha, beta]; ReLU is [0, INFINITY].
  FN_LEAKY_RELU,   // x < 0 ? alpha * x : x
  FN_ELU,          // x < 0 ? alpha * (exp(x) - 1) : x
  FN_HARD_SIGMOID, // clamp(alpha * x + beta, 0, 1)
  FN_HARD_SWISH,   // x * clamp(x / 6 + 0.5, 0, 1)
  FN_SIGMOID,
  FN_SWISH, // x * sigmoid(alpha * x)
  FN_SOFTPLUS,
  FN_GELU,
  FN_GELU_TANH,
  FN_NOT,    // Logical for bool, bitwise for integers, like AND, OR and XOR.
  FN_IS_NAN, // Gives bool.

  // Two inputs of one type.
  FN_ADD,
  FN_SUBTRACT,
  FN_MULTIPLY,
  FN_DIVIDE, // Integers truncate.
  FN_FLOOR_DIVIDE,
  FN_MODULO,    // Has the divisor's sign.
  FN_REMAINDER, // Has the dividend's sign.
  FN_POWER,     // The exponent may have another type.
  FN_MINIMUM,
  FN_MAXIMUM,
  FN_SQUARED_DIFFERENCE,
  FN_PRELU,
  FN_ATAN2,
  FN_AND,
  FN_OR,
  FN_XOR,
  FN_SHIFT_LEFT,
  FN_SHIFT_RIGHT,
  // These give bool.
  FN_EQUAL,
  FN_NOT_EQUAL,
  FN_LESS,
  FN_LESS_EQUAL,
  FN_GREATER,
  FN_GREATER_EQUAL,

  // Three inputs.
  FN_SELECT, // condition ? a : b

  // Made by fusion, for float32. Each ends with a clamp to [alpha, beta].
  FN_ADD_CLAMP,    // a + b
  FN_MULTIPLY_ADD, // a * b + c, rounded twice like the operators that it replaces.

  FUNCTION_COUNT
} Function;

static inline int function_arity(Function function) {
  if (function == FN_SELECT || function == FN_MULTIPLY_ADD) return 3;
  return function < FN_ADD ? 1 : 2;
}

static inline bool function_gives_bool(Function function) {
  return function == FN_IS_NAN || (function >= FN_EQUAL && function <= FN_GREATER_EQUAL);
}

static inline bool function_is_bitwise(Function function) {
  return function == FN_NOT || (function >= FN_AND && function <= FN_SHIFT_RIGHT);
}

// A function with its constants.
typedef struct ElementwiseParams {
  Function function;
  float alpha, beta;
} ElementwiseParams;

// Writes exactly `count` elements, and may read up to OVERREAD_BYTES past its inputs. `output` may
// be an input whose elements have the same size.
typedef void ElementKernel(size_t count, void *output, const void *const *inputs,
                           const ElementwiseParams *params);

// NULL if there is none for this type. float32 has every function that makes sense for it.
ElementKernel *element_kernel(Function function, Type type);
