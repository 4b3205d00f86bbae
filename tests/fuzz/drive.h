// Loads and runs a model about which nothing is known.
#pragma once

#include "lanewise.h"

// The program defines this. It is asked before each of the library's allocations.
bool allocation_fails(size_t bytes);

lw_status load_bytes(lw_model *model, const uint8_t *bytes, size_t size);

// Open dimensions get the length `1 + pass`, and pass 0 feeds zeros. Returns a hash of the outputs,
// or 0 if the run failed, would need large inputs, or did not end soon: a valid model may well loop
// for ever.
uint64_t run_signature(lw_model *model, int32_t index, int pass);
