// Fourier transforms, their windows, and mel filters.
#include <math.h>

#include "import/onnx/call.h"
#include "ops/fourier.h"

static Tensor *fourier(Call *call) {
  FourierParams params = {int_attribute(call, "axis", call->opset < 20 ? 1 : -2),
                          flag_attribute(call, "inverse"), flag_attribute(call, "onesided")};
  return apply(call, &op_fourier, &params);
}

static Tensor *short_time_fourier(Call *call) {
  FourierParams params = {.one_sided = int_attribute(call, "onesided", 1)};
  return apply(call, &op_short_time_fourier, &params);
}

static Tensor *real_scalar(Graph *graph, Tensor *x) {
  return emit_cast(graph, emit_as_scalar(graph, x), LW_FLOAT64);
}

// 0, 1, 2... below `count`, in float64.
static Tensor *count_to(Graph *graph, Tensor *count) {
  return emit_cast(graph, emit_iota(graph, emit_cast(graph, count, LW_INT64)), LW_FLOAT64);
}

static Tensor *in_output_type(Call *call, Tensor *x) {
  enum { ONNX_FLOAT = 1 };
  return onnx_cast(call, x, int_attribute(call, "output_datatype", ONNX_FLOAT));
}

enum { HANN, HAMMING, BLACKMAN };

static Tensor *cosine_window(Call *call) {
  static const double weights[][3] = {{0.5, -0.5}, {25.0 / 46, -21.0 / 46}, {0.42, -0.5, 0.08}};
  Graph *graph = call->graph;
  Tensor *size = real_scalar(graph, call->inputs[0]);
  Tensor *period = emit_with_number(graph, FN_SUBTRACT, size, !int_attribute(call, "periodic", 1));
  Tensor *turns = emit_divide(graph, count_to(graph, size), period), *sum = NULL;
  for (int term = 0; term < 3; term++) {
    Tensor *wave =
        emit_unary(graph, FN_COS, emit_with_number(graph, FN_MULTIPLY, turns, term * FULL_TURN));
    sum = emit_add_optional(
        graph, emit_with_number(graph, FN_MULTIPLY, wave, weights[call->variant][term]), sum);
  }
  return in_output_type(call, sum);
}

// Mels are proportional to log(1 + hertz / MEL_BREAK_HERTZ).
enum { MEL_BREAK_HERTZ = 700 };

static Tensor *to_mel_scale(Graph *graph, Tensor *hertz) {
  Tensor *ratio = emit_with_number(graph, FN_DIVIDE, real_scalar(graph, hertz), MEL_BREAK_HERTZ);
  return emit_unary(graph, FN_LOG, emit_with_number(graph, FN_ADD, ratio, 1));
}

// The frequency bins where the triangles start, peak and end: two more than there are triangles.
static Tensor *mel_corners(Graph *graph, Tensor *const *inputs) {
  enum { MEL_COUNT, LENGTH, SAMPLE_RATE, LOWEST, HIGHEST };
  Tensor *count = emit_with_number(graph, FN_ADD, real_scalar(graph, inputs[MEL_COUNT]), 2);
  Tensor *low = to_mel_scale(graph, inputs[LOWEST]);
  Tensor *step =
      emit_divide(graph, emit_subtract(graph, to_mel_scale(graph, inputs[HIGHEST]), low), count);
  Tensor *mels = emit_add(graph, emit_multiply(graph, count_to(graph, count), step), low);
  Tensor *hertz = emit_with_number(
      graph, FN_MULTIPLY, emit_with_number(graph, FN_SUBTRACT, emit_unary(graph, FN_EXP, mels), 1),
      MEL_BREAK_HERTZ);
  Tensor *bins = emit_multiply(
      graph, hertz, emit_with_number(graph, FN_ADD, real_scalar(graph, inputs[LENGTH]), 1));
  return emit_unary(graph, FN_FLOOR,
                    emit_divide(graph, bins, real_scalar(graph, inputs[SAMPLE_RATE])));
}

// How far each bin has come down from its triangle's peak to one foot, which is at least 1 away.
static Tensor *descent(Graph *graph, Tensor *bins, Tensor *peaks, Tensor *feet, int direction) {
  Tensor *reach = emit_with_number(graph, direction > 0 ? FN_MAXIMUM : FN_MINIMUM,
                                   emit_subtract(graph, feet, peaks), direction);
  return emit_divide(graph, emit_subtract(graph, bins, peaks), reach);
}

static Tensor *mel_weights(Call *call) {
  Graph *graph = call->graph;
  Tensor *corners = mel_corners(graph, call->inputs), *peaks = emit_slice(graph, corners, 0, 1, -1);
  Tensor *half = emit_with_number(graph, FN_DIVIDE, real_scalar(graph, call->inputs[1]), 2);
  Tensor *bins =
      emit_unsqueeze(graph, count_to(graph, emit_with_number(graph, FN_ADD, half, 1)), 1);
  Tensor *drop = emit_binary(
      graph, FN_MAXIMUM, descent(graph, bins, peaks, emit_slice(graph, corners, 0, 0, -2), -1),
      descent(graph, bins, peaks, emit_slice(graph, corners, 0, 2, INT32_MAX), 1));
  Tensor *weights = emit_subtract(graph, emit_number_like(graph, 1, drop), drop);
  return in_output_type(call, emit_activation(graph, FN_CLAMP, weights, 0, INFINITY));
}

const OperatorRow onnx_signal_rows[] = {
    {"BlackmanWindow", cosine_window, 1, 1, BLACKMAN},
    {"DFT", fourier, 1, 3},
    {"HammingWindow", cosine_window, 1, 1, HAMMING},
    {"HannWindow", cosine_window, 1, 1, HANN},
    {"MelWeightMatrix", mel_weights, 5, 5},
    {"STFT", short_time_fourier, 2, 4},
    {0},
};
