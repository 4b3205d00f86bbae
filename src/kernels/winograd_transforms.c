// With p over the pairs, let Q(t) be the product of (t - p^2), and R_p(t) that without p's factor.
// Going forward, point 0 weighs the even inputs by Q's coefficients, and infinity the odd ones;
// ±p is R_p over the even inputs from 2, ± p times R_p over the odd ones. Going backward, result i
// is the sum of each product times its point to the power i.
#include "kernels/winograd_transforms.h"

#include <stdbool.h>

#include "base/sizes.h"
#include "kernels/simd.h"

enum { MOST_PAIRS = 3 };

// Lowest coefficient first, without the leading 1.
typedef struct Coefficients {
  float q[MOST_PAIRS];
  float r[MOST_PAIRS][MOST_PAIRS - 1];
} Coefficients;

// Volatile keeps these in memory: engines rebuild a vector literal on every turn of a loop.
static const volatile Coefficients coefficients[MOST_PAIRS] = {
    {.q = {-1}},
    {.q = {4, -5}, .r = {{-4}, {-1}}},
    {.q = {-1, 5.25f, -5.25f}, .r = {{1, -4.25f}, {0.25f, -1.25f}, {4, -5}}},
};

// Of each pair's positive point.
static const volatile float powers[MOST_PAIRS][MOST_POINTS - 2] = {
    {1, 1, 1, 1, 1, 1}, {1, 2, 4, 8, 16, 32}, {1, 0.5f, 0.25f, 0.125f, 0.0625f, 0.03125f}};

ALWAYS_INLINE v128_t weigh(const v128_t *every_other, const v128_t *factors, int count) {
  v128_t sum = every_other[2 * count];
  UNROLL for (int i = 0; i < count; i++) sum = multiply_add(every_other[2 * i], factors[i], sum);
  return sum;
}

ALWAYS_INLINE void forward(const Lines *shared, int pairs) {
  const Lines lines = *shared;
  const int points = 2 * pairs + 2;
  v128_t q[MOST_PAIRS], r[MOST_PAIRS][MOST_PAIRS - 1], p[MOST_PAIRS];
  UNROLL for (int j = 0; j < pairs; j++) {
    q[j] = wasm_f32x4_splat(coefficients[pairs - 1].q[j]);
    if (j > 0) p[j] = wasm_f32x4_splat(powers[j][1]);
    UNROLL for (int i = 0; i < pairs - 1; i++) r[j][i] =
        wasm_f32x4_splat(coefficients[pairs - 1].r[j][i]);
  }
  for (size_t group = 0; group < lines.groups; group++) {
    size_t from = group * lines.input_step, to = group * lines.output_step;
    for (size_t end = to + lines.floats * 4; to != end; from += VECTOR_BYTES, to += VECTOR_BYTES) {
      v128_t d[MOST_POINTS];
      UNROLL for (int i = 0; i < points; i++) d[i] = wasm_v128_load(lines.inputs[i] + from);
      wasm_v128_store(lines.outputs[0] + to, weigh(d, q, pairs));
      wasm_v128_store(lines.outputs[points - 1] + to, weigh(d + 1, q, pairs));
      UNROLL for (int j = 0; j < pairs; j++) {
        v128_t even = weigh(d + 2, r[j], pairs - 1), odd = weigh(d + 1, r[j], pairs - 1);
        if (j > 0) odd = wasm_f32x4_mul(odd, p[j]);
        wasm_v128_store(lines.outputs[2 * j + 1] + to, wasm_f32x4_add(even, odd));
        wasm_v128_store(lines.outputs[2 * j + 2] + to, wasm_f32x4_sub(even, odd));
      }
    }
  }
}

