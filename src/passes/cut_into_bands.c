// A large image between two convolutions goes out to main memory and comes back. Run a band of rows
// at a time, a chain of them keeps what is in between in the cache, and needs no room for the rest.
// The bands are views, and the few rows that neighbours share are computed twice.
#include <string.h>

#include "ops/layer.h"
#include "ops/movement.h"
#include "passes/passes.h"

enum {
  LEAST_IMAGE_BYTES = 8 << 20,
  BAND_BYTES = 2 << 20,
  MOST_LAYERS = 4,
  LEAST_ROWS_PER_SHARED_ROW = 32,
  // With more multiplies an element, the repeats cost more than the memory.
  MOST_REPEATED_DEPTH = 64,
};

enum { ROWS = 1 }; // The axis.

static const WindowAxis *rows_window(const Node *layer) {
  return &((const LayerParams *)layer->params)->window.axes[0];
}

static bool can_be_cut(const Node *node) {
  if (!node || node->op != &op_layer) return false;
  const LayerParams *params = node->params;
  const Tensor *residual = optional_input(node, LAYER_RESIDUAL);
  const Shape *shape = &params->shape;
  const WindowAxis *axis = rows_window(node);
  return params->weights && params->window_rank && shape->dims[0] == 1 &&
         shape_equal(shape, &node->outputs[0]->shape) &&
         MAX(axis->pad_begin, axis->pad_end) < window_extent(axis) &&
         (!residual ||
          (residual->shape.rank == shape->rank && residual->shape.dims[ROWS] == shape->dims[ROWS]));
}

// Rows `begin` to `end - 1` of the layer's output, through this many layers before it.
static Tensor *emit_band(Graph *graph, const Node *layer, int earlier, int64_t begin, int64_t end) {
  LayerParams params = *(const LayerParams *)layer->params;
  Tensor *inputs[LAYER_INPUTS] = {0}, *x = layer->inputs[LAYER_X];
  memcpy(inputs, layer->inputs, (size_t)layer->input_count * sizeof *inputs);
  WindowAxis *axis = &params.window.axes[0];
  int64_t top = begin * axis->stride - axis->pad_begin;
  int64_t bottom = top + (end - begin - 1) * axis->stride + window_extent(axis);
  int64_t first = MAX(top, 0), last = MIN(bottom, x->shape.dims[ROWS]);
  axis->pad_begin = (int32_t)(first - top);
  axis->pad_end = (int32_t)(bottom - last);
  inputs[LAYER_X] = earlier ? emit_band(graph, x->producer, earlier - 1, first, last)
                            : emit_slice(graph, x, ROWS, first, last);
  graph->origin = layer->origin;
  if (inputs[LAYER_RESIDUAL])
    inputs[LAYER_RESIDUAL] = emit_slice(graph, inputs[LAYER_RESIDUAL], ROWS, begin, end);
  return emit_node(graph, &op_layer, &params, inputs, LAYER_INPUTS, 1)[0];
}

static void cut_chain(Graph *graph, Node *last) {
  int64_t rows = last->outputs[0]->shape.dims[ROWS], shared_rows = 0;
  size_t bands = 0;
  int earlier = 0;
  for (const Node *layer = last; earlier + 1 < MOST_LAYERS; earlier++) {
    const Tensor *x = layer->inputs[LAYER_X];
    const WindowAxis *axis = rows_window(layer);
    layer = sole_use_of(x, &op_layer);
    shared_rows = MAX((shared_rows - 1) * axis->stride + window_extent(axis), 0);
    int64_t most = x->shape.dims[ROWS] / MAX(shared_rows * LEAST_ROWS_PER_SHARED_ROW, 1);
    if (!can_be_cut(layer) || tensor_bytes(x) < LEAST_IMAGE_BYTES || most < 2 ||
        (shared_rows && ((const LayerParams *)layer->params)->depth > MOST_REPEATED_DEPTH))
      break;
    rows = MIN(rows, most);
    bands = MAX(bands, tensor_bytes(x) / BAND_BYTES);
  }
  bands = MIN(bands, (size_t)rows);
  if (bands < 2) return;

  graph_insert_before(graph, last);
  Tensor **parts = arena_array(graph->arena, Tensor *, bands);
  uint64_t height = (uint64_t)last->outputs[0]->shape.dims[ROWS];
  for (size_t i = 0; i < bands; i++)
    parts[i] = emit_band(graph, last, earlier, (int64_t)(height * i / bands),
                         (int64_t)(height * (i + 1) / bands));
  node_replace(graph, last, &op_concat, &(AxisParams){ROWS}, parts, (int)bands);
}

void cut_into_bands(Graph *graph) {
  int32_t first_band = graph->tensor_count;
  for (Node *node = graph->last; node; node = node->previous)
    if (can_be_cut(node) && node->outputs[0]->id < first_band) cut_chain(graph, node);
  graph->cursor = NULL;
}
