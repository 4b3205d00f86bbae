#include "kernels/finish.h"

void finish_set_bytes(Finish *finish, Type type, int32_t zero_point, int32_t low, int32_t high) {
  finish->type = type;
  finish->magic = 0x1.8p23f;
  finish->magic_low = finish->magic + (float)(low - zero_point);
  finish->byte_span = (uint32_t)(high - low) * 0x01010101u;
  finish->byte_low = (uint8_t)low * 0x01010101u;
}

void finish_copy_partial(char *output, size_t stride, const v128_t *spilled, size_t rows,
                         size_t begin, size_t end) {
  const char *source = (const char *)spilled + begin;
  size_t bytes = end - begin;
  for (output += begin; rows > 0; rows--, output += stride, source += 2 * VECTOR_BYTES) {
    store_up_to(output, wasm_v128_load(source), bytes);
    if (bytes > VECTOR_BYTES)
      store_partial(output + VECTOR_BYTES, wasm_v128_load(source + VECTOR_BYTES),
                    bytes - VECTOR_BYTES);
  }
}
