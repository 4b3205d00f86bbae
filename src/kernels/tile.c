// Rows are short, and memcpy leaves wasm for each call, so these are plain vector loops.
#include "kernels/tile.h"

#include "kernels/bytes.h"

void gather_tile(char *tile, const char *source, size_t rows, size_t row_bytes, size_t stride) {
  for (; rows; rows--, tile += row_bytes, source += stride)
    for (size_t offset = 0; offset < row_bytes; offset += VECTOR_BYTES)
      wasm_v128_store(tile + offset, wasm_v128_load(source + offset));
}

void spread_tile(char *tile, const char *source, size_t rows, size_t row_bytes, size_t stride,
                 size_t size) {
  for (; rows; rows--, tile += row_bytes, source += stride) {
    v128_t repeated = splat_element(source, size);
    for (size_t offset = 0; offset < row_bytes; offset += VECTOR_BYTES)
      wasm_v128_store(tile + offset, repeated);
  }
}

void scatter_tile(char *destination, const char *tile, size_t rows, size_t row_bytes,
                  size_t stride) {
  for (; rows; rows--, tile += row_bytes, destination += stride)
    copy_run(destination, tile, row_bytes);
}
