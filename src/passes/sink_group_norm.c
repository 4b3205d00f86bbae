// A group norm takes statistics over a few channels and all their pixels. Channels-last, those are
// not one run of axes, so the normalization is told to share its statistics among columns instead.
#include "ops/reduction.h"
#include "passes/match.h"
#include "passes/sinking.h"

// The source's axes that the transpose moves, as a whole, behind those that follow them.
typedef struct Pixels {
  int first, last;
} Pixels;

static bool find_pixels(const Node *transpose, Pixels *pixels) {
  const Shape *source = &transpose->inputs[0]->shape, *order = order_of(transpose);
  uint32_t earlier = 0;
  *pixels = (Pixels){-1, -1};
  for (int i = 0; i < order->rank; i++) {
    int axis = order->dims[i];
    if (source->dims[axis] == 1) continue;
    if (axis < pixels->last) {
      if (pixels->first >= 0) return false;
      pixels->first = axis;
    }
    if (pixels->first < 0) earlier |= 1u << axis;
    pixels->last = axis;
  }
  return pixels->first >= 0 && !(earlier & ((2u << pixels->last) - (1u << pixels->first)));
}

bool sink_group_norm(Graph *graph, Node *node) {
  const Tensor *data = node->inputs[0];
  const Node *reshape = produced_by(data, &op_reshape);
  const Node *transpose = produced_by(reshape ? reshape->inputs[0] : data, &op_transpose);
  Pixels axes;
  if (!transpose || !((const TransposeParams *)transpose->params)->leaves_channels_last ||
      tensor_count(data) == 0 || !find_pixels(transpose, &axes))
    return false;
  NormalizeParams params = *(const NormalizeParams *)node->params;
  Tensor *inputs[] = {transpose->inputs[0], optional_input(node, 1), optional_input(node, 2)};
  Shape statistics = inputs[0]->shape, planes = data->shape;
  size_t pixels = shape_product(&statistics, axes.first, axes.last + 1);
  size_t channels = shape_product(&statistics, axes.last + 1, statistics.rank);
  size_t group = shape_product(&planes, params.first_axis, planes.rank) / pixels;
  if (params.last_axis != planes.rank - 1 || (size_t)shape_last(&planes) % pixels ||
      channels % group)
    return false;
  for (int i = 1; i < 3; i++)
    if (inputs[i] && shape_last(&inputs[i]->shape) != 1) return false;

  bool (*rewrite)(Graph *, Node *) = graph->rewrite;
  graph->rewrite = NULL;
  planes.dims[planes.rank - 1] /= (int32_t)pixels;
  for (int axis = axes.first; axis <= axes.last; axis++) statistics.dims[axis] = 1;
  for (int i = 1; i < 3; i++)
    if (inputs[i])
      inputs[i] = emit_reshape(graph, emit_broadcast(graph, inputs[i], planes), statistics);
  params.first_axis = axes.first;
  params.last_axis = axes.last;
  params.shared_columns = (int32_t)group;
  Tensor *result = emit_node(graph, &op_normalize, &params, inputs, 3, 1)[0];
  result = emit_final_transpose(graph, result, *(const TransposeParams *)transpose->params);
  node->outputs[0] = emit_reshape(graph, result, data->shape);
  graph->rewrite = rewrite;
  return true;
}
