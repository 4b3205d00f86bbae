// Copies input 0 to output 0 through a table of positions for each axis. Nearest-neighbour resizing
// and padding by reflection or repetition are both this.
#pragma once

#include "graph/op.h"

enum { REMAP_OUTSIDE = -1 };

// Position i of an output axis reads position tables[axis][i] of the input's, or i if the table is
// NULL. Where that is REMAP_OUTSIDE the output is the first element of `outside`. Row strides are
// honoured, and the tables must last as long as the step.
void prepare_remap(Step *step, const int32_t *const tables[MAX_RANK], const Tensor *outside);
