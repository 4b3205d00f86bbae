// Runs a layer that has one group for each channel.
#include "kernels/depthwise.h"
#include "ops/layer.h"

static const DepthwiseKernel *kernel_for(const Depthwise *conv) {
  return conv->input_type == LW_FLOAT32 ? &depthwise_floats : &depthwise_integers;
}

static void fill_table(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  Depthwise conv = *(const Depthwise *)work->state;
  conv.epilogue = layer_epilogue(work->node);
  kernel_for(&conv)->fill_table(&conv, work->thread_scratch);
}

static void convolve(const Work *work, size_t begin, size_t end) {
  Depthwise conv = *(const Depthwise *)work->state;
  conv.input = work->node->inputs[LAYER_X]->data;
  conv.output = work->node->outputs[0]->data;
  conv.quantization = layer_input_quantization(work->node);
  conv.epilogue = layer_epilogue(work->node);
  kernel_for(&conv)->run(&conv, begin, end, work->thread_scratch);
}

static DepthwiseAxis axis_of(const WindowGeometry *geometry, int index) {
  const WindowAxis *axis = &geometry->axes[index];
  return (DepthwiseAxis){geometry->input[index], geometry->output[index], axis->size,
                         axis->stride,           axis->dilation,          axis->pad_begin};
}

static bool is_absent_or_constant(const Node *node, int input) {
  return !optional_input(node, input) || node->inputs[input]->is_constant;
}

void prepare_depthwise(Step *step, const Node *node, Weights *weights) {
  const LayerParams *params = node->params;
  const Tensor *x = node->inputs[LAYER_X], *output = node->outputs[0];
  WindowGeometry geometry = window_geometry(&params->window, &x->shape, &params->shape);
  Depthwise *conv = step_state(step, Depthwise);
  *conv = (Depthwise){.input_type = x->type,
                      .y = axis_of(&geometry, 1),
                      .x = axis_of(&geometry, 2),
                      .channels = (size_t)params->outputs,
                      .input_stride = x->row_stride * type_size(x->type),
                      .output_stride = output->row_stride * type_size(output->type),
                      .weights = weights->panels,
                      // Only the wide scheme serves every zero point, and these are not known yet.
                      .scheme = weights->arena ? dot_scheme() : DOT_WIDE};
  DepthwiseNeeds needs = kernel_for(conv)->plan(conv);
  size_t scratch_bytes = checked_size(needs.scratch_bytes);
  step_request_thread_scratch(step, scratch_bytes, 1);
  conv->table = arena_allocate(step->arena, checked_size(needs.table_bytes), 1);
  if (!params->takes_integers && conv->y.size > 1)
    conv->zeros = arena_allocate(step->arena, (size_t)conv->x.input, conv->input_stride);

  // Only the float32 table holds the scale and the bias.
  if (weights->arena && (params->takes_integers || (is_absent_or_constant(node, LAYER_SCALE) &&
                                                    is_absent_or_constant(node, LAYER_BIAS)))) {
    char *scratch = arena_allocate(step->arena, scratch_bytes, 1);
    fill_table(&(Work){.node = node, .state = conv, .thread_scratch = scratch}, 0, 1);
    arena_release(step->arena, scratch, scratch_bytes);
  } else {
    step_add_setup(step, fill_table, conv, (double)needs.table_bytes);
  }
  size_t rows = (size_t)x->shape.dims[0] * (size_t)conv->y.output;
  step_add_stage(step, convolve, rows * divide_up((size_t)conv->x.output, conv->chunk_width),
                 needs.item_cycles);
  step->routine = params->takes_integers ? "DepthwiseConv int8" : "DepthwiseConv";
}
