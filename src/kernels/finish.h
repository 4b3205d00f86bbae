// What happens to a tile's sums between the last multiply and memory. Products and depthwise
// convolutions share it. A tile is a few rows of eight columns, as two vectors a row.
#pragma once

#include "base/sizes.h"
#include "base/types.h"
#include "kernels/simd.h"

// How scaled sums become bytes. The later ways take fewer instructions.
typedef enum Rounding {
  ROUND_ANY,           // To even.
  ROUND_BOUNDED,       // The same, for values below 2^22.
  ROUND_BY_TRUNCATING, // Those too, with ties going up. The bias includes the half and the zero
                       // point.
} Rounding;

// Column arrays start at the first column of the first panel, and may be read to a whole panel.
//
//   float tiles:    y = prelu(clamp(sum * scale + bias + residual))
//   integer tiles:  sum += offset + each row term * its column term; then, unless the output is
//                   int32, the same with scale * row scale; an 8-bit output is rounded and has no
//                   residual or slope
typedef struct Finish {
  Type type; // Of the output: float32, or after integer sums also int32, int8 or uint8.
  const float *scales, *biases, *slopes; // Each may be NULL, but the first two not for integers.
  float low, high;
  bool has_low, has_high;
  size_t output_stride, residual_stride; // Bytes from row to row.
  size_t residual_columns;               // Those past this many, rounded up to 4, add nothing.

  const int32_t *offsets;
  int term_count;
  const int32_t *column_terms[2];

  // For an 8-bit output, from finish_set_bytes().
  Rounding rounding;
  bool spans_uint8;
  v128_t magic, magic_low, byte_span, byte_low;
} Finish;

// Makes the output 8-bit. The clamp is given in its stored units.
void finish_set_bytes(Finish *finish, Type type, int32_t zero_point, int32_t low, int32_t high);

// The first row of a tile, at the first column of the first panel.
typedef struct TileRows {
  char *output;
  const char *residual;
  const int32_t *terms[2];
  const float *scales; // May be NULL.
} TileRows;

// Finishes float sums that are in memory, without their bias: columns `first` to `end - 1` of each
// row, where `first` starts a panel.
void finish_rows(const Finish *finish, const char *sums, size_t stride, size_t rows, TileRows at,
                 size_t first, size_t end);

// Copies columns `begin` to `end - 1`, of at most eight, of a tile's rows from where a partial
// panel was stored.
void finish_copy_partial(char *output, size_t stride, const v128_t *spilled, size_t rows,
                         size_t size, size_t begin, size_t end);

ALWAYS_INLINE void advance_rows(TileRows *at, const Finish *finish, size_t rows) {
  at->output += rows * finish->output_stride;
  if (at->residual) at->residual += rows * finish->residual_stride;
  for (int i = 0; i < finish->term_count; i++) at->terms[i] += rows;
  if (at->scales) at->scales += rows;
}

#define EACH_ROW UNROLL for (int row = 0; row < rows; row++)
#define EACH_HALF UNROLL for (int half = 0; half < 2; half++)

ALWAYS_INLINE void store_words(int rows, v128_t sums[][2], char *output, size_t stride) {
  EACH_ROW {
    EACH_HALF wasm_v128_store(output + half * VECTOR_BYTES, sums[row][half]);
    output += stride;
  }
}

ALWAYS_INLINE void scale_and_shift(const Finish *finish, int rows, v128_t sums[][2],
                                   size_t column) {
  EACH_HALF {
    v128_t scale = wasm_v128_load(finish->scales + column + half * 4);
    v128_t bias = wasm_v128_load(finish->biases + column + half * 4);
    EACH_ROW sums[row][half] = multiply_add(sums[row][half], scale, bias);
  }
}

ALWAYS_INLINE void add_residual(const Finish *finish, const TileRows *at, int rows,
                                v128_t sums[][2], size_t column) {
  EACH_HALF if (column + (size_t)half * 4 < finish->residual_columns) {
    const char *residual = at->residual + column * 4 + half * VECTOR_BYTES;
    size_t stride = finish->residual_stride;
    EACH_ROW {
      sums[row][half] = wasm_f32x4_add(sums[row][half], wasm_v128_load(residual));
      residual += stride;
    }
  }
}

// Everything after the scale and the bias.
ALWAYS_INLINE void finish_floats(const Finish *finish, const TileRows *at, int rows,
                                 v128_t sums[][2], size_t column) {
  add_residual(finish, at, rows, sums, column);
  if (finish->has_low) {
    v128_t low = wasm_v128_load32_splat(&finish->low);
    EACH_ROW EACH_HALF sums[row][half] = wasm_f32x4_pmax(sums[row][half], low);
  }
  if (finish->has_high) {
    v128_t high = wasm_v128_load32_splat(&finish->high);
    EACH_ROW EACH_HALF sums[row][half] = wasm_f32x4_pmin(sums[row][half], high);
  }
  if (finish->slopes) EACH_HALF {
      v128_t slope = wasm_v128_load(finish->slopes + column + half * 4);
      EACH_ROW {
        v128_t x = sums[row][half];
        sums[row][half] = select_lanes(wasm_i32x4_shr(x, 31), wasm_f32x4_mul(x, slope), x);
      }
    }
}

