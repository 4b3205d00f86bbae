// Reshapes whose result depends on a rank, which a source graph does not know.
#pragma once

#include "ops/movement.h"

// (x), AxisParams: a matrix, whose rows hold the axes from `axis` on. The axis may be the rank.
extern const Op op_flatten;

// (x), AxisParams: the axes from `axis` on become one.
extern const Op op_merge_trailing;

// Shapes a vector so that it broadcasts against `like`, along that axis.
Tensor *emit_along_axis(Graph *graph, Tensor *vector, Tensor *like, int axis);
