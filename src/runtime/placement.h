// Gives every tensor and every step's scratch its memory, by size and lifetime.
#pragma once

#include "runtime/plan.h"

// Fills in the plan's bindings, scratch offsets and workspace size. The workspace's first
// `reserved_bytes` are left alone.
void place_tensors(Plan *plan, Buffer *workspace, size_t reserved_bytes);
