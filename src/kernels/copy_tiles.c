#include "kernels/copy_tiles.h"

#include <stdbool.h>

#include "base/sizes.h"
#include "kernels/bytes.h"

void copy_tile_runs(const Copy *copy, char *to, const char *from, size_t rows, size_t columns) {
  CopyAxis row = copy->rows;
  size_t bytes = columns * copy->element_size;
  for (; rows; rows--, to += row.to, from += row.from) copy_run(to, from, bytes);
}

void copy_tile_fills(const Copy *copy, char *to, const char *from, size_t rows, size_t columns) {
  CopyAxis row = copy->rows;
  size_t size = copy->element_size;
  for (; rows; rows--, to += row.to, from += row.from)
    fill_run(to, splat_element(from, size), columns * size);
}

// ---- Element by element ----

ALWAYS_INLINE void copy_elements(const Copy *copy, char *to, const char *from, size_t rows,
                                 size_t columns, size_t size) {
  CopyAxis row = copy->rows, column = copy->columns;
  for (; rows; rows--, to += row.to, from += row.from) {
    char *out = to;
    const char *in = from;
    for (size_t left = columns; left; left--, out += column.to, in += column.from)
      memcpy(out, in, size);
  }
}

void copy_tile_elements(const Copy *copy, char *to, const char *from, size_t rows, size_t columns) {
  switch (copy->element_size) {
  case 1: copy_elements(copy, to, from, rows, columns, 1); break;
  case 2: copy_elements(copy, to, from, rows, columns, 2); break;
  case 4: copy_elements(copy, to, from, rows, columns, 4); break;
  default: copy_elements(copy, to, from, rows, columns, 8);
  }
}

// ---- Transposing ----

// Alternates the elements of `a` and `b`.
ALWAYS_INLINE void zip(v128_t pair[2], v128_t a, v128_t b, size_t size) {
  if (size == 1) {
    pair[0] = wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    pair[1] =
        wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  } else if (size == 2) {
    pair[0] = wasm_i16x8_shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    pair[1] = wasm_i16x8_shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
  } else {
    pair[0] = wasm_i32x4_shuffle(a, b, 0, 4, 1, 5);
    pair[1] = wasm_i32x4_shuffle(a, b, 2, 6, 3, 7);
  }
}

// Each round of zips moves one bit of an element's vector number into its lane number.
ALWAYS_INLINE void transpose_square(char *to, ptrdiff_t to_stride, const char *from,
                                    ptrdiff_t from_stride, size_t size) {
  size_t side = square_side(size), count = side;
  v128_t lines[8], zipped[8];
  UNROLL for (size_t i = 0; i < side; i++, from += from_stride) lines[i] = wasm_v128_load(from);
  UNROLL for (size_t round = 1; round < side; round *= 2) {
    UNROLL for (size_t i = 0; i < side / 2; i++) {
      if (i < count / 2) zip(&zipped[2 * i], lines[i], lines[i + count / 2], size);
    }
    bool keeps_low_halves = size == 1 && round == 1;
    if (keeps_low_halves) count /= 2;
    UNROLL for (size_t i = 0; i < side; i++) {
      if (i < count) lines[i] = zipped[keeps_low_halves ? 2 * i : i];
    }
  }
  UNROLL for (size_t i = 0; i < side; i++, to += to_stride) {
    if (size > 1)
      wasm_v128_store(to, lines[i]);
    else if (i % 2)
      wasm_v128_store64_lane(to, lines[i / 2], 1);
    else
      wasm_v128_store64_lane(to, lines[i / 2], 0);
  }
}

// The last square each way steps back to overlap its neighbour, so there are no ragged edges.
ALWAYS_INLINE void transpose_tile(const Copy *copy, char *to, const char *from, size_t rows,
                                  size_t columns, size_t size) {
  size_t side = square_side(size), to_stride = (size_t)copy->rows.to;
  ptrdiff_t from_stride = copy->columns.from;
  for (size_t next_row = 0; next_row < rows; next_row += side) {
    size_t row = MIN(next_row, rows - side);
    for (size_t next_column = 0; next_column < columns; next_column += side) {
      size_t column = MIN(next_column, columns - side);
      transpose_square(to + row * to_stride + column * size, (ptrdiff_t)to_stride,
                       from + (ptrdiff_t)column * from_stride + row * size, from_stride, size);
    }
  }
}

