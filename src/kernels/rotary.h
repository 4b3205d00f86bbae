// Rotations of pairs of numbers, for rotary position embedding.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Turns pair i by the angle with cosines[i] and sines[i]. The pair is elements i and i + pairs, or
// if `interleaved` 2i and 2i + 1. `output` is apart from `input`.
void rotate_pairs(size_t pairs, bool interleaved, float *output, const float *input,
                  const float *cosines, const float *sines);
