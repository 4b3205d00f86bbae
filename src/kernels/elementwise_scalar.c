#include "kernels/elementwise_scalar.h"

#include <math.h>

#include "kernels/elementwise_series.h"

// Passes NaN on, unlike fmin and fmax.
static double clamp_real(double x, double low, double high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

static double real_modulo(double a, double b) {
  double remainder = fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// All but the four operations of arithmetic, which are vectors in both precisions.
static double real_function(const ElementwiseParams *params, double a, double b) {
  double alpha = params->alpha, beta = params->beta;
  switch (params->function) {
  case FN_ABS: return fabs(a);
  case FN_NEGATE: return -a;
  case FN_SIGN: return a > 0 ? 1 : a < 0 ? -1 : a;
  case FN_FLOOR: return floor(a);
  case FN_CEIL: return ceil(a);
  case FN_ROUND: return rint(a);
  case FN_ROUND_AWAY: return round(a);
  case FN_SQUARE: return a * a;
  case FN_SQRT: return sqrt(a);
  case FN_RSQRT: return 1 / sqrt(a);
  case FN_RECIPROCAL: return 1 / a;
  case FN_EXP: return series_exp(a);
  case FN_LOG: return series_log(a);
  case FN_ERF: return series_erf(a);
  case FN_SIN: return series_sin(a);
  case FN_COS: return series_cos(a);
  case FN_TAN: return series_tan(a);
  case FN_ASIN: return series_atan2(a, sqrt((1 - a) * (1 + a)));
  case FN_ACOS: return series_atan2(sqrt((1 - a) * (1 + a)), a);
  case FN_ATAN: return series_atan2(a, 1);
  case FN_SINH: return series_sinh(a);
  case FN_COSH: return series_cosh(a);
  case FN_TANH: return series_tanh(a);
  case FN_ASINH: return series_asinh(a);
  case FN_ACOSH: return series_acosh(a);
  case FN_ATANH: return series_atanh(a);
  case FN_CLAMP: return clamp_real(a, alpha, beta);
  case FN_LEAKY_RELU: return a < 0 ? alpha * a : a;
  case FN_ELU: return a < 0 ? alpha * series_expm1(a) : a;
  case FN_HARD_SIGMOID: return clamp_real(alpha * a + beta, 0, 1);
  case FN_HARD_SWISH: return a * clamp_real(a / 6 + 0.5, 0, 1);
  case FN_SIGMOID: return 1 / (1 + series_exp(-a));
  case FN_SWISH: return a / (1 + series_exp(-alpha * a));
  case FN_SOFTPLUS: return (a > 0 ? a : 0) + series_log1p(series_exp(-fabs(a)));
  case FN_GELU: return a / 2 * series_erfc(-a / sqrt(2));
  case FN_GELU_TANH: return a / (1 + series_exp(-1.5957691216057308 * (a + 0.044715 * a * a * a)));
  case FN_IS_NAN: return a != a;
  case FN_FLOOR_DIVIDE: return floor(a / b);
  case FN_MODULO: return real_modulo(a, b);
  case FN_REMAINDER: return fmod(a, b);
  case FN_POWER: return series_pow(a, b);
  case FN_MINIMUM: return a < b || a != a ? a : b;
  case FN_MAXIMUM: return a > b || a != a ? a : b;
  case FN_SQUARED_DIFFERENCE: return (a - b) * (a - b);
  case FN_PRELU: return a < 0 ? a * b : a;
  case FN_ATAN2: return series_atan2(a, b);
  case FN_EQUAL: return a == b;
  case FN_NOT_EQUAL: return a != b;
  case FN_LESS: return a < b;
  case FN_LESS_EQUAL: return a <= b;
  case FN_GREATER: return a > b;
  default: return a >= b;
  }
}

// Integers travel as uint64_t, so that overflow wraps.
static bool is_less(uint64_t a, uint64_t b, bool is_signed) {
  return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

// Truncates, and avoids the two divisions on which wasm would trap.
static uint64_t quotient(uint64_t a, uint64_t b, bool is_signed) {
  if (b == 0) return 0;
  if (!is_signed) return a / b;
  return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t integer_power(uint64_t base, uint64_t exponent, bool is_signed) {
  // Any reciprocal but those of 1 and -1 truncates to zero.
  if (is_less(exponent, 0, is_signed) && base != 1 && (int64_t)base != -1) return 0;
  uint64_t power = 1;
  for (; exponent; exponent >>= 1, base *= base)
    if (exponent & 1) power *= base;
  return power;
}

static uint64_t clamp_integer(uint64_t a, double low, double high, bool is_signed) {
  double real = is_signed ? (double)(int64_t)a : (double)a;
  double clamped = clamp_real(real, low, high);
  return clamped == real ? a : (uint64_t)(int64_t)clamp_real(clamped, -0x1p63, 0x1p63 - 1024);
}

static uint64_t shift_right(uint64_t a, uint64_t bits, bool is_signed) {
  if (is_signed) return (uint64_t)((int64_t)a >> (bits < 64 ? bits : 63));
  return bits < 64 ? a >> bits : 0;
}

// Returns false if the function is a division, or not one of integers.
static bool integer_function(const ElementwiseParams *params, uint64_t a, uint64_t b,
                             bool is_signed, uint64_t *result) {
  bool is_negative = is_less(a, 0, is_signed);
  switch (params->function) {
  case FN_ABS: *result = is_negative ? -a : a; break;
  case FN_NEGATE: *result = -a; break;
  case FN_SIGN: *result = is_negative ? UINT64_MAX : a != 0; break;
  case FN_FLOOR:
  case FN_CEIL:
  case FN_ROUND:
  case FN_ROUND_AWAY: *result = a; break;
  case FN_SQUARE: *result = a * a; break;
  case FN_CLAMP: *result = clamp_integer(a, params->alpha, params->beta, is_signed); break;
  case FN_NOT: *result = ~a; break;
  case FN_ADD: *result = a + b; break;
  case FN_SUBTRACT: *result = a - b; break;
  case FN_MULTIPLY: *result = a * b; break;
  case FN_POWER: *result = integer_power(a, b, is_signed); break;
  case FN_MINIMUM: *result = is_less(a, b, is_signed) ? a : b; break;
  case FN_MAXIMUM: *result = is_less(a, b, is_signed) ? b : a; break;
  case FN_SQUARED_DIFFERENCE: *result = (a - b) * (a - b); break;
  case FN_PRELU: *result = is_negative ? a * b : a; break;
  case FN_AND: *result = a & b; break;
  case FN_OR: *result = a | b; break;
  case FN_XOR: *result = a ^ b; break;
  case FN_SHIFT_LEFT: *result = b < 64 ? a << b : 0; break;
  case FN_SHIFT_RIGHT: *result = shift_right(a, b, is_signed); break;
  case FN_EQUAL: *result = a == b; break;
  case FN_NOT_EQUAL: *result = a != b; break;
  case FN_LESS: *result = is_less(a, b, is_signed); break;
  case FN_LESS_EQUAL: *result = !is_less(b, a, is_signed); break;
  case FN_GREATER: *result = is_less(b, a, is_signed); break;
  case FN_GREATER_EQUAL: *result = !is_less(a, b, is_signed); break;
  default: return false;
  }
  return true;
}

// A unary function gets its only input twice.
static const void *last_input(const void *const *inputs, const ElementwiseParams *params) {
  return inputs[function_arity(params->function) - 1];
}

static void map_float32(size_t count, void *output, const void *const *inputs,
                        const ElementwiseParams *params) {
  const float *a = inputs[0], *b = last_input(inputs, params);
  for (size_t i = 0; i < count; i++)
    ((float *)output)[i] = (float)real_function(params, a[i], b[i]);
}

static void map_float64(size_t count, void *output, const void *const *inputs,
                        const ElementwiseParams *params) {
  const double *a = inputs[0], *b = last_input(inputs, params);
  for (size_t i = 0; i < count; i++) {
    double result = real_function(params, a[i], b[i]);
    if (function_gives_bool(params->function))
      ((uint8_t *)output)[i] = result != 0;
    else
      ((double *)output)[i] = result;
  }
}

static bool divides(Function function) {
  return function >= FN_DIVIDE && function <= FN_REMAINDER;
}

// Index arithmetic divides, so these four functions are spared the switch. Division by zero gives
// zero.
static void divide_integers(size_t count, void *output, const void *const *inputs,
                            const ElementwiseParams *params, bool is_signed) {
  bool floors = params->function == FN_FLOOR_DIVIDE || params->function == FN_MODULO;
  bool gives_residue = params->function == FN_MODULO || params->function == FN_REMAINDER;
  for (size_t i = 0; i < count; i++) {
    uint64_t a = ((const uint64_t *)inputs[0])[i], b = ((const uint64_t *)inputs[1])[i];
    uint64_t whole = quotient(a, b, is_signed);
    if (floors && whole * b != a && is_less(a ^ b, 0, is_signed)) whole--;
    ((uint64_t *)output)[i] = b == 0 ? 0 : gives_residue ? a - whole * b : whole;
  }
}

static void map_integers(size_t count, void *output, const void *const *inputs,
                         const ElementwiseParams *params, bool is_signed) {
  if (divides(params->function)) {
    divide_integers(count, output, inputs, params, is_signed);
    return;
  }
  const uint64_t *a = inputs[0], *b = last_input(inputs, params);
  for (size_t i = 0; i < count; i++) {
    uint64_t result = 0;
    integer_function(params, a[i], b[i], is_signed, &result);
    if (function_gives_bool(params->function))
      ((uint8_t *)output)[i] = (uint8_t)result;
    else
      ((uint64_t *)output)[i] = result;
  }
}

static void map_int64(size_t count, void *output, const void *const *inputs,
                      const ElementwiseParams *params) {
  map_integers(count, output, inputs, params, true);
}

static void map_uint64(size_t count, void *output, const void *const *inputs,
                       const ElementwiseParams *params) {
  map_integers(count, output, inputs, params, false);
}

ElementKernel *scalar_element_kernel(Function function, Type type) {
  if (type == LW_FLOAT32 || type == LW_FLOAT64) {
    if (function_is_bitwise(function) || function >= FN_SELECT) return NULL;
    return type == LW_FLOAT32 ? map_float32 : map_float64;
  }
  uint64_t unused;
  if (!divides(function) && !integer_function(&(ElementwiseParams){function}, 0, 0, true, &unused))
    return NULL;
  return type == LW_INT64 ? map_int64 : type == LW_UINT64 ? map_uint64 : NULL;
}
