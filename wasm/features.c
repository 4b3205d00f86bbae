#include "boundary.h"
#include "kernels/gemm.h"
#include "kernels/latency.h"
#include "kernels/pairs.h"

// The Makefile exports these only from the builds that they describe, so that JavaScript can tell
// what it was handed from a module's list of exports.
void has_relaxed_simd(void) {}
void has_shared_memory(void) {}

EXPORT(useShortTiles) void js_use_short_tiles(void) {
  gemm_use_short_tiles();
}

EXPORT(hasVnni) bool js_has_vnni(void) {
  return dot_scheme() == DOT_UNSIGNED;
}

EXPORT(runChain) int32_t js_run_chain(bool multiplies, int32_t length) {
  return run_integer_chain(multiplies, length);
}

EXPORT(usePairs) void js_use_pairs(void) {
  pairs_enable(true);
}
