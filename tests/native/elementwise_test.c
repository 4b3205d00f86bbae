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
      {FN_ASINH, asinh}, {FN_ACOSH, acosh},       {FN_ATANH, atanh}, {FN_ROUND_AWAY, round}};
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
    int64_t result;
    element_kernel(cases[c].function, LW_INT64)(1, &result,
                                                (const void *[]){&cases[c].a, &cases[c].b},
                                                &(ElementwiseParams){cases[c].function});
    CHECK_EQUAL(result, cases[c].result);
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
