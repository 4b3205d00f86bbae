// Finding the greatest or smallest elements of a line: `length` elements that are `stride` apart.
// NaN ranks first either way, so that it is not passed over in silence.
#pragma once

#include "base/types.h"

typedef struct Ranking {
  Type type; // Any but the half-precision and 4-bit ones.
  size_t length, stride;
  bool smallest, last_of_ties;
} Ranking;

typedef struct Candidate {
  uint64_t key;
  uint32_t index;
} Candidate;

// Leaves the best `k`, of at least one, in order in `best`.
void select_best(const Ranking *ranking, const void *line, size_t k, Candidate *best);

// The index of the best in each of `count` lines. They follow one another if the stride is 1, and
// otherwise lie side by side.
void find_extremes(const Ranking *ranking, size_t count, int64_t *indices, const void *lines);
