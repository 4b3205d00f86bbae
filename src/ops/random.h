// Random float32 tensors, for source graphs. Each node has its own stream, which its seed decides
// and which goes on from run to run. `shape` is a list of integers.
#pragma once

#include "graph/graph.h"

// From 0 up to, but not including, 1.
Tensor *emit_random_uniform(Graph *graph, Tensor *shape, float seed);

// With mean 0 and deviation 1.
Tensor *emit_random_normal(Graph *graph, Tensor *shape, float seed);