// Gives each sum's distance above the clamp's lower end, in the output's steps.
ALWAYS_INLINE void round_sums(const Finish *finish, int rows, v128_t sums[][2]) {
#if RELAXED_SIMD
  if (finish->rounding == ROUND_BY_TRUNCATING) {
    EACH_ROW EACH_HALF sums[row][half] = wasm_i32x4_relaxed_trunc_f32x4(sums[row][half]);
    return;
  }
#endif
  // Adding 1.5 * 2^23 rounds to even and leaves the integer in the low bits.
  v128_t magic = wasm_v128_load(&finish->magic), floor = wasm_v128_load(&finish->magic_low);
  EACH_ROW EACH_HALF sums[row][half] = wasm_f32x4_add(sums[row][half], magic);
  if (finish->rounding == ROUND_ANY)
    EACH_ROW EACH_HALF sums[row][half] = wasm_i32x4_max(sums[row][half], floor);
  EACH_ROW EACH_HALF sums[row][half] = wasm_i32x4_sub(sums[row][half], floor);
}

ALWAYS_INLINE void store_bytes(const Finish *finish, int rows, v128_t sums[][2], char *output,
                               size_t stride) {
  const int pairs = (rows + 1) / 2;
  v128_t bytes[4];
  round_sums(finish, rows, sums);
  UNROLL for (int i = 0; i < pairs; i++) {
    const v128_t *first = sums[2 * i], *second = sums[MIN(2 * i + 1, rows - 1)];
    bytes[i] = wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(first[0], first[1]),
                                       wasm_i16x8_narrow_i32x4(second[0], second[1]));
  }
  if (!finish->spans_uint8) {
    v128_t span = wasm_v128_load(&finish->byte_span), base = wasm_v128_load(&finish->byte_low);
    UNROLL for (int i = 0; i < pairs; i++) bytes[i] =
        wasm_i8x16_add(wasm_u8x16_min(bytes[i], span), base);
  }
  UNROLL for (int i = 0; i < pairs; i++, output += 2 * stride) {
    wasm_v128_store64_lane(output, bytes[i], 0);
    if (2 * i + 1 < rows) wasm_v128_store64_lane(output + stride, bytes[i], 1);
  }
}

ALWAYS_INLINE void add_terms(const Finish *finish, const TileRows *at, int rows, v128_t sums[][2],
                             size_t column) {
  for (int term = 0; term < finish->term_count; term++) {
    v128_t factors[2];
    EACH_HALF factors[half] = wasm_v128_load(finish->column_terms[term] + column + half * 4);
    EACH_ROW EACH_HALF {
      v128_t product = wasm_i32x4_mul(wasm_v128_load32_splat(at->terms[term] + row), factors[half]);
      sums[row][half] = wasm_i32x4_add(sums[row][half], product);
      SETTLE(sums[row][half]);
    }
  }
}

// Stores a tile as 32-bit words, or as bytes. Only columns from `begin` to `end - 1` are written.
ALWAYS_INLINE void store_tile(const Finish *finish, const TileRows *at, int rows, v128_t sums[][2],
                              size_t size, size_t column, size_t begin, size_t end) {
  v128_t spilled[2 * 8];
  char *target = at->output + column * size, *output = target;
  size_t stride = finish->output_stride;
  if (__builtin_expect(column < begin || column + 8 > end, 0)) {
    output = (char *)spilled;
    stride = 2 * VECTOR_BYTES;
    SETTLE(output);
  }
  if (size == 1)
    store_bytes(finish, rows, sums, output, stride);
  else
    store_words(rows, sums, output, stride);
  if (output != target)
    finish_copy_partial(target, finish->output_stride, spilled, (size_t)rows, size,
                        begin - MIN(begin, column), end - column);
}

// Unless there are scales, the sums already hold the biases.
ALWAYS_INLINE void finish_float_tile(const Finish *finish, const TileRows *at, int rows,
                                     v128_t sums[][2], size_t column, size_t begin, size_t end) {
  if (finish->scales) scale_and_shift(finish, rows, sums, column);
  finish_floats(finish, at, rows, sums, column);
  store_tile(finish, at, rows, sums, 4, column, begin, end);
}

ALWAYS_INLINE void scale_rows(const float *scales, int rows, v128_t sums[][2]) {
  EACH_ROW {
    v128_t scale = wasm_v128_load32_splat(scales + row);
    EACH_HALF sums[row][half] = wasm_f32x4_mul(sums[row][half], scale);
  }
}

ALWAYS_INLINE void convert_sums(const TileRows *at, int rows, v128_t sums[][2]) {
  EACH_ROW EACH_HALF sums[row][half] = wasm_f32x4_convert_i32x4(sums[row][half]);
  if (at->scales) scale_rows(at->scales, rows, sums);
}

// The sums already hold the offsets.
ALWAYS_INLINE void finish_integers(const Finish *finish, const TileRows *at, int rows,
                                   v128_t sums[][2], size_t column, size_t begin, size_t end) {
  add_terms(finish, at, rows, sums, column);
  if (finish->type != LW_INT32) {
    convert_sums(at, rows, sums);
    scale_and_shift(finish, rows, sums, column);
    if (finish->type != LW_FLOAT32) {
      store_tile(finish, at, rows, sums, 1, column, begin, end);
      return;
    }
    finish_floats(finish, at, rows, sums, column);
  }
  store_tile(finish, at, rows, sums, 4, column, begin, end);
}
