#include "graph/constant.h"
#include "ops/indexing.h"
#include "ops/lookup.h"
#include "passes/passes.h"

void pack_lookups(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (node->op != &op_gather) continue;
    const GatherParams *params = node->params;
    Tensor *data = node->inputs[0];
    // A plain table that nothing multiplies by is quicker to read as it is.
    if (params->axis != 0 || params->batch_dims != 0 ||
        (data->is_constant && !data->storage->packed))
      continue;
    WeightSource source;
    LookupParams lookup = {weights_pack_matrix(graph, data, 0, &source)};
    if (!lookup.table) continue;
    node_replace(graph, node, &op_lookup, &lookup, TENSORS(node->inputs[1]));
    weights_release_source(graph, &source);
  }
}
