// Graph rewrites. passes.c lists them in order.
#pragma once

#include "graph/edit.h"
#include "graph/op.h"

typedef struct Loading {
  Graph *graph;
  Arena *temporary;    // Any pass may clear it.
  const Node **active; // Kept pointing to the node being worked on, for messages.
} Loading;

// What needs no shapes, once, on the source graph. It ends with every weight packed or in memory.
void run_load_passes(const Loading *loading, bool skip_rewrites);

// What needs shapes, on each concrete graph: before it is traced, and after.
void begin_concrete_passes(Graph *graph, bool skip_rewrites);
void run_concrete_passes(Graph *graph, bool skip_rewrites);

// Graph.rewrite while tracing: moves transposes past a node, so that they meet and cancel, and
// dequantizes past nodes that only pick elements.
bool sink_transposes(Graph *graph, Node *node);

// ---- On the source graph ----

// Computes what depends on constants alone. Before packing, it leaves the dequantizes, and the
// large casts and transposes, that packing can absorb.
void fold_constants(const Loading *loading, bool before_packing);

// Makes gathers from narrow or already packed tables read the packed form.
void pack_lookups(Graph *graph);

// ---- On concrete graphs, in this order ----

// Makes the phase of a spectrum's empty bin 0, not NaN. It changes results, so it is never skipped.
void define_empty_phases(Graph *graph);

// Undoes what sinking left half done: copies in a row become one.
void merge_movements(Graph *graph);

// Finds activations, norms and softmaxes that exporters spell out in smaller operators.
void recognize_activations(Graph *graph);
void recognize_normalizations(Graph *graph);

// Moves activations and quantizes ahead of copies, to where they can be fused or cancelled.
void hoist_past_movements(Graph *graph);

// Swaps a resize that enlarges and the pointwise layer after it.
void convolve_before_enlarging(Graph *graph);

// Moves padding, bias, residual, activation and quantization into layers.
void fuse_layers(Graph *graph);

// Moves transposes and scales into batched products, and joins those of attention.
void fuse_products(Graph *graph);

// Joins the remaining elementwise operators into chains that make one pass over memory.
void fuse_elementwise(Graph *graph);

// Runs chains of layers over large images a band of rows at a time.
void cut_into_bands(Graph *graph);
