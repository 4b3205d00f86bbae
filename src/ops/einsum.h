// Einstein summation, as in NumPy.
#pragma once

#include "graph/graph.h"

Tensor *emit_einsum(Graph *graph, const char *equation, Tensor *const *inputs, int input_count);
