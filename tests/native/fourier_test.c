#include <math.h>

#include "check.h"
#include "kernels/fourier.h"

static void transform(size_t length, const FourierLayout *layout, float *output,
                      const float *input) {
  size_t easy = fourier_easy_length(length);
  FourierPlan plan = {length, easy, guarded(easy * sizeof(Complex)),
                      guarded(length * sizeof(Complex)), guarded(easy * sizeof(Complex))};
  void *scratch = guarded(easy * FOURIER_SCRATCH_PER_SAMPLE);
  fourier_fill_plan(&plan, scratch);
  for (size_t first = 0; first < layout->signals; first += FOURIER_GROUP)
    fourier_transform(&plan, layout, first, output, input, scratch);
}

static size_t position(const FourierLayout *layout, size_t signal, size_t sample, size_t samples) {
  return (signal / layout->inner * samples + sample) * layout->inner + signal % layout->inner;
}

static void check_against_sums(size_t length, const FourierLayout *layout) {
  size_t parts = layout->input_parts, samples = layout->input_samples;
  float *input = random_floats(layout->signals * samples * parts, -1, 1);
  float *output = guarded(layout->signals * length * sizeof(Complex));
  transform(length, layout, output, input);
  double turn = (layout->inverse ? 2 : -2) * acos(-1) / (double)length;
  double scale = layout->inverse ? 1 / (double)length : 1;
  for (size_t signal = 0; signal < layout->signals; signal++) {
    for (size_t k = 0; k < length; k++) {
      double real = 0, imaginary = 0;
      for (size_t i = 0; i < length && i < samples; i++) {
        const float *x = input + position(layout, signal, i, samples) * parts;
        double angle = turn * (double)(i * k % length), second = parts == 2 ? x[1] : 0;
        real += x[0] * cos(angle) - second * sin(angle);
        imaginary += x[0] * sin(angle) + second * cos(angle);
      }
      const float *y = output + position(layout, signal, k, length) * 2;
      double tolerance = 2e-6 * sqrt((double)length) * scale;
      CHECK_NEAR(y[0], real * scale, tolerance);
      CHECK_NEAR(y[1], imaginary * scale, tolerance);
    }
  }
  release_buffers();
}

TEST(transforms_every_length) {
  static const size_t longer[] = {74, 97, 128, 211, 400};
  for (size_t i = 0; i < 48 + sizeof longer / sizeof *longer; i++) {
    size_t length = i < 48 ? i + 1 : longer[i - 48], inner = (size_t)random_int(1, 2);
    describe_case("length %zu", length);
    FourierLayout layout = {
        .signals = inner * (size_t)random_int(1, 3),
        .inner = inner,
        .input_samples = length + (size_t)random_int(0, 2) - 1,
        .input_parts = (size_t)random_int(1, 2),
        .output_samples = length,
        .output_parts = 2,
        .inverse = random_bits() & 1,
    };
    check_against_sums(length, &layout);
  }
}

TEST(half_a_spectrum_gives_the_signal_back) {
  for (size_t length = 1; length <= 42; length++) {
    describe_case("length %zu", length);
    size_t half = length / 2 + 1;
    float *signal = random_floats(length, -1, 1), *again = guarded(length * sizeof(float));
    float *spectrum = guarded(half * sizeof(Complex));
    transform(length, &(FourierLayout){1, 1, length, 1, half, 2}, spectrum, signal);
    transform(length, &(FourierLayout){1, 1, half, 2, length, 1, true, true}, again, spectrum);
    for (size_t i = 0; i < length; i++) CHECK_NEAR(again[i], signal[i], 2e-6);
    release_buffers();
  }
}

TEST(magnitudes_of_every_count) {
  for (size_t count = 0; count <= 9; count++) {
    float *input = random_floats(2 * count, -1, 1), *output = guarded(count * sizeof(float));
    complex_magnitudes(count, output, (const Complex *)input);
    for (size_t i = 0; i < count; i++)
      CHECK_NEAR(output[i], hypot(input[2 * i], input[2 * i + 1]), 3e-7);
  }
}
