// The first stage of every gather and scatter: checks input 1, the indices, and turns them into
// positions in input 0. The positions are int32, at the start of the step's scratch.
#pragma once

#include "graph/op.h"

// For lower: makes the indices int32 or int64.
void widen_indices(Graph *graph, Node *node);

// Must be the first member of the step's state.
typedef struct Positions {
  size_t count;
  int axis, width;
} Positions;

// Each `width` indices pick one place among that many axes, from `axis` on. The position is
// row-major over those axes alone.
void positions_add_tuples(Step *step, Positions *positions, size_t count, int axis, int width);

// Each index stands for its own coordinates, with the one on `axis` replaced by its value. The
// position is row-major over the whole of input 0.
void positions_add_elements(Step *step, Positions *positions, int axis);

// For infer: validates the shapes for the above, and counts `axis` from the start.
int check_element_indices(const Node *node, int32_t axis);

// For infer: the shape of what is picked by indices whose last axis holds tuples.
Shape shape_picked_by_tuples(const Node *node, int32_t batch_dims);
