#include "passes/passes.h"

#include "graph/constant.h"

static void pack_weights(const Loading *loading) {
  for (Node *node = loading->graph->first; node; node = node->next) {
    *loading->active = node;
    if (node->op->pack) node->op->pack(loading->graph, node);
  }
  *loading->active = NULL;
}

static void load_constants(const Loading *loading) {
  for (Node *node = loading->graph->first; node; node = node->next) {
    *loading->active = node;
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i] && node->inputs[i]->is_constant)
        constant_load(loading->graph, node->inputs[i]);
  }
  *loading->active = NULL;
}

void run_load_passes(const Loading *loading, bool skip_rewrites) {
  Graph *graph = loading->graph;
  graph_prune(graph);
  if (!skip_rewrites) {
    fold_constants(loading, true);
    pack_weights(loading);
    pack_lookups(graph);
    fold_constants(loading, false);
  }
  graph_verify(graph);
  load_constants(loading);
}

void begin_concrete_passes(Graph *graph, bool skip_rewrites) {
  graph->rewrite = skip_rewrites ? NULL : sink_transposes;
}

void run_concrete_passes(Graph *graph, bool skip_rewrites) {
  graph->rewrite = NULL;
  graph_prune(graph);
  define_empty_phases(graph);
  if (skip_rewrites) return;
  merge_movements(graph);
  recognize_activations(graph);
  recognize_normalizations(graph);
  hoist_past_movements(graph);
  convolve_before_enlarging(graph);
  fuse_layers(graph);
  fuse_products(graph);
  fuse_elementwise(graph);
  cut_into_bands(graph);
  graph_verify(graph);
}
