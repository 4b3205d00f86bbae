// Runs a layer by Winograd's method, where that is allowed and pays.
#include "kernels/winograd.h"
#include "ops/layer.h"

static void convolve(const Work *work, size_t begin, size_t end) {
  const Node *node = work->node;
  const Tensor *residual = optional_input(node, LAYER_RESIDUAL);
  Winograd conv = *(const Winograd *)work->state;
  conv.input = node->inputs[LAYER_X]->data;
  conv.residual = residual ? residual->data : NULL;
  conv.output = node->outputs[0]->data;
  conv.epilogue = layer_epilogue(node);
  winograd_run(&conv, begin, end, work->thread_scratch);
}

static WinogradAxis axis_of(const WindowGeometry *geometry, int index) {
  const WindowAxis *axis = &geometry->axes[index];
  return (WinogradAxis){geometry->input[index], geometry->output[index], axis->size,
                        axis->size > 1 ? axis->dilation : 1, axis->pad_begin};
}

// Other shapes and other windows may read the same matrix. A filter's size and a tile's outputs
// settle the transform, and all but the filter's width are less than MOST_POINTS.
static int derived_kind(const Winograd *conv) {
  int window = conv->x.size * MOST_POINTS + conv->y.size;
  int tile = conv->x.transform->outputs * MOST_POINTS + conv->y.transform->outputs;
  return DERIVED_TRANSFORMED + window * MOST_POINTS * MOST_POINTS + tile;
}

bool prepare_winograd(Step *step, const Node *node, Weights *weights) {
  const LayerParams *params = node->params;
  const Tensor *x = node->inputs[LAYER_X], *residual = optional_input(node, LAYER_RESIDUAL);
  if (params->takes_integers || !weights_may_widen(weights) || params->window_rank < 1 ||
      params->window_rank > 2 || layer_group_inputs(params) != shape_last(&x->shape) ||
      layer_group_inputs(params) == params->depth)
    return false;
  WindowGeometry geometry = window_geometry(&params->window, &x->shape, &params->shape);
  Winograd plan = {.y = axis_of(&geometry, 1),
                   .x = axis_of(&geometry, 2),
                   .images = (size_t)x->shape.dims[0],
                   .inputs = (size_t)shape_last(&x->shape),
                   .outputs = (size_t)params->outputs,
                   .input_stride = x->row_stride * sizeof(float),
                   .output_stride = node->outputs[0]->row_stride * sizeof(float),
                   .residual_stride = residual ? residual->row_stride * sizeof(float) : 0,
                   .residual_columns = residual ? (size_t)shape_last(&residual->shape) : 0};
  if (geometry.axes[1].stride != 1 || geometry.axes[2].stride != 1 || !winograd_plan(&plan))
    return false;
  const Panels *panels = &weights->panels;

  Winograd *conv = step->state = arena_copy(step->arena, &plan, sizeof plan);
  void *transformed;
  size_t panel_bytes = panels->depth * PANEL_ROW_BYTES;
  // Allocated first: running out of memory later would leave a derived form that was never filled.
  float *panel = arena_allocate(step->arena, panel_bytes, 1);
  if (weights_derive(weights, derived_kind(conv), (size_t)conv->weight_bytes, &transformed))
    winograd_transform_weights(conv, panels, panel, transformed);
  arena_release(step->arena, panel, panel_bytes);
  conv->weights = transformed;
  if (conv->y.size > 1 || conv->y.output > conv->y.input)
    conv->zeros = arena_allocate(step->arena, (size_t)conv->x.input, conv->input_stride);
  step_request_thread_scratch(step, checked_size(conv->scratch_bytes), 1);
  step_add_stage(step, convolve, conv->items, conv->item_cycles);
  step->routine = "Conv Winograd";
  return true;
}