ALWAYS_INLINE void backward(const Lines *shared, int pairs, int outputs) {
  const Lines lines = *shared;
  v128_t power[MOST_PAIRS][MOST_POINTS - 2];
  UNROLL for (int j = 1; j < pairs; j++) UNROLL for (int i = 1; i < outputs; i++) power[j][i] =
      wasm_f32x4_splat(powers[j][i]);
  for (size_t group = 0; group < lines.groups; group++) {
    size_t from = group * lines.input_step, to = group * lines.output_step;
    for (size_t end = to + lines.floats * 4; to != end; from += VECTOR_BYTES, to += VECTOR_BYTES) {
      v128_t parts[MOST_PAIRS][2]; // For even powers, and for odd ones.
      UNROLL for (int j = 0; j < pairs; j++) {
        v128_t plus = wasm_v128_load(lines.inputs[2 * j + 1] + from);
        v128_t minus = wasm_v128_load(lines.inputs[2 * j + 2] + from);
        parts[j][0] = wasm_f32x4_add(plus, minus);
        parts[j][1] = wasm_f32x4_sub(plus, minus);
      }
      UNROLL for (int i = 0; i < outputs; i++) {
        v128_t sum = parts[0][i % 2];
        if (i == 0) sum = wasm_f32x4_add(sum, wasm_v128_load(lines.inputs[0] + from));
        if (i == outputs - 1)
          sum = wasm_f32x4_add(sum, wasm_v128_load(lines.inputs[2 * pairs + 1] + from));
        UNROLL for (int j = 1; j < pairs; j++) sum =
            i ? multiply_add(parts[j][i % 2], power[j][i], sum) : wasm_f32x4_add(sum, parts[j][0]);
        wasm_v128_store(lines.outputs[i] + to, sum);
      }
    }
  }
}

static void identity(const Lines *lines) {
  for (size_t group = 0; group < lines->groups; group++) {
    const char *from = lines->inputs[0] + group * lines->input_step;
    char *to = lines->outputs[0] + group * lines->output_step;
    for (size_t at = 0, end = lines->floats * 4; at != end; at += VECTOR_BYTES)
      wasm_v128_store(to + at, wasm_v128_load(from + at));
  }
}

#define DEFINE_FORWARD(points)                                                                     \
  static void forward_##points(const Lines *lines) {                                               \
    forward(lines, (points) / 2 - 1);                                                              \
  }
#define DEFINE_BACKWARD(points, outputs)                                                           \
  static void backward_##points##_to_##outputs(const Lines *lines) {                               \
    backward(lines, (points) / 2 - 1, outputs);                                                    \
  }
DEFINE_FORWARD(4)
DEFINE_FORWARD(6)
DEFINE_FORWARD(8)
DEFINE_BACKWARD(4, 2)
DEFINE_BACKWARD(6, 2)
DEFINE_BACKWARD(6, 4)
DEFINE_BACKWARD(8, 2)
DEFINE_BACKWARD(8, 4)
DEFINE_BACKWARD(8, 6)

const Transform *winograd_transform(int size, int index) {
  static const Transform transforms[] = {
      {1, 1, identity, identity},         {4, 2, forward_4, backward_4_to_2},
      {6, 4, forward_6, backward_6_to_4}, {8, 6, forward_8, backward_8_to_6},
      {6, 2, forward_6, backward_6_to_2}, {8, 4, forward_8, backward_8_to_4},
      {8, 2, forward_8, backward_8_to_2},
  };
  for (size_t i = 0; i < COUNT_OF(transforms); i++) {
    int cells = transform_cells(&transforms[i]);
    bool serves_pieces = cells == 5 && transforms[i].outputs == 4 && size >= 4;
    if ((cells == size || serves_pieces) && index-- == 0) return &transforms[i];
  }
  return NULL;
}

static double point_value(int point) {
  return point == 0 ? 0 : powers[(point - 1) / 2][1] * (point % 2 ? 1.0 : -1.0);
}

double winograd_filter_factor(const Transform *transform, int point, int cell) {
  int finite = transform->points - 1;
  if (point == finite) return cell == transform->points - transform->outputs;
  double factor = 1;
  for (int i = 0; i < cell; i++) factor *= point_value(point);
  for (int other = 0; other < finite; other++)
    if (other != point) factor /= point_value(point) - point_value(other);
  return factor;
}
