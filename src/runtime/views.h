// Decides which tensors lie inside others, so that reshaping, cutting and joining copy nothing.
#pragma once

#include "graph/graph.h"

// Sets `whole`, `view_offset` and `row_stride` on the tensors that become views, and spaces out
// the rows of others where that helps the cache.
void choose_views(Graph *graph);

// Whether the node is an alias whose input and output share their memory.
bool is_settled_by_view(const Node *node);
