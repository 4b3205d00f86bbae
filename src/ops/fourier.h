// Discrete Fourier transforms of any length. The last axis of a signal is 1 for real numbers, or 2
// for the real and imaginary parts of complex ones. Any float type; the arithmetic is float32.
#pragma once

#include "graph/op.h"

typedef struct FourierParams {
  int32_t axis; // Counted with the last axis, which it cannot be. Not for op_short_time_fourier.
  bool inverse; // Also divides by the length.
  // Forward, only the first length / 2 + 1 frequencies are given. Inverse, the input is such a half
  // and the result is real.
  bool one_sided;
} FourierParams;

// (x, length?, axis?). The signal is cut, or padded with zeros, to `length`. The `axis` input
// overrides the parameter.
extern const Op op_fourier;

// (signal [batch, samples, 1 or 2], frame_step, window?, frame_length?) ->
// [batch, frames, frequencies, 2]
extern const Op op_short_time_fourier;

// (x) -> the absolute values of complex float32 numbers, without the last axis.
extern const Op op_magnitude;

// Of complex numbers, with broadcasting.
Tensor *emit_complex_product(Graph *graph, Tensor *a, Tensor *b);
