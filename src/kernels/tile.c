// Rows are short, and memcpy leaves wasm for each call, so these are plain vector loops.
#include "kernels/tile.h"

#include "kernels/simd.h"

void gather_tile(char *tile, const char *source, size_t rows, size_t row_bytes, size_t stride) {
  for (; rows; rows--, tile += row_bytes, source += stride)
    for (size_t offset = 0; offset < row_bytes; offset += VECTOR_BYTES)
      wasm_v128_store(tile + offset, wasm_v128_load(source + offset));
}

void spread_tile(char *tile, const char *source, size_t rows, size_t row_bytes, size_t stride,
                 size_t size) {
  v128_t positions = wasm_u8x16_const(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  v128_t repeat_first = wasm_v128_and(positions, wasm_u8x16_splat((uint8_t)(size - 1)));
  for (; rows; rows--, tile += row_bytes, source += stride) {
    v128_t repeated = wasm_i8x16_swizzle(wasm_v128_load(source), repeat_first);
    for (size_t offset = 0; offset < row_bytes; offset += VECTOR_BYTES)
      wasm_v128_store(tile + offset, repeated);
  }
}

void scatter_tile(char *destination, const char *tile, size_t rows, size_t row_bytes,
                  size_t stride) {
  for (; rows; rows--, tile += row_bytes, destination += stride)
    for (size_t offset = 0; offset < row_bytes; offset += VECTOR_BYTES)
      store_up_to(destination + offset, wasm_v128_load(tile + offset), row_bytes - offset);
}
