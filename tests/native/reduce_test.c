// Reductions, softmax, normalization and ranking against plain loops in double precision.
#include "kernels/reduce.h"

#include <math.h>

#include "base/sizes.h"
#include "check.h"
#include "kernels/normalize.h"
#include "kernels/rank.h"
#include "kernels/softmax.h"

// Every test sees `count` lines of `length` elements, once as rows and once as columns.
typedef struct Lines {
  size_t count, length;
  size_t spacing, stride; // Between lines, and between a line's elements.
  bool are_rows;
  const float *x;
} Lines;

static size_t place(const Lines *lines, size_t line, size_t i) {
  return line * lines->spacing + i * lines->stride;
}

static double at(const Lines *lines, size_t line, size_t i) {
  return lines->x[place(lines, line, i)];
}

// The last line has a NaN in every other case, which must spoil it and no other.
static void sweep(void (*check)(const Lines *), float low, float high, bool has_ties) {
  static const size_t counts[] = {1, 2, 3, 4, 5, 15, 16, 17, 35};
  for (size_t c = 0; c < COUNT_OF(counts); c++)
    for (size_t trial = 2; trial < 2 * 38; trial++) {
      size_t count = counts[c], length = trial / 2;
      bool are_rows = trial % 2;
      describe_case("%zu %s of %zu", count, are_rows ? "rows" : "columns", length);
      float *x = random_floats(count * length, low, high);
      for (size_t i = 0; i < count * length && has_ties; i++) x[i] = rintf(x[i]);
      Lines lines = {count, length, are_rows ? length : 1, are_rows ? 1 : count, are_rows, x};
      if (random_int(0, 1)) x[place(&lines, count - 1, random_bits() % length)] = NAN;
      check(&lines);
      release_buffers();
    }
}

static double combine(Function function, double total, double x) {
  if (function == FN_ADD || isnan(total + x)) return total + x;
  if (function == FN_MULTIPLY) return total * x;
  return function == FN_MINIMUM ? fmin(total, x) : fmax(total, x);
}

static double reduced(Function function, const Lines *lines, size_t line) {
  double total = at(lines, line, 0);
  for (size_t i = 1; i < lines->length; i++) total = combine(function, total, at(lines, line, i));
  return total;
}

static void check_reductions(const Lines *lines) {
  static const Function functions[] = {FN_ADD, FN_MULTIPLY, FN_MINIMUM, FN_MAXIMUM};
  for (size_t f = 0; f < COUNT_OF(functions); f++) {
    float *y = guarded(lines->count * sizeof(float));
    if (lines->are_rows)
      reduce_rows(functions[f], lines->count, lines->length, y, lines->x, 2);
    else
      reduce_columns(functions[f], lines->length, lines->count, lines->stride, y, lines->x, 2);
    for (size_t line = 0; line < lines->count; line++) {
      double expected = reduced(functions[f], lines, line) / 2;
      CHECK_NEAR(y[line], expected, 2e-6 * fmax(fabs(expected), 1));
    }
  }
}

TEST(reductions) {
  sweep(check_reductions, -2, 2, false);
}

TEST(byte_sums_hold_their_most_rows) {
  for (size_t columns = 1; columns <= 35; columns++) {
    Type type = columns % 2 ? LW_INT8 : LW_UINT8;
    uint8_t *x = random_bytes(MAX_BYTE_ROWS * columns);
    for (size_t row = 0; row < MAX_BYTE_ROWS; row++) x[row * columns] = type == LW_INT8 ? 127 : 255;
    float *y = guarded(columns * sizeof(float));
    sum_byte_columns(type, MAX_BYTE_ROWS, columns, columns, y, x);
    for (size_t column = 0; column < columns; column++) {
      int64_t sum = 0;
      for (size_t row = 0; row < MAX_BYTE_ROWS; row++)
        sum += integer_at(type, x, row * columns + column);
      CHECK_NEAR(y[column], (double)sum, 0);
    }
  }
}

static void check_softmax(const Lines *lines) {
  for (int logarithm = 0; logarithm < 2; logarithm++) {
    float *y = guarded_with_slack(lines->count * lines->length * sizeof(float), OVERREAD_BYTES);
    if (lines->are_rows)
      softmax_rows(lines->count, lines->length, y, lines->x, logarithm);
    else
      softmax_columns(lines->length, lines->count, lines->stride, y, lines->x, logarithm);
    for (size_t line = 0; line < lines->count; line++) {
      double greatest = reduced(FN_MAXIMUM, lines, line), sum = 0;
      for (size_t i = 0; i < lines->length; i++) sum += exp(at(lines, line, i) - greatest);
      for (size_t i = 0; i < lines->length; i++) {
        double expected = at(lines, line, i) - greatest - log(sum);
        if (logarithm)
          CHECK_NEAR(y[place(lines, line, i)], expected, 1e-6 * (1 - expected));
        else
          CHECK_NEAR(y[place(lines, line, i)], exp(expected), 1e-6 * exp(expected) + 1e-37);
      }
    }
  }
}

