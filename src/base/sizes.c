#include "base/sizes.h"

#include "base/failure.h"

static _Noreturn void fail_too_large(void) {
  fail(LW_OUT_OF_MEMORY, "a tensor or buffer would pass the limit of 2 GiB");
}

size_t checked_multiply(size_t a, size_t b) {
  size_t product;
  if (__builtin_mul_overflow(a, b, &product) || product > MAX_BYTES) fail_too_large();
  return product;
}

size_t checked_add(size_t a, size_t b) {
  size_t sum;
  if (__builtin_add_overflow(a, b, &sum) || sum > MAX_BYTES) fail_too_large();
  return sum;
}

size_t checked_size(uint64_t bytes) {
  if (bytes > MAX_BYTES) fail_too_large();
  return (size_t)bytes;
}

int32_t checked_dim(int64_t value) {
  require(value >= 0 && value <= INT32_MAX, "%lld is not a valid dimension", (long long)value);
  return (int32_t)value;
}