void copy_tile_transposed(const Copy *copy, char *to, const char *from, size_t rows,
                          size_t columns) {
  switch (copy->element_size) {
  case 1: transpose_tile(copy, to, from, rows, columns, 1); break;
  case 2: transpose_tile(copy, to, from, rows, columns, 2); break;
  default: transpose_tile(copy, to, from, rows, columns, 4);
  }
}

// ---- Interleaving, for any element size ----

// Picks bytes from `ways` vectors. A swizzle gives zero for an index outside its own vector.
ALWAYS_INLINE v128_t pick_bytes(const v128_t *vectors, size_t ways, v128_t indices) {
  v128_t picked = wasm_i8x16_swizzle(vectors[0], indices);
  UNROLL for (size_t i = 1; i < ways; i++) {
    v128_t within = wasm_i8x16_sub(indices, wasm_i8x16_splat((int8_t)(i * VECTOR_BYTES)));
    picked = wasm_v128_or(picked, wasm_i8x16_swizzle(vectors[i], within));
  }
  return picked;
}

// `bytes` of each column, a vector or more: the last step overlaps the one before.
ALWAYS_INLINE void interleave(const Copy *copy, char *to, const char *from, size_t bytes,
                              size_t ways) {
  ptrdiff_t stride = copy->columns.from;
  v128_t shuffles[MAX_COPY_WAYS], vectors[MAX_COPY_WAYS];
  UNROLL for (size_t i = 0; i < ways; i++) shuffles[i] = wasm_v128_load(copy->shuffles[i]);
  for (size_t next = 0; next < bytes; next += VECTOR_BYTES) {
    size_t at = MIN(next, bytes - VECTOR_BYTES);
    UNROLL for (size_t i = 0; i < ways; i++) {
      vectors[i] = wasm_v128_load(from + (ptrdiff_t)i * stride + at);
    }
    UNROLL for (size_t i = 0; i < ways; i++) {
      wasm_v128_store(to + at * ways + i * VECTOR_BYTES, pick_bytes(vectors, ways, shuffles[i]));
    }
  }
}

void copy_tile_interleaved(const Copy *copy, char *to, const char *from, size_t rows,
                           size_t columns) {
  size_t bytes = rows * copy->element_size;
  switch (columns) {
  case 2: interleave(copy, to, from, bytes, 2); break;
  case 3: interleave(copy, to, from, bytes, 3); break;
  default: interleave(copy, to, from, bytes, 4);
  }
}

// `bytes` of one row, a vector or more.
ALWAYS_INLINE void deinterleave(char *to, const char *from, v128_t shuffle, size_t bytes,
                                size_t ways) {
  for (size_t next = 0; next < bytes; next += VECTOR_BYTES) {
    size_t at = MIN(next, bytes - VECTOR_BYTES);
    v128_t vectors[MAX_COPY_WAYS];
    UNROLL for (size_t i = 0; i < ways; i++) {
      vectors[i] = wasm_v128_load(from + at * ways + i * VECTOR_BYTES);
    }
    wasm_v128_store(to + at, pick_bytes(vectors, ways, shuffle));
  }
}

void copy_tile_deinterleaved(const Copy *copy, char *to, const char *from, size_t rows,
                             size_t columns) {
  size_t size = copy->element_size, stride = (size_t)copy->columns.from, bytes = columns * size;
  v128_t shuffle = wasm_v128_load(copy->shuffles[0]);
  for (; rows; rows--, to += copy->rows.to, from += size) {
    if (stride == 2 * size)
      deinterleave(to, from, shuffle, bytes, 2);
    else if (stride == 3 * size)
      deinterleave(to, from, shuffle, bytes, 3);
    else
      deinterleave(to, from, shuffle, bytes, 4);
  }
}
