// Arithmetic on sizes. wasm's size_t has 32 bits, so sizes from a file go through the checked
// forms.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// The most bytes in one tensor or allocation, the same on every platform.
#define MAX_BYTES ((size_t)0x7fff0000)

// Kernels load whole vectors: this many bytes past the end of any tensor or scratch are readable.
enum { OVERREAD_BYTES = 64, CACHE_LINE_BYTES = 64 };

static inline size_t divide_up(size_t value, size_t divisor) {
  return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// These fail with LW_OUT_OF_MEMORY above MAX_BYTES.
size_t checked_multiply(size_t a, size_t b);
size_t checked_add(size_t a, size_t b);
size_t checked_size(uint64_t bytes);

// Fails unless the value is from 0 to INT32_MAX.
int32_t checked_dim(int64_t value);
