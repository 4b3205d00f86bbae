#include "boundary.h"
#include "kernels/gemm.h"

// The Makefile exports these only from the builds that they describe, so that JavaScript can tell
// what it was handed from a module's list of exports.
void has_relaxed_simd(void) {}
void has_shared_memory(void) {}

EXPORT(useShortTiles) void js_use_short_tiles(void) {
  gemm_use_short_tiles();
}
