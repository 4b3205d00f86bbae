// Rotary position embedding.
#pragma once

#include "graph/op.h"

// (x, cosines, sines, positions?), in float32. `x` is [batch, heads, tokens, size] or
// [batch, tokens, heads * size]. The tables have a row for each position, or without `positions`
// are [batch or 1, tokens, pairs]. Positions are [batch or 1, tokens], or just the first token's.
typedef struct RotaryParams {
  int32_t heads;   // For three dimensions; 0 if the tables' rows cover a whole head.
  int32_t rotated; // How much of each head turns; 0 for what the tables' rows cover.
  bool interleaved;
} RotaryParams;
extern const Op op_rotary;
