// Shared by the rewrites that run while tracing. Each is offered a new node, and returns true after
// storing replacements in its outputs. What they bypass is pruned later if nothing else uses it.
#pragma once

#include "ops/movement.h"

// A transpose of `x`, merged with one that made `x`, and offered to no rewrite.
Tensor *emit_final_transpose(Graph *graph, Tensor *x, TransposeParams params);

// For a Reshape of the output of `transpose`: reshapes first, and transposes the result.
bool sink_past_reshape(Graph *graph, Node *reshape, const Node *transpose);

// For a Normalize of a transpose, perhaps reshaped, that no rule could sink.
bool sink_group_norm(Graph *graph, Node *node);

// Moves or max-pools the integers under a dequantize instead, and dequantizes the result.
bool sink_dequantize(Graph *graph, Node *node);
