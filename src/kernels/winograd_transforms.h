// Winograd's minimal filtering along one axis: `points` multiplies give `outputs` results of a
// filter of points - outputs + 1 cells. The points are 0, pairs of ±1, ±2 and ±1/2, and infinity.
#pragma once

#include <stddef.h>

enum { MOST_POINTS = 8 };

// `groups` runs of `floats` floats, a multiple of 4, read from each line and written to each line.
typedef struct Lines {
  const char *inputs[MOST_POINTS];
  char *outputs[MOST_POINTS];
  size_t groups, floats;
  size_t input_step, output_step; // Bytes from group to group.
} Lines;

typedef void LineTransform(const Lines *lines);

typedef struct Transform {
  int points, outputs;
  LineTransform *forward;  // `points` inputs to `points` values.
  LineTransform *backward; // `points` products to `outputs` results.
} Transform;

// The transforms for a filter of `size` cells, by `index` from 0; NULL past the last. A filter of
// one cell has the identity. One may serve the filter only in pieces.
const Transform *winograd_transform(int size, int index);

static inline int transform_cells(const Transform *transform) {
  return transform->points - transform->outputs + 1;
}

// Each piece has `outputs` cells of the filter, and the last up to one more.
static inline int piece_count(const Transform *transform, int size) {
  return size <= transform_cells(transform) ? 1 : (size - 2) / transform->outputs + 1;
}

// What filter cell `cell` contributes to the weight at `point`.
double winograd_filter_factor(const Transform *transform, int point, int cell);
