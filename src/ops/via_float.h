// For operators whose kernels are float32 only, and whose first input has the output's type.
#pragma once

#include "graph/op.h"

// Op.lower: computes a node of another type in float32, and converts the result back, rounding and
// saturating integers. Refuses types that float32 cannot hold.
bool lower_via_float(Graph *graph, Node *node);

// `x` as float32, refusing the same types.
Tensor *emit_exact_float(Graph *graph, Tensor *x);