TEST(softmax_of_large_and_widely_spread_numbers) {
  sweep(check_softmax, 1000, 1010, false);
  sweep(check_softmax, -2000, -1700, false);
}

static double variance_of(const Lines *lines, size_t line, double mean) {
  double sum = 0;
  for (size_t i = 0; i < lines->length; i++) sum += pow(at(lines, line, i) - mean, 2);
  return sum / (double)lines->length;
}

static void check_normalized_rows(const Lines *lines, bool keeps_mean) {
  size_t length = lines->length;
  float *scale = random_int(0, 1) ? random_floats(length, -1, 1) : NULL;
  float *bias = random_int(0, 1) ? random_floats(length, -1, 1) : NULL;
  float *y = guarded(lines->count * length * sizeof(float));
  normalize_rows(lines->count, length, y, lines->x, scale, bias, 0.1f, keeps_mean);
  for (size_t line = 0; line < lines->count; line++) {
    double mean = keeps_mean ? 0 : reduced(FN_ADD, lines, line) / (double)length;
    double deviation = sqrt(variance_of(lines, line, mean) + 0.1);
    for (size_t i = 0; i < length; i++)
      CHECK_NEAR(y[place(lines, line, i)],
                 (at(lines, line, i) - mean) / deviation * (scale ? scale[i] : 1) +
                     (bias ? bias[i] : 0),
                 1e-4);
  }
}

static void check_joined_moments(const Lines *lines, bool keeps_mean) {
  enum { SEGMENT = 11 };
  size_t count = lines->count, length = lines->length;
  size_t bytes = divide_up(length, SEGMENT) * count * sizeof(float);
  float *means = guarded(bytes), *squares = guarded(bytes);
  for (size_t row = 0; row < length; row += SEGMENT)
    column_moments(MIN(length - row, (size_t)SEGMENT), count, count, means + row / SEGMENT * count,
                   squares + row / SEGMENT * count, lines->x + row * count, keeps_mean);
  for (size_t line = 0; line < count; line++) {
    float mean, factor;
    join_moments(1, length, SEGMENT, count, means + line, squares + line, 0.1f, &mean, &factor);
    double expected = keeps_mean ? 0 : reduced(FN_ADD, lines, line) / (double)length;
    CHECK_NEAR(mean, expected, 1e-4);
    CHECK_NEAR(factor * sqrt(variance_of(lines, line, expected) + 0.1),
               isnan(reduced(FN_ADD, lines, line)) ? NAN : 1, 1e-4);
  }
}

static void check_norms(const Lines *lines) {
  (lines->are_rows ? check_normalized_rows : check_joined_moments)(lines, random_int(0, 1));
}

// Squaring before taking away the mean would be wrong in the third digit.
TEST(norms_of_numbers_far_from_zero) {
  sweep(check_norms, 99, 101, false);
}

TEST(local_responses) {
  for (size_t length = 1; length <= 20; length++) {
    ResponseWindow window = {length % 3, length % 4, 2, 0.5f, 0.75f};
    float *x = random_floats(length, -3, 3), *y = guarded(length * sizeof(float));
    local_response(length, y, x, &window,
                   random_floats(window.before + length + window.after, 0, 1));
    for (size_t i = 0; i < length; i++) {
      double sum = 0;
      for (size_t j = 0; j < length; j++)
        if (j + window.before >= i && j <= i + window.after) sum += x[j] * x[j];
      CHECK_NEAR(y[i], x[i] / pow(2 + 0.5 * sum, 0.75), 1e-6);
    }
  }
}

// How many of a line's elements come before element `i`.
static size_t rank_of(const Lines *lines, size_t line, size_t i, const Ranking *ranking) {
  size_t rank = 0;
  for (size_t j = 0; j < lines->length; j++) {
    double a = at(lines, line, j), b = at(lines, line, i);
    if (j != i)
      rank += a == b ? (j < i) != ranking->last_of_ties
                     : isnan(a) || (ranking->smallest ? a < b : a > b);
  }
  return rank;
}

static void check_ranks(const Lines *lines) {
  Ranking ranking = {LW_FLOAT32, lines->length, lines->stride, random_int(0, 1), !random_int(0, 3)};
  size_t k = 1 + random_bits() % lines->length;
  int64_t *extremes = guarded(lines->count * sizeof(int64_t));
  Candidate *best = guarded(k * sizeof(Candidate));
  find_extremes(&ranking, lines->count, extremes, lines->x);
  for (size_t line = 0; line < lines->count; line++) {
    CHECK(rank_of(lines, line, (size_t)extremes[line], &ranking) == 0);
    select_best(&ranking, lines->x + place(lines, line, 0), k, best);
    for (size_t i = 0; i < k; i++) CHECK(rank_of(lines, line, best[i].index, &ranking) == i);
  }
}

TEST(ranking_with_ties) {
  sweep(check_ranks, -3, 3, true);
}
