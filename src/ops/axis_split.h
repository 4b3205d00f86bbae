// How the operators that work along an axis see a tensor, and divide it between threads.
#pragma once

#include "graph/op.h"

// A tensor as [outer, length, inner], cut into pieces: segments of the middle axis by bands of the
// inner one. The cuts depend only on the shape, so sums do not depend on the number of threads.
typedef struct AxisSplit {
  size_t outer, length, inner;
  size_t segment_length, segments, bands;
} AxisSplit;

// The middle axis stands for `first_axis` to `last_axis`, and is one segment.
AxisSplit split_at_axes(const Shape *shape, int first_axis, int last_axis);

// Cuts the middle axis into segments that fit in cache, of at most `limit` rows.
void split_into_segments(AxisSplit *split, size_t limit);

typedef struct Piece {
  size_t rows, columns;
  size_t first;  // The index of its first element.
  size_t result; // The index of its first column in a tensor [outer, segments, inner].
} Piece;

Piece split_piece(const AxisSplit *split, size_t item);

// Adds a stage whose items are the pieces.
void split_add_stage(Step *step, const AxisSplit *split, StageFunction *run, double element_cycles);
