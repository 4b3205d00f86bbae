// Edits for passes. A pass walks from graph->first to the end and matches backwards, from the last
// node of a pattern through `producer`. A tensor inside a pattern must have a single use.
#pragma once

#include "graph/graph.h"

// Removes nodes that no output depends on, and counts every tensor's uses.
void graph_prune(Graph *graph);

// The node that made `tensor`, if it applies `op` and nothing else uses the tensor.
static inline Node *sole_use_of(const Tensor *tensor, const Op *op) {
  return tensor && tensor->uses == 1 ? produced_by(tensor, op) : NULL;
}

// Makes `node` apply another operator, keeping its place and its outputs, whose types and shapes
// must still be right. Producers that lose their last use are removed.
void node_replace(Graph *graph, Node *node, const Op *op, const void *params, Tensor *const *inputs,
                  int input_count);

// Changes one input, adding absent ones up to it if need be.
void node_set_input(Graph *graph, Node *node, int index, Tensor *tensor);

// Makes emit() insert before `node`, under its name, until graph->cursor is cleared.
void graph_insert_before(Graph *graph, Node *node);

// Fails if a tensor is read before it is made, or if use counts are wrong.
void graph_verify(const Graph *graph);
