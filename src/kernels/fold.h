// The two loops that every float32 reduction is made of: along a row, and down a strip of columns.
#pragma once

#include "kernels/vector_math.h"

// Takes a vector of elements into a running result. `center` is the caller's own.
typedef v128_t Absorb(v128_t total, v128_t x, v128_t center);
typedef v128_t Combine(v128_t a, v128_t b);

enum { STRIP_VECTORS = 4, STRIP_COLUMNS = STRIP_VECTORS * FLOAT_LANES };

ALWAYS_INLINE v128_t add_lanes(v128_t a, v128_t b) {
  return wasm_f32x4_add(a, b);
}

ALWAYS_INLINE v128_t absorb_sum(v128_t total, v128_t x, v128_t center) {
  (void)center;
  return wasm_f32x4_add(total, x);
}

ALWAYS_INLINE v128_t absorb_deviation(v128_t total, v128_t x, v128_t mean) {
  v128_t deviation = wasm_f32x4_sub(x, mean);
  return multiply_add(deviation, deviation, total);
}

// Gives the result in every lane.
ALWAYS_INLINE v128_t fold_row(size_t length, const float *row, v128_t identity, v128_t center,
                              Absorb *absorb, Combine *combine) {
  v128_t total = identity;
  if (length >= STRIP_COLUMNS) {
    v128_t totals[STRIP_VECTORS] = {identity, identity, identity, identity};
    for (; length >= STRIP_COLUMNS; length -= STRIP_COLUMNS, row += STRIP_COLUMNS) {
      UNROLL for (int i = 0; i < STRIP_VECTORS; i++) {
        totals[i] = absorb(totals[i], wasm_v128_load(row + i * FLOAT_LANES), center);
      }
    }
    total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
  }
  for (; length >= FLOAT_LANES; length -= FLOAT_LANES, row += FLOAT_LANES)
    total = absorb(total, wasm_v128_load(row), center);
  if (length)
    total = select_lanes(first_lanes(length), absorb(total, wasm_v128_load(row), center), total);
  total = combine(total, swap_halves(total));
  return combine(total, swap_neighbours(total));
}

// Reads a whole strip, however few of its columns are wanted.
ALWAYS_INLINE void fold_strip(size_t rows, size_t stride, const float *input, v128_t identity,
                              const v128_t centers[STRIP_VECTORS], Absorb *absorb,
                              v128_t totals[STRIP_VECTORS]) {
  UNROLL for (int i = 0; i < STRIP_VECTORS; i++) totals[i] = identity;
  for (; rows; rows--, input += stride) {
    UNROLL for (int i = 0; i < STRIP_VECTORS; i++) {
      v128_t x = wasm_v128_load(input + i * FLOAT_LANES);
      totals[i] = absorb(totals[i], x, centers ? centers[i] : identity);
    }
  }
}

// Stores a strip, or as much of it as there are `columns` left.
ALWAYS_INLINE void store_strip(float *output, const v128_t strip[STRIP_VECTORS], size_t columns) {
  for (size_t i = 0; i < STRIP_VECTORS && i * FLOAT_LANES < columns; i++)
    store_up_to(output + i * FLOAT_LANES, strip[i], (columns - i * FLOAT_LANES) * sizeof(float));
}
