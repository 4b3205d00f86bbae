// There are no kernels for weights of 2 bits, so both importers widen them to 4.
#pragma once

#include "graph/graph.h"

// `packed` is a constant of bytes with four values each, the first in the lowest bits. `type` is
// LW_INT4 or LW_UINT4.
Tensor *widen_2_bits(Graph *graph, const Tensor *packed, Type type, Shape shape);
