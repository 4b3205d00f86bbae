// For telling processors apart, which WebAssembly has no instruction for.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// About `length` vector additions or multiplications of integers, each waiting for the last. The
// result only keeps an engine from dropping them.
int32_t run_integer_chain(bool multiplies, int32_t length);
