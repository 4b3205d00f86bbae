// The steps that emit_node() is made of, for code that places nodes itself.
#pragma once

#include "graph/graph.h"

// With fresh outputs, and not yet in the graph.
Node *node_new(Graph *graph, const Op *op, const void *params, Tensor *const *inputs,
               int input_count, int output_count);

// At the cursor. Counts the node's uses of its inputs.
void graph_link(Graph *graph, Node *node);

// The node keeps its own links, so a walk that stands on it can go on.
void graph_unlink(Graph *graph, Node *node);
