// Rarer rearrangements, composed of the operators in movement.h. Lists are tensors of any integer
// type, and fillers are scalars of x's type.
#pragma once

#include "graph/op.h"

// (x, axes)
extern const Op op_reverse;

// (x, block, pads, filler): pads the spatial axes by a row of (begin, end) each, and makes a batch
// of the pixels at each position within the blocks. Channels-last.
extern const Op op_space_to_batch;

// (x, block, crops) undoes it.
extern const Op op_batch_to_space;

// (x, factors, filler): puts factor - 1 fillers between neighbours along each axis.
extern const Op op_dilate;

// (x, diagonal): replaces the diagonal of the last two axes. A scalar x fills square matrices.
extern const Op op_set_diagonal;

// (a, b) -> int64: the shape that two shapes broadcast to.
extern const Op op_broadcast_shapes;
