// A resize's weights add up to one and treat channels alike, so a pointwise layer, bias and all,
// gives the same result on the smaller image.
#include "ops/layer.h"
#include "ops/resample.h"
#include "passes/passes.h"

// With fewer inputs, the multiplies saved do not pay for an activation that can no longer be fused.
enum { LEAST_DEPTH = 16 };

static bool is_worth_swapping(const Node *layer, const Node *resize) {
  const LayerParams *params = layer->params;
  const ResampleParams *resampling = resize->params;
  const Tensor *small = resize->inputs[0], *large = resize->outputs[0];
  int last = small->shape.rank - 1;
  for (int i = 0; i < params->window_rank; i++) {
    const WindowAxis *axis = &params->window.axes[i];
    if (axis->size != 1 || axis->stride != 1 || axis->pad_begin || axis->pad_end) return false;
  }
  return small->type == LW_FLOAT32 && params->depth >= LEAST_DEPTH &&
         tensor_count(large) / 2 >= tensor_count(small) &&
         resampling->mode.coordinates != COORDINATES_CROP &&
         !axis_is_resampled(&resampling->axes[last], small->shape.dims[last]);
}

void convolve_before_enlarging(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    if (node->op != &op_layer) continue;
    const Node *resize = sole_use_of(node->inputs[LAYER_X], &op_resample);
    if (!resize || !is_worth_swapping(node, resize)) continue;
    graph_insert_before(graph, node);
    Tensor *inputs[LAYER_INPUTS] = {resize->inputs[0]};
    for (int i = 1; i < node->input_count; i++) inputs[i] = node->inputs[i];
    Tensor *small = emit_node(graph, &op_layer, node->params, inputs, node->input_count, 1)[0];
    ResampleParams params = *(const ResampleParams *)resize->params;
    params.axes[small->shape.rank - 1].length = shape_last(&small->shape);
    node->origin = resize->origin;
    node_replace(graph, node, &op_resample, &params, TENSORS(small));
  }
  graph->cursor = NULL;
}
