// Random tensors, for source graphs. Each node has its own stream, which its seed decides
// and which goes on from run to run. `shape` is a list of integers.
#pragma once

#include "graph/graph.h"

// float32, from 0 up to, but not including, 1.
Tensor *emit_random_uniform(Graph *graph, Tensor *shape, float seed);

// float32, with mean 0 and deviation 1.
Tensor *emit_random_normal(Graph *graph, Tensor *shape, float seed);

// int32 [batch, count]: classes drawn by the softmax of logits [batch, classes].
Tensor *emit_multinomial(Graph *graph, Tensor *logits, Tensor *count, float seed);
