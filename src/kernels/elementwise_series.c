#include "kernels/elementwise_series.h"

#include <stdbool.h>
#include <string.h>

#include "kernels/vector_math.h"

// Nothing here is hot enough to earn a second copy.
#define ONE_COPY __attribute__((noinline))

// ln(2) in two parts, the first short enough for its product with an exponent to be exact.
#define LN2_HEAD 0x1.62e42feep-1
#define LN2_TAIL 0x1.a39ef35793c76p-33

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

static uint64_t bits_of(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static double from_bits(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static double power_of_two(int exponent) {
  return from_bits((uint64_t)(exponent + EXPONENT_BIAS) << FRACTION_BITS);
}

// 1 / first + z / (first + 2) + z^2 / (first + 4) + ...
ONE_COPY static double odd_series(double z, int first, int terms) {
  double sum = 0;
  while (terms--) sum = sum * z + 1.0 / (first + 2 * terms);
  return sum;
}

// ---- Twice the precision: a double and its rounding error ----

typedef struct Wide {
  double head, tail;
} Wide;

static Wide exact_sum(double a, double b) {
  double sum = a + b, b_part = sum - a;
  return (Wide){sum, (a - (sum - b_part)) + (b - b_part)};
}

static double upper_half(double x) {
  double scaled = x * (0x1p27 + 1);
  return scaled - (scaled - x);
}

// Dekker's product: those of the halves are exact.
ONE_COPY static Wide exact_product(double a, double b) {
  double product = a * b, a_high = upper_half(a), b_high = upper_half(b);
  double a_low = a - a_high, b_low = b - b_high;
  return (Wide){product,
                a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
}

ONE_COPY static Wide wide_multiply_add(Wide a, Wide b, Wide c) {
  Wide product = exact_product(a.head, b.head), sum = exact_sum(product.head, c.head);
  return exact_sum(sum.head,
                   sum.tail + c.tail + product.tail + (a.head * b.tail + a.tail * b.head));
}

// ---- Exponentials and logarithms ----

// Past this, an exponential is infinite and its reciprocal is zero.
#define LARGEST_LOGARITHM 750

// exp(x) - 1 - x, for x within 1/2 of zero.
ONE_COPY static double exp_curvature(double x) {
  double sum = 0;
  for (int k = 16; k > 1; k--) sum = (1 + sum) * (x / k);
  return sum * x;
}

ONE_COPY static double wide_exp(Wide x) {
  if (!(fabs(x.head) < LARGEST_LOGARITHM)) return x.head < 0 ? 0 : x.head * INFINITY;
  double n = rint(x.head / LN2_HEAD);
  Wide rest = exact_sum(x.head - n * LN2_HEAD, x.tail - n * LN2_TAIL);
  Wide linear = exact_sum(1, rest.head);
  double factor = linear.head + (linear.tail + rest.tail * linear.head + exp_curvature(rest.head));
  // In two steps, since 2^n need not be a double.
  int half = (int)n / 2;
  return factor * power_of_two(half) * power_of_two((int)n - half);
}

double series_exp(double x) {
  return wide_exp((Wide){x});
}

ONE_COPY double series_expm1(double x) {
  return x == 0 ? x : fabs(x) < 0.5 ? x + exp_curvature(x) : series_exp(x) - 1;
}

// x = 2^n m, with m from sqrt(1/2) to sqrt(2), and log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
ONE_COPY static Wide wide_log(double x) {
  if (!(x > 0 && x < INFINITY)) return (Wide){x == 0 ? -INFINITY : x < 0 ? NAN : x};
  int boost = x < 0x1p-1022 ? FRACTION_BITS : 0;
  uint64_t bits = bits_of(x * power_of_two(boost));
  int64_t exponent = (int64_t)(bits - bits_of(0.7071067811865476)) >> FRACTION_BITS;
  double m = from_bits(bits - ((uint64_t)exponent << FRACTION_BITS));
  double n = (double)(exponent - boost);

  Wide divisor = exact_sum(m, 1), s = {(m - 1) / divisor.head};
  s.tail = -wide_multiply_add(s, divisor, (Wide){1 - m}).head / divisor.head;
  Wide z = wide_multiply_add(s, s, (Wide){0});
  Wide sum = {2 * odd_series(z.head, 5, 12)};
  sum = wide_multiply_add(sum, z, (Wide){2.0 / 3, 0x1p-53 / 3});
  sum = wide_multiply_add(sum, z, (Wide){2});
  return wide_multiply_add(sum, s, (Wide){n * LN2_HEAD, n * LN2_TAIL});
}

double series_log(double x) {
  return wide_log(x).head;
}

ONE_COPY double series_log1p(double x) {
  double sum = 1 + x;
  if (sum == 1 || sum == INFINITY) return x;
  // The quotient undoes the rounding of the sum.
  return series_log(sum) * (x / (sum - 1));
}

double series_pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  bool is_whole = trunc(exponent) == exponent;
  if (base < 0 && base > -INFINITY && !is_whole) return NAN;
  double magnitude = 1;
  if (base != -1) {
    Wide logarithm = wide_log(fabs(base)), product = {logarithm.head * exponent};
    if (fabs(product.head) < LARGEST_LOGARITHM)
      product = wide_multiply_add(logarithm, (Wide){exponent}, (Wide){0});
    magnitude = wide_exp(product);
  }
  bool is_odd = is_whole && trunc(exponent / 2) != exponent / 2;
  return is_odd ? copysign(magnitude, base) : magnitude;
}

// ---- Circular functions ----

// 64 bits of 1 / (2 pi), after the first `skipped` of its fraction; that may be as low as -64.
static uint64_t turn_bits(int skipped) {
  static const uint64_t words[] = {0,
                                   0x28be60db9391054a,
                                   0x7f09d5f47d4d3770,
                                   0x36d8a5664f10e410,
                                   0x7f9458eaf7aef158,
                                   0x6dc91b8e909374b8,
                                   0x01924bba82746487,
                                   0x3f877ac72c4a69cf,
                                   0xba208d7d4baed121,
                                   0x3a671c09ad17df90,
                                   0x4e64758e60d4ce7d,
                                   0x272117e2ef7e4a0e,
                                   0xc7fe25fff7816603,
                                   0xfbcbc462d6829b47,
                                   0xdb4d9fb3c9f2c26d,
                                   0xd3d18fd9a797fa8b,
                                   0x5d49eeb1faf97c5e,
                                   0xcf41ce7de294a4ba,
                                   0x9afed7ec47e35742,
                                   0x1580cc11bf1edaea};
  unsigned word = (unsigned)(skipped + 64) / 64, shift = (unsigned)(skipped + 64) % 64;
  return words[word] << shift | words[word + 1] >> 1 >> (63 - shift);
}

// Takes the nearest number of quarter turns from a finite angle of 1/2 or more, and returns it
// modulo 4. As Payne and Hanek saw, the leading bits of 1 / (2 pi) add only whole turns.
static unsigned remove_quarter_turns(double *angle) {
  const uint64_t leading_bit = (uint64_t)1 << FRACTION_BITS, bits = bits_of(*angle);
  int exponent = (int)(bits >> FRACTION_BITS) - EXPONENT_BIAS - FRACTION_BITS;
  __uint128_t significand = bits % leading_bit + leading_bit;
  __uint128_t turn = (significand * turn_bits(exponent) << 64) +
                     significand * turn_bits(exponent + 64) +
                     (significand * turn_bits(exponent + 128) >> 64);
  __uint128_t rest = turn << 2;
  bool rounds_up = rest >> 127;
  if (rounds_up) rest = -rest;
  double fraction = ((double)(uint64_t)(rest >> 64) + (double)(uint64_t)rest * 0x1p-64) * 0x1p-64;
  *angle = (rounds_up ? -fraction : fraction) * (PI / 2);
  return (unsigned)(turn >> 126) + rounds_up;
}

// sin(angle + quarters * pi / 2), for an angle that is not negative.
ONE_COPY static double shifted_sine(double angle, unsigned quarters) {
  if (!(angle < INFINITY)) return NAN;
  if (angle > PI / 4) quarters += remove_quarter_turns(&angle);
  bool is_cosine = quarters & 1;
  double sum = 1;
  for (int k = 19 - is_cosine; k > 1; k -= 2) sum = 1 - sum * (angle * angle / (k * (k - 1)));
  if (!is_cosine) sum *= angle;
  return quarters & 2 ? -sum : sum;
}

double series_sin(double x) {
  return shifted_sine(fabs(x), signbit(x) ? 2 : 0);
}

double series_cos(double x) {
  return shifted_sine(fabs(x), 1);
}

double series_tan(double x) {
  return series_sin(x) / series_cos(x);
}

ONE_COPY double series_atan2(double y, double x) {
  double rise = fabs(y), run = fabs(x), angle = 0;
  // Two zeros are level, and two infinities are diagonal.
  double slope = rise == run ? rise != 0 : rise > run ? run / rise : rise / run;
  if (slope > 0.5) angle = PI / 4, slope = (slope - 1) / (slope + 1);
  angle += slope * odd_series(-slope * slope, 1, 26);
  if (rise > run) angle = PI / 2 - angle;
  return copysign(signbit(x) ? PI - angle : angle, y);
}

// ---- Hyperbolic functions ----

// Past this, exp(-x) is nothing beside exp(x).
#define LARGE_ARGUMENT 20

ONE_COPY double series_cosh(double x) {
  double half_exp = wide_exp(exact_sum(fabs(x), -LN2_HEAD)) * (1 - LN2_TAIL);
  return half_exp + 0.25 / half_exp;
}

double series_sinh(double x) {
  if (fabs(x) > LARGE_ARGUMENT) return copysign(series_cosh(x), x);
  double excess = series_expm1(fabs(x));
  return copysign((excess + excess / (excess + 1)) / 2, x);
}

double series_tanh(double x) {
  double shortfall = series_expm1(-2 * fabs(x));
  return copysign(shortfall / (shortfall + 2), x);
}

// Past this, 1 is nothing beside the square.
#define LARGE_VALUE 0x1p28

double series_acosh(double x) {
  if (x > LARGE_VALUE) return series_log(x) + (LN2_HEAD + LN2_TAIL);
  return series_log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
}

double series_asinh(double x) {
  double a = fabs(x);
  return copysign(
      a > LARGE_VALUE ? series_acosh(a) : series_log1p(a + a * a / (1 + sqrt(1 + a * a))), x);
}

double series_atanh(double x) {
  return copysign(series_log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x);
}

// ---- The error function ----

#define ROOT_PI 1.7724538509055160273

// erf(x) for x within 1 of zero, from its Taylor series.
ONE_COPY static double central_erf(double x) {
  double sum = 0;
  for (int k = 19; k > 0; k--) sum = (sum + 1.0 / (2 * k + 1)) * (-x * x / k);
  return (1 + sum) * x * (2 / ROOT_PI);
}

// erfc(x) for x from 1 up, from Laplace's continued fraction.
ONE_COPY static double tail_erfc(double x) {
  if (x * x > LARGEST_LOGARITHM) return 0;
  double divisor = x;
  for (int k = 12 + (int)(220 / (x * x)); k > 0; k--) divisor = x + 0.5 * k / divisor;
  return wide_exp(exact_product(-x, x)) / (divisor * ROOT_PI);
}

double series_erf(double x) {
  return fabs(x) >= 1 ? copysign(1 - tail_erfc(fabs(x)), x) : central_erf(x);
}

double series_erfc(double x) {
  return x >= 1 ? tail_erfc(x) : 1 - series_erf(x);
}
