// The elementwise kernels against the C library and plain loops.
#include "kernels/elementwise.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "check.h"
#include "kernels/tile.h"

enum { LONGEST = 37 };

static float *apply(ElementwiseParams params, size_t count, const float *x) {
  float *output = guarded(count * sizeof(float));
  element_kernel(params.function, LW_FLOAT32)(count, output, (const void *[]){x}, &params);
  return output;
}

// ---- Accuracy ----

static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}

static double swish(double x) {
  return x * sigmoid(x);
}

static double softplus(double x) {
  return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double elu(double x) {
  return x < 0 ? expm1(x) : x;
}

// musl's acosh() gives a number for some large negative arguments.
static double area_cosine(double x) {
  return x < 1 ? NAN : acosh(x);
}

static double gelu(double x) {
  return x / 2 * erfc(-x / sqrt(2));
}

static double gelu_tanh(double x) {
  return x * sigmoid(2 * 0.7978845608028654 * (x + 0.044715 * x * x * x));
}

// Half are finite floats of every size, and half lie where the functions bend.
static float *sample_floats(size_t count) {
  float *x = random_floats(count, -10, 10);
  for (size_t i = 0; i < count; i += 2) {
    uint32_t bits = random_bits();
    if ((bits >> 23 & 255) != 255) memcpy(&x[i], &bits, sizeof bits);
    if (i % 8 == 0) x[i] = random_float(-100, 100);
  }
  return x;
}

enum { SAMPLES = 100000 };

TEST(transcendentals_are_within_four_ulp) {
  static const struct {
    Function function;
    double (*exact)(double);
  } cases[] = {
      {FN_EXP, exp},     {FN_LOG, log},           {FN_ERF, erf},     {FN_SIN, sin},
      {FN_COS, cos},     {FN_TANH, tanh},         {FN_ELU, elu},     {FN_SIGMOID, sigmoid},
      {FN_SWISH, swish}, {FN_SOFTPLUS, softplus}, {FN_TAN, tan},     {FN_ASIN, asin},
      {FN_ACOS, acos},   {FN_ATAN, atan},         {FN_SINH, sinh},   {FN_COSH, cosh},
      {FN_ASINH, asinh}, {FN_ACOSH, area_cosine}, {FN_ATANH, atanh}, {FN_ROUND_AWAY, round}};
  float *x = sample_floats(SAMPLES);
  for (size_t c = 0; c < COUNT_OF(cases); c++) {
    float *y = apply((ElementwiseParams){cases[c].function, 1}, SAMPLES, x);
    for (size_t i = 0; i < SAMPLES; i++) {
      float exact = (float)cases[c].exact(x[i]);
      // Exponentials that would be denormal are zero instead.
      double tolerance = fmax(ldexp(4, isnormal(exact) ? ilogbf(exact) - 23 : -149),
                              2 * FLT_MIN * fmin(fmax(-x[i], 0), 100));
      if (!(fabs(y[i] - exact) <= tolerance)) describe_case("case %zu of %.9g", c, x[i]);
      CHECK_NEAR(y[i], exact, tolerance);
    }
  }
}

// ---- Against the C library, in both precisions ----

static const double edges[] = {0,  1e-320, 1e-42, 1e-20, 0.5,    1,    1.5,     2,        3,  10,
                               81, 89.4,   710.4, 1e10,  0x1p24, 3e38, 1.7e308, INFINITY, NAN};
enum { EDGES = 2 * COUNT_OF(edges), REAL_SAMPLES = 30000 };

// Every pair of edges comes first. The rest are of every size, or moderate, or whole, or near 1.
static double *sample_doubles(int side) {
  double *x = random_bytes(REAL_SAMPLES * sizeof(double));
  for (size_t i = 0; i < REAL_SAMPLES; i++) {
    size_t edge = side ? i / EDGES : i % EDGES;
    double unit = random_float(-1, 1) + 0x1p-24 * random_float(-1, 1);
    double kinds[] = {ldexp(unit, random_int(-1070, 1023)),
                      ldexp(unit, random_int(-150, 128)),
                      ldexp(unit, random_int(-3, 10)),
                      4 * unit,
                      rint(40 * unit),
                      1 + ldexp(unit, random_int(-30, -1))};
    x[i] = i < (size_t)EDGES * EDGES ? edges[edge / 2] * (edge % 2 ? -1 : 1)
                                     : kinds[random_int(0, COUNT_OF(kinds) - 1)];
  }
  return x;
}

static void compare_with_library(Function function, double (*unary)(double),
                                 double (*binary)(double, double)) {
  double *a = sample_doubles(0), *b = sample_doubles(1);
  double *y = guarded(REAL_SAMPLES * sizeof(double));
  float *narrow_a = random_floats(REAL_SAMPLES, 0, 1),
        *narrow_b = random_floats(REAL_SAMPLES, 0, 1);
  for (size_t i = 0; i < REAL_SAMPLES; i++) narrow_a[i] = (float)a[i], narrow_b[i] = (float)b[i];
  ElementwiseParams params = {function, 1};
  element_kernel(function, LW_FLOAT64)(REAL_SAMPLES, y, (const void *[]){a, b}, &params);
  for (size_t i = 0; i < REAL_SAMPLES; i++) {
    double exact = unary ? unary(a[i]) : binary(a[i], b[i]),
           tolerance = 1e-15 * fabs(exact) + 1e-323;
    if (fabs(y[i] - exact) <= tolerance && !signbit(y[i]) == !signbit(exact)) continue;
    describe_case("function %d of doubles %.17g, %.17g", function, a[i], b[i]);
    CHECK_NEAR(y[i], exact, tolerance);
    CHECK(isnan(exact) || !signbit(y[i]) == !signbit(exact));
  }
  // The functions of vector_math.h have their own terms for zeros and denormals.
  if (function < FN_TAN || function == FN_TANH || function == FN_ELU) return;
  float *narrow_y = (float *)y;
  element_kernel(function, LW_FLOAT32)(REAL_SAMPLES, y, (const void *[]){narrow_a, narrow_b},
                                       &params);
  for (size_t i = 0; i < REAL_SAMPLES; i++) {
    float exact = (float)(unary ? unary(narrow_a[i]) : binary(narrow_a[i], narrow_b[i]));
    double tolerance = ldexp(4, isnormal(exact) ? ilogbf(exact) - 23 : -149);
    if (fabs(narrow_y[i] - exact) <= tolerance && !signbit(narrow_y[i]) == !signbit(exact))
      continue;
    describe_case("function %d of floats %.9g, %.9g", function, narrow_a[i], narrow_b[i]);
    CHECK_NEAR(narrow_y[i], exact, tolerance);
    CHECK(isnan(exact) || !signbit(narrow_y[i]) == !signbit(exact));
  }
}

TEST(real_functions_match_the_library_at_every_edge) {
  static double (*const unary[FUNCTION_COUNT])(double) = {
      [FN_EXP] = exp,     [FN_LOG] = log,           [FN_ERF] = erf,     [FN_SIN] = sin,
      [FN_COS] = cos,     [FN_TAN] = tan,           [FN_ASIN] = asin,   [FN_ACOS] = acos,
      [FN_ATAN] = atan,   [FN_SINH] = sinh,         [FN_COSH] = cosh,   [FN_TANH] = tanh,
      [FN_ASINH] = asinh, [FN_ACOSH] = area_cosine, [FN_ATANH] = atanh, [FN_ELU] = elu};
  for (Function function = 0; function < FUNCTION_COUNT; function++) {
    if (unary[function]) compare_with_library(function, unary[function], NULL);
    release_buffers();
  }
  compare_with_library(FN_POWER, NULL, pow);
  compare_with_library(FN_ATAN2, NULL, atan2);
}

TEST(the_tail_of_gelu_keeps_its_precision_in_doubles) {
  for (int step = -300; step < 40; step++) {
    double x = step / 8.0, y;
    element_kernel(FN_GELU, LW_FLOAT64)(1, &y, (const void *[]){&x}, &(ElementwiseParams){FN_GELU});
    CHECK_NEAR(y, gelu(x), 2e-15 * fabs(gelu(x)));
  }
}

// A cast to an integer often follows, and would make 8 of 8.9999.
TEST(exact_powers_are_exact) {
  float *base = random_floats(1, 0, 1), *exponent = random_floats(1, 0, 1), narrow;
  for (int whole = 2; whole < 300; whole++) {
    double a = -whole, b = 1, exact = a, wide;
    for (; fabs(exact) < 0x1p53; b++, exact *= a) {
      describe_case("%g to the %g", a, b);
      *base = (float)a, *exponent = (float)b;
      ElementwiseParams params = {FN_POWER};
      element_kernel(FN_POWER, LW_FLOAT64)(1, &wide, (const void *[]){&a, &b}, &params);
      element_kernel(FN_POWER, LW_FLOAT32)(1, &narrow, (const void *[]){base, exponent}, &params);
      CHECK_NEAR(wide, exact, 0);
      if ((float)exact == exact) CHECK_NEAR(narrow, exact, 0);
    }
  }
}

TEST(gelu_is_close_and_follows_its_tail) {
  float *x = sample_floats(SAMPLES);
  float *by_erf = apply((ElementwiseParams){FN_GELU}, SAMPLES, x);
  float *by_tanh = apply((ElementwiseParams){FN_GELU_TANH}, SAMPLES, x);
  for (size_t i = 0; i < SAMPLES; i++) {
    double near = 3e-7 * fabs(x[i]) + 1e-44;
    CHECK_NEAR(by_erf[i], gelu(x[i]), fmin(near, 0.1 * fabs(gelu(x[i])) + 1e-36));
    CHECK_NEAR(by_tanh[i], gelu_tanh(x[i]), fmin(near, 1e-4 * fabs(gelu_tanh(x[i])) + 1e-36));
  }
}

TEST(infinities_and_zero_give_the_limits) {
  static const struct {
    Function function;
    float results[3];
  } cases[] = {{FN_EXP, {0, 1, INFINITY}}, {FN_LOG, {NAN, -INFINITY, INFINITY}},
               {FN_ERF, {-1, 0, 1}},       {FN_TANH, {-1, 0, 1}},
               {FN_SIGMOID, {0, 0.5f, 1}}, {FN_GELU, {0, 0, INFINITY}},
               {FN_SIN, {NAN, 0, NAN}},    {FN_ELU, {-1, 0, INFINITY}}};
  float *x = random_floats(3, 0, 1);
  memcpy(x, (float[]){-INFINITY, 0, INFINITY}, 3 * sizeof(float));
  for (size_t c = 0; c < COUNT_OF(cases); c++) {
    describe_case("case %zu", c);
    float *y = apply((ElementwiseParams){cases[c].function, 1}, 3, x);
    for (int i = 0; i < 3; i++) CHECK_NEAR(y[i], cases[c].results[i], 0);
  }
}

TEST(nan_never_becomes_a_number) {
  static const uint32_t nans[] = {0x7fc00000, 0xffc00000, 0x7fc001ff, 0xffffffff};
  float *nan = random_bytes(sizeof nans), *number = random_floats(4, -2, -1), output[4];
  memcpy(nan, nans, sizeof nans);
  for (Function function = 0; function <= FN_ATAN2; function++) {
    if (function == FN_NOT || function == FN_IS_NAN) continue;
    for (int side = 0; side < function_arity(function); side++) {
      describe_case("function %d, input %d", function, side);
      element_kernel(function, LW_FLOAT32)(
          4, output, (const void *[]){side ? number : nan, side ? nan : number},
          &(ElementwiseParams){function, 0.5f, 2});
      for (int i = 0; i < 4; i++) CHECK(isnan(output[i]));
    }
  }
}

// ---- Every length: the vector kernels against the scalar ones of the wider type ----

static double element(Type type, const void *data, size_t i) {
  if (type == LW_FLOAT32) return ((const float *)data)[i];
  return type == LW_FLOAT64 ? ((const double *)data)[i] : (double)integer_at(type, data, i);
}

static void compare_with_wider(Function function, Type type, size_t count) {
  Type wider = type == LW_FLOAT32 ? LW_FLOAT64 : LW_INT64;
  void *inputs[2], *wide_inputs[2];
  for (int k = 0; k < 2; k++) {
    inputs[k] = random_bytes(count * 4), wide_inputs[k] = random_bytes(count * 8);
    for (size_t i = 0; i < count; i++) {
      int32_t value = random_int(-6, 6);
      if (type == LW_FLOAT32)
        ((double *)wide_inputs[k])[i] = ((float *)inputs[k])[i] = (float)value / 2;
      else
        ((int64_t *)wide_inputs[k])[i] = ((int32_t *)inputs[k])[i] = value;
    }
  }
  bool gives_bool = function_gives_bool(function);
  void *output = guarded(count * (gives_bool ? 1 : 4)),
       *wide = guarded(count * (gives_bool ? 1 : 8));
  ElementwiseParams params = {function, -1, 2};
  element_kernel(function, type)(count, output, (const void **)inputs, &params);
  element_kernel(function, wider)(count, wide, (const void **)wide_inputs, &params);
  for (size_t i = 0; i < count; i++) {
    double expected = element(gives_bool ? LW_BOOL : wider, wide, i);
    CHECK_NEAR(element(gives_bool ? LW_BOOL : type, output, i), expected,
               1e-6 * fmax(fabs(expected), 1));
  }
  if (gives_bool) return;
  element_kernel(function, type)(count, inputs[0], (const void **)inputs, &params);
  for (size_t i = 0; i < count; i++)
    CHECK_NEAR(element(type, inputs[0], i), element(type, output, i), 0);
}

TEST(every_function_at_every_length_and_in_place) {
  for (Function function = 0; function < FN_SELECT; function++)
    for (size_t count = 0; count <= LONGEST; count++) {
      describe_case("function %d, count %zu", function, count);
      if (element_kernel(function, LW_FLOAT32)) compare_with_wider(function, LW_FLOAT32, count);
      if (element_kernel(function, LW_INT32)) compare_with_wider(function, LW_INT32, count);
      release_buffers();
    }
}

TEST(fused_functions_equal_their_parts) {
  for (size_t count = 0; count <= LONGEST; count++) {
    const float *a = random_floats(count, -2, 2), *b = random_floats(count, -2, 2);
    const float *c = random_floats(count, -2, 2);
    const void *inputs[] = {a, b, c};
    float *sum = guarded(count * sizeof(float)), *affine = guarded(count * sizeof(float));
    element_kernel(FN_ADD_CLAMP, LW_FLOAT32)(count, sum, inputs,
                                             &(ElementwiseParams){FN_ADD_CLAMP, -1, 2});
    element_kernel(FN_MULTIPLY_ADD, LW_FLOAT32)(count, affine, inputs,
                                                &(ElementwiseParams){FN_MULTIPLY_ADD, -1, 2});
    for (size_t i = 0; i < count; i++) {
      CHECK_NEAR(sum[i], fminf(fmaxf(a[i] + b[i], -1), 2), 0);
      CHECK_NEAR(affine[i], fminf(fmaxf(a[i] * b[i] + c[i], -1), 2), 0);
    }
  }
}

TEST(selection_and_logic_take_any_byte_but_zero_as_true) {
  static const Type types[] = {LW_UINT8, LW_FLOAT16, LW_FLOAT32, LW_INT64};
  for (size_t count = 0; count <= LONGEST; count++) {
    uint8_t *p = random_bytes(count), *q = random_bytes(count);
    for (size_t i = 0; i < count; i++) p[i] &= 0x82, q[i] &= 0x41;
    for (size_t t = 0; t < COUNT_OF(types); t++) {
      size_t size = type_size(types[t]);
      char *a = random_bytes(count * size), *b = random_bytes(count * size),
           *y = guarded(count * size);
      element_kernel(FN_SELECT, types[t])(count, y, (const void *[]){p, a, b},
                                          &(ElementwiseParams){FN_SELECT});
      for (size_t i = 0; i < count; i++) CHECK_BYTES(y + i * size, (p[i] ? a : b) + i * size, size);
    }
    static const Function logic[] = {FN_NOT, FN_AND, FN_OR, FN_XOR};
    for (size_t f = 0; f < COUNT_OF(logic); f++) {
      uint8_t *y = guarded(count);
      element_kernel(logic[f], LW_BOOL)(count, y, (const void *[]){p, q},
                                        &(ElementwiseParams){logic[f]});
      for (size_t i = 0; i < count; i++)
        CHECK_EQUAL(y[i], ((bool[]){!p[i], p[i] && q[i], p[i] || q[i], !p[i] != !q[i]})[f]);
    }
    release_buffers();
  }
}

TEST(integer_arithmetic_wraps_and_never_traps) {
  static const struct {
    Function function;
    int64_t a, b, result;
  } cases[] = {{FN_DIVIDE, 7, 0, 0},
               {FN_DIVIDE, INT64_MIN, -1, INT64_MIN},
               {FN_DIVIDE, -7, 2, -3},
               {FN_FLOOR_DIVIDE, -7, 2, -4},
               {FN_FLOOR_DIVIDE, -8, 2, -4},
               {FN_FLOOR_DIVIDE, -7, 0, 0},
               {FN_MODULO, -7, 3, 2},
               {FN_MODULO, 7, -3, -2},
               {FN_MODULO, INT64_MIN, -1, 0},
               {FN_REMAINDER, -7, 3, -1},
               {FN_REMAINDER, 7, 0, 0},
               {FN_POWER, 3, 39, 4052555153018976267},
               {FN_POWER, 2, -1, 0},
               {FN_POWER, -1, -3, -1},
               {FN_SHIFT_LEFT, 1, 64, 0},
               {FN_SHIFT_RIGHT, -8, 100, -1},
               {FN_ADD, INT64_MAX, 1, INT64_MIN}};
  for (size_t c = 0; c < COUNT_OF(cases); c++) {
    describe_case("case %zu", c);
    int64_t result, *operands = random_bytes(2 * sizeof(int64_t));
    operands[0] = cases[c].a, operands[1] = cases[c].b;
    element_kernel(cases[c].function, LW_INT64)(1, &result,
                                                (const void *[]){operands, operands + 1},
                                                &(ElementwiseParams){cases[c].function});
    CHECK_EQUAL(result, cases[c].result);
  }
}

static int64_t plain_integer_function(Function function, int64_t a, int64_t b) {
  // Every number that is divided fits 32 bits.
  bool divides = function >= FN_DIVIDE && function <= FN_REMAINDER && b != 0;
  int64_t floored = divides ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
  switch (function) {
  case FN_ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
  case FN_SUBTRACT: return (int64_t)((uint64_t)a - (uint64_t)b);
  case FN_MULTIPLY: return (int64_t)((uint64_t)a * (uint64_t)b);
  case FN_DIVIDE: return divides ? a / b : 0;
  case FN_FLOOR_DIVIDE: return floored;
  case FN_MODULO: return divides ? a - b * floored : 0;
  case FN_REMAINDER: return divides ? a % b : 0;
  case FN_MINIMUM: return MIN(a, b);
  case FN_MAXIMUM: return MAX(a, b);
  default: return ((bool[]){a == b, a != b, (a < b), a <= b, (a > b), a >= b})[function - FN_EQUAL];
  }
}

TEST(integer_vectors_match_plain_arithmetic_at_the_extremes) {
  static const Function functions[] = {FN_ADD,          FN_SUBTRACT, FN_MULTIPLY,     FN_DIVIDE,
                                       FN_FLOOR_DIVIDE, FN_MODULO,   FN_REMAINDER,    FN_MINIMUM,
                                       FN_MAXIMUM,      FN_EQUAL,    FN_NOT_EQUAL,    FN_LESS,
                                       FN_LESS_EQUAL,   FN_GREATER,  FN_GREATER_EQUAL};
  static const int32_t values[] = {0, 1, -1, 7, -7, 46341, INT32_MAX - 1, INT32_MAX, INT32_MIN};
  enum { VALUES = COUNT_OF(values), PAIRS = VALUES * VALUES };
  for (size_t f = 0; f < COUNT_OF(functions); f++)
    for (Type type = LW_INT32; type <= LW_INT64; type++) {
      Function function = functions[f];
      Type result = function_gives_bool(function) ? LW_BOOL : type;
      bool is_long = type == LW_INT64 && (function < FN_DIVIDE || function > FN_REMAINDER);
      size_t size = type_size(type);
      char *a = random_bytes(PAIRS * size), *b = random_bytes(PAIRS * size);
      void *y = guarded(PAIRS * type_size(result));
      for (size_t i = 0; i < PAIRS; i++) {
        int64_t pair[] = {values[i % VALUES], values[i / VALUES]};
        if (is_long && i % 2) pair[0] *= (int64_t)1 << 32, pair[1] *= (int64_t)1 << 32;
        memcpy(a + i * size, &pair[0], size), memcpy(b + i * size, &pair[1], size);
      }
      element_kernel(function, type)(PAIRS, y, (const void *[]){a, b},
                                     &(ElementwiseParams){function});
      for (size_t i = 0; i < PAIRS; i++) {
        describe_case("function %d of %s, pair %zu", function, type_name(type), i);
        int64_t exact =
            plain_integer_function(function, integer_at(type, a, i), integer_at(type, b, i));
        CHECK_EQUAL(integer_at(result, y, i), type == LW_INT32 ? (int32_t)exact : exact);
      }
    }
}

TEST(unsigned_division_uses_the_top_bit) {
  const uint64_t a[] = {UINT64_MAX, 5, UINT64_MAX}, b[] = {10, UINT64_MAX, 0};
  uint64_t y[3];
  for (Function function = FN_DIVIDE; function <= FN_REMAINDER; function++) {
    element_kernel(function, LW_UINT64)(3, y, (const void *[]){a, b},
                                        &(ElementwiseParams){function});
    for (int i = 0; i < 3; i++)
      CHECK(y[i] == (!b[i] ? 0 : function < FN_MODULO ? a[i] / b[i] : a[i] % b[i]));
  }
}

TEST(tiles_are_gathered_spread_and_scattered) {
  enum { ROWS = 3 };
  for (size_t size = 1; size <= 8; size *= 2)
    for (size_t columns = 1; columns <= 19; columns++) {
      describe_case("%zu columns of %zu bytes", columns, size);
      size_t row = columns * size, stride = row + 3 * size;
      char *source = random_bytes(ROWS * stride), *destination = guarded(ROWS * stride);
      char *tile = guarded(ROWS * row + TILE_SLACK_BYTES);
      gather_tile(tile, source, ROWS, row, stride);
      scatter_tile(destination, tile, ROWS, row, stride);
      for (size_t i = 0; i < ROWS * stride; i++)
        CHECK_EQUAL(destination[i], i % stride < row ? source[i] : (char)0xff);
      spread_tile(tile, source, ROWS, row, stride, size);
      for (size_t i = 0; i < ROWS * row; i++)
        CHECK_EQUAL(tile[i], source[i / row * stride + i % size]);
      release_buffers();
    }
}
