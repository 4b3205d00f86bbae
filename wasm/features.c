// The Makefile exports these only from the builds that they describe, so that JavaScript can tell
// what it was handed from a module's list of exports.
void has_relaxed_simd(void) {}
void has_shared_memory(void) {}
