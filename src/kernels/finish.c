#include "kernels/finish.h"

#include <string.h>

#include "kernels/vector_math.h"

enum { STORED_TILE_ROWS = 4 };

void finish_set_bytes(Finish *finish, Type type, int32_t zero_point, int32_t low, int32_t high) {
  finish->type = type;
  finish->spans_uint8 = low == 0 && high == UINT8_MAX;
  finish->magic = wasm_f32x4_splat(ROUNDING_BIAS);
  finish->magic_low = wasm_f32x4_splat(ROUNDING_BIAS + (float)(low - zero_point));
  finish->byte_span = wasm_i8x16_splat((int8_t)(high - low));
  finish->byte_low = wasm_i8x16_splat((int8_t)low);
}

ALWAYS_INLINE void finish_stored_tile(const Finish *finish, const char *stored, size_t stride,
                                      int rows, const TileRows *at, size_t first, size_t end) {
  for (size_t column = first; column < end; column += 8, stored += 2 * VECTOR_BYTES) {
    v128_t sums[STORED_TILE_ROWS][2];
    EACH_ROW EACH_HALF sums[row][half] =
        wasm_v128_load(stored + row * stride + half * VECTOR_BYTES);
    if (finish->scales)
      scale_and_shift(finish, rows, sums, column);
    else if (finish->biases)
      EACH_HALF {
        v128_t bias = wasm_v128_load(finish->biases + column + half * 4);
        EACH_ROW sums[row][half] = wasm_f32x4_add(sums[row][half], bias);
      }
    finish_floats(finish, at, rows, sums, column);
    store_tile(finish, at, rows, sums, 4, column, 0, end);
  }
}

void finish_rows(const Finish *finish, const char *sums, size_t stride, size_t rows, TileRows at,
                 size_t first, size_t end) {
  for (size_t count; rows > 0; rows -= count, sums += count * stride) {
    count = rows >= STORED_TILE_ROWS ? STORED_TILE_ROWS : 1;
    if (count == 1)
      finish_stored_tile(finish, sums, stride, 1, &at, first, end);
    else
      finish_stored_tile(finish, sums, stride, STORED_TILE_ROWS, &at, first, end);
    advance_rows(&at, finish, count);
  }
}

void finish_copy_partial(char *output, size_t stride, const v128_t *spilled, size_t rows,
                         size_t size, size_t begin, size_t end) {
  const char *source = (const char *)spilled + begin * size;
  size_t bytes = (MIN(end, 8) - begin) * size;
  output += begin * size;
  UNROLL for (size_t piece = VECTOR_BYTES; piece > 0; piece /= 2) {
    if (!(bytes & piece)) continue;
    for (size_t row = 0; row < rows; row++)
      memcpy(output + row * stride, source + row * 2 * VECTOR_BYTES, piece);
    output += piece;
    source += piece;
  }
}
