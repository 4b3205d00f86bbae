// Constant folding, with the same stages that a run would use.
#pragma once

#include "graph/graph.h"

bool node_has_constant_inputs(const Node *node);

// Turns an inferred node's outputs into constants, if its inputs are and the budget allows.
bool fold_node(Graph *graph, Node *node);
