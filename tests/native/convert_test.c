// Conversions and quantization against plain loops.
#include "kernels/convert.h"

#include <math.h>

#include "base/sizes.h"
#include "check.h"
#include "kernels/quantize.h"

static double half_value(Type type, uint16_t bits) {
  int width = type == LW_FLOAT16 ? 10 : 7, top = 0x7fff >> width;
  int exponent = bits >> width & top, fraction = bits & ((1 << width) - 1);
  double size = ldexp(fraction + (exponent ? 1 << width : 0), MAX(exponent, 1) - top / 2 - width);
  if (exponent == top) size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

static double value_at(Type type, const void *data, size_t i) {
  if (type_is_half(type)) return half_value(type, ((const uint16_t *)data)[i]);
  if (type == LW_FLOAT32) return ((const float *)data)[i];
  return type == LW_FLOAT64 ? ((const double *)data)[i] : (double)integer_at(type, data, i);
}

TEST(every_half_widens_exactly_and_neighbours_round_to_even) {
  enum { COUNT = 1 << 16 };
  for (Type type = LW_FLOAT16; type <= LW_BFLOAT16; type++) {
    uint16_t *halves = random_bytes(COUNT * 2);
    for (int i = 0; i < COUNT; i++) halves[i] = (uint16_t)i;
    float *floats = guarded(COUNT * sizeof(float)), *probes = random_floats(4, 0, 1);
    convert_elements(COUNT, LW_FLOAT32, floats, type, halves);
    for (int i = 0; i < COUNT; i++) {
      CHECK_NEAR(floats[i], half_value(type, halves[i]), 0);
      uint16_t rounded[4];
      probes[0] = floats[i];
      convert_elements(1, type, rounded, LW_FLOAT32, probes);
      CHECK(isnan(floats[i]) ? isnan(half_value(type, rounded[0])) : rounded[0] == i);
      if (!isfinite(floats[i])) continue;

      // Past the largest number, infinity stands where the next would.
      double next = half_value(type, halves[i + 1]);
      if (isinf(next)) next = 2.0 * floats[i] - floats[i - 1];
      probes[1] = (float)((floats[i] + next) / 2);
      probes[0] = nextafterf(probes[1], floats[i]);
      probes[2] = nextafterf(probes[1], copysignf(INFINITY, probes[1]));
      convert_elements(3, type, rounded, LW_FLOAT32, probes);
      CHECK_BYTES(rounded, ((uint16_t[]){(uint16_t)i, (uint16_t)(i + i % 2), (uint16_t)(i + 1)}),
                  6);
    }
  }
}

TEST(every_pair_of_types_at_every_length) {
  static const size_t counts[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 255, 256, 257, 515};
  for (Type from = 0; from <= LW_UINT64; from++)
    for (Type to = 0; to <= LW_UINT64; to++)
      for (size_t c = 0; c < COUNT_OF(counts); c++) {
        size_t count = counts[c];
        describe_case("%zu %s to %s", count, type_name(from), type_name(to));
        bool has_signs = from != LW_BOOL && from <= LW_INT64 && to <= LW_INT64;
        float *seeds = random_floats(count, 0, 1);
        for (size_t i = 0; i < count; i++)
          seeds[i] = (float)random_int(has_signs ? -40 : 0, 40) / 2;
        void *input = random_bytes(count * type_size(from)),
             *output = guarded(count * type_size(to));
        convert_elements(count, from, input, LW_FLOAT32, seeds);
        convert_elements(count, to, output, from, input);
        for (size_t i = 0; i < count; i++) {
          double x = from == LW_BOOL       ? seeds[i] != 0
                     : type_is_float(from) ? seeds[i]
                                           : truncf(seeds[i]);
          CHECK_NEAR(value_at(to, output, i),
                     to == LW_BOOL       ? x != 0
                     : type_is_float(to) ? x
                                         : trunc(x),
                     0);
        }
        release_buffers();
      }
}

TEST(integers_wrap_and_floats_saturate) {
  int64_t wide[] = {((int64_t)1 << 40) + 200, (int64_t)1 << 32};
  int8_t bytes[4];
  convert_elements(2, LW_INT8, bytes, LW_INT64, wide);
  convert_elements(2, LW_BOOL, bytes + 2, LW_INT64, wide);
  CHECK_BYTES(bytes, ((int8_t[]){-56, 0, 1, 1}), 4);

  float extremes[] = {NAN, INFINITY, -1e30f, -0.0f};
  int64_t integers[4];
  convert_elements(4, LW_INT64, integers, LW_FLOAT32, extremes);
  CHECK_BYTES(integers, ((int64_t[]){0, INT64_MAX, INT64_MIN, 0}), sizeof integers);
  convert_elements(4, LW_INT64, integers, LW_FLOAT32, (float[]){NAN, -1.5f, 0x1p31f, -0x1p31f});
  CHECK_BYTES(integers, ((int64_t[]){0, -1, (int64_t)1 << 31, INT32_MIN}), sizeof integers);
  convert_elements(4, LW_BOOL, bytes, LW_FLOAT32, extremes);
  CHECK_BYTES(bytes, ((int8_t[]){1, 1, 1, 0}), 4);
}

enum { LONGEST = 50 };

static int32_t random_stored(Type type) {
  return random_int(type_lowest(type), type_highest(type));
}

TEST(quantization_is_exact_with_either_rule_for_ties) {
  static const Type types[] = {LW_INT8, LW_UINT8, LW_INT16, LW_UINT16};
  for (size_t trial = 0; trial < 4 * COUNT_OF(types); trial++)
    for (size_t count = 0; count <= LONGEST; count++) {
      Type type = types[trial / 4];
      bool ties_away = trial & 1;
      float scale = trial & 2 ? 0.25f : random_float(-3, 3);
      int32_t zero_point = random_stored(type), span = type_highest(type) - type_lowest(type);
      describe_case("%zu %s, scale %g", count, type_name(type), scale);
      float *x = random_floats(count, 0, 1), *back = guarded(count * sizeof(float));
      for (size_t i = 0; i < count; i++) {
        x[i] = (float)random_int(-2 * span, 2 * span) / 2 * scale;
        if (i % 3 == 0) x[i] = nextafterf(x[i], random_float(-1e6f, 1e6f));
        if (i % 17 == 16) x[i] *= 1e30f;
      }
      void *q = guarded_with_slack(count * type_size(type), OVERREAD_BYTES);
      quantize_elements(count, type, q, x, scale, zero_point, ties_away);
      dequantize_elements(count, back, type, q, scale, zero_point);
      for (size_t i = 0; i < count; i++) {
        double steps =
            (double)(ties_away ? roundf(x[i] / scale) : rintf(x[i] / scale)) + zero_point;
        int32_t expected = (int32_t)fmin(fmax(steps, type_lowest(type)), type_highest(type));
        CHECK_EQUAL(integer_at(type, q, i), expected);
        CHECK_NEAR(back[i], (float)(expected - zero_point) * scale, 0);
      }
      release_buffers();
    }
}

static Type random_byte_type(void) {
  return random_int(0, 1) ? LW_INT8 : LW_UINT8;
}

TEST(quantized_sums_round_to_nearest) {
  for (size_t trial = 0; trial < 20 * LONGEST; trial++) {
    size_t count = trial % LONGEST;
    describe_case("trial %zu", trial);
    QuantizedSum sum = {random_int(1, 2), .type = random_byte_type()};
    sum.zero_point = random_stored(sum.type);
    sum.low = type_lowest(sum.type) + random_int(0, 1) * 30;
    sum.high = type_highest(sum.type) - random_int(0, 1) * 30;
    const void *inputs[2];
    for (int k = 0; k < 2; k++) {
      Type type = random_byte_type();
      float limit = trial % 7 ? 1 : LARGEST_TERM_MULTIPLIER;
      sum.terms[k] = (QuantizedTerm){type, random_stored(type), random_float(-limit, limit)};
      inputs[k] = random_bytes(count);
    }
    void *output = guarded(count);
    sum_quantized(count, output, inputs, &sum);
    for (size_t i = 0; i < count; i++) {
      double exact = sum.zero_point, rounding = 0.5;
      for (int k = 0; k < sum.term_count; k++) {
        const QuantizedTerm *term = &sum.terms[k];
        double real = (value_at(term->type, inputs[k], i) - term->zero_point) * term->multiplier;
        exact += real, rounding += 2e-7 * fabs(real);
      }
      CHECK_NEAR(value_at(sum.type, output, i), fmin(fmax(exact, sum.low), sum.high), rounding);
    }
    release_buffers();
  }
}

TEST(bytes_are_flipped_and_looked_up) {
  for (size_t count = 0; count <= LONGEST; count++) {
    uint8_t *table = random_bytes(256), *x = random_bytes(count), *found = guarded(count);
    int8_t *flipped = guarded(count);
    flip_sign_bits(count, flipped, x);
    look_up_bytes(count, found, x, table);
    for (size_t i = 0; i < count; i++) {
      CHECK_EQUAL(flipped[i], x[i] - 128);
      CHECK_EQUAL(found[i], table[x[i]]);
    }
  }
}

TEST(ranges_include_zero_and_notice_nan) {
  for (size_t trial = 0; trial < 3 * LONGEST; trial++) {
    size_t count = trial / 3;
    float *x = random_floats(count, trial % 3 == 0 ? 1 : -5, trial % 3 == 1 ? -1 : 5);
    Range range = find_range(count, x), expected = {0, 0};
    for (size_t i = 0; i < count; i++)
      expected = (Range){fminf(expected.low, x[i]), fmaxf(expected.high, x[i])};
    CHECK(range.low == expected.low && range.high == expected.high);
    if (count == 0) continue;
    x[random_bits() % count] = trial % 2 ? NAN : -NAN;
    range = find_range(count, x);
    CHECK(isnan(range.low) && isnan(range.high));
    release_buffers();
  }
}
