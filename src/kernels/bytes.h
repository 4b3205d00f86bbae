// Copies and fills of a few bytes, for the kernels that move data.
#pragma once

#include <string.h>

#include "kernels/simd.h"

// memcpy is a call out of WebAssembly, which takes this many bytes to pay for itself.
enum { LONG_RUN_BYTES = 1024 };

// Stores the first `size` bytes of `value`, or only `room` of them. The size is a constant below
// 16, so all but the last piece of a row take one instruction.
ALWAYS_INLINE void store_piece(char *to, v128_t value, size_t size, size_t room) {
  if (room >= size)
    store_partial(to, value, size);
  else
    store_partial(to, value, room);
}

// The two ranges must not overlap.
ALWAYS_INLINE void copy_run(char *to, const char *from, size_t bytes) {
  if (bytes < VECTOR_BYTES) {
    store_partial(to, wasm_v128_load(from), bytes);
  } else if (bytes < LONG_RUN_BYTES) {
    size_t last = bytes - VECTOR_BYTES, done = 0;
    for (; done + VECTOR_BYTES < last; done += 2 * VECTOR_BYTES) {
      wasm_v128_store(to + done, wasm_v128_load(from + done));
      wasm_v128_store(to + done + VECTOR_BYTES, wasm_v128_load(from + done + VECTOR_BYTES));
    }
    if (done < last) wasm_v128_store(to + done, wasm_v128_load(from + done));
    wasm_v128_store(to + last, wasm_v128_load(from + last));
  } else {
    memcpy(to, from, bytes);
  }
}

// A vector of copies of an element of 1, 2, 4 or 8 bytes.
ALWAYS_INLINE v128_t splat_element(const char *element, size_t size) {
  v128_t byte_numbers = wasm_i8x16_const(0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
  return wasm_i8x16_swizzle(wasm_v128_load(element),
                            wasm_v128_and(byte_numbers, wasm_i8x16_splat((int8_t)(size - 1))));
}

// `bytes` is a multiple of the size of the element that `pattern` repeats.
ALWAYS_INLINE void fill_run(char *to, v128_t pattern, size_t bytes) {
  if (bytes < VECTOR_BYTES) {
    store_partial(to, pattern, bytes);
    return;
  }
  size_t last = bytes - VECTOR_BYTES;
  for (size_t done = 0; done < last; done += VECTOR_BYTES) wasm_v128_store(to + done, pattern);
  wasm_v128_store(to + last, pattern);
}
