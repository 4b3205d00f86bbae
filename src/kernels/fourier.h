// The fast Fourier transform, for any length, of four signals at a time: one in each lane.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Complex {
  float real, imaginary;
} Complex;

typedef struct FourierPlan {
  size_t length;

  // A length with a large prime factor is transformed as a convolution with a chirp (Bluestein's
  // algorithm), by transforms of a longer, easy length. Otherwise the two lengths are equal.
  size_t easy_length;

  Complex *twiddles;       // [easy_length]
  Complex *chirp;          // [length], if the lengths differ.
  Complex *chirp_spectrum; // [easy_length], likewise.
} FourierPlan;

// Tensors are [outer, samples, inner, parts], with 1 part for real numbers and 2 for complex ones.
// Signal i is at outer index i / inner and inner index i % inner.
typedef struct FourierLayout {
  size_t signals, inner;
  size_t input_samples, input_parts, output_samples, output_parts;
  bool inverse;
  bool is_half; // The input is the first half of a real signal's spectrum.
} FourierLayout;

enum { FOURIER_GROUP = 4, FOURIER_SCRATCH_PER_SAMPLE = 64 };

size_t fourier_easy_length(size_t length);

// Fills the plan's tables. Here and below, scratch is aligned for vectors and is for `easy_length`.
void fourier_fill_plan(const FourierPlan *plan, void *scratch);

// Transforms the group of signals that starts with `first`, or as many of them as there are.
void fourier_transform(const FourierPlan *plan, const FourierLayout *layout, size_t first,
                       float *output, const float *input, void *scratch);

void complex_magnitudes(size_t count, float *output, const Complex *input);
