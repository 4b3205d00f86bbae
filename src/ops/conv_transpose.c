// A transposed convolution is a pointwise layer that gives each input pixel its whole window of
// outputs, and then a sum of the overlapping windows. No product with an inserted zero is made.
#include "graph/constant.h"
#include "graph/edit.h"
#include "kernels/overlap_add.h"
#include "ops/layer.h"
#include "ops/linear.h"

enum { CHUNK_FLOATS = 4096 };

// The window has its sizes, and infer works out the crops.
typedef struct OverlapParams {
  ConvTransposeParams conv;
  int32_t channels;
  int32_t crops[MAX_SPATIAL_RANK];
} OverlapParams;

// The length that was asked for along a spatial axis, or -1.
static int64_t requested_length(const Node *node, int axis) {
  const OverlapParams *params = node->params;
  const Shape *input = &node->inputs[0]->shape;
  const Tensor *size = optional_input(node, 2);
  if (size) {
    int count = (int)tensor_count(size), rank = input->rank - 2;
    require(count >= rank, "the output size has too few dimensions");
    return checked_dim(
        constant_int_at(size, (size_t)(axis + (count == input->rank ? 1 : count - rank))));
  }
  if (params->conv.window.padding == PADDING_EXPLICIT) return -1;
  return (int64_t)input->dims[axis + 1] * params->conv.window.axes[axis].stride;
}

static void infer_overlap(Node *node) {
  OverlapParams *params = node->params;
  const ConvTransposeParams *conv = &params->conv;
  const Tensor *windows = node->inputs[0], *bias = optional_input(node, 1);
  if (bias) {
    require_type(bias, LW_FLOAT32);
    require(tensor_count(bias) == (size_t)params->channels, "the bias must have %d elements",
            params->channels);
  }
  Shape shape = windows->shape;
  int rank = window_check(&conv->window, &shape);
  for (int i = 0; i < rank; i++) {
    const WindowAxis *axis = &conv->window.axes[i];
    int64_t whole = (int64_t)(shape.dims[i + 1] - 1) * axis->stride + window_extent(axis) +
                    conv->output_padding[i];
    int64_t length = requested_length(node, i), excess = MAX(whole - length, 0);
    int64_t crop = conv->window.padding == PADDING_SAME_UPPER ? excess / 2 : excess - excess / 2;
    params->crops[i] = length < 0 ? axis->pad_begin : conv->crops_only_end ? 0 : checked_dim(crop);
    shape.dims[i + 1] = checked_dim(length < 0 ? whole - axis->pad_begin - axis->pad_end : length);
  }
  shape.dims[rank + 1] = params->channels;
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = shape;
}

static void run_overlap(const Work *work, size_t begin, size_t end) {
  const Tensor *bias = optional_input(work->node, 1);
  overlap_add(work->state, work->node->outputs[0]->data, work->node->inputs[0]->data,
              bias ? bias->data : NULL, begin, end);
}

static void prepare_overlap(Step *step, const Node *node) {
  const OverlapParams *params = node->params;
  const Tensor *windows = node->inputs[0], *output = node->outputs[0];
  WindowGeometry geometry = window_geometry(&params->conv.window, &windows->shape, &output->shape);
  Overlap *overlap = step_state(step, Overlap);
  int missing = MAX_SPATIAL_RANK - (output->shape.rank - 2);
  for (int i = 0; i < MAX_SPATIAL_RANK; i++) {
    const WindowAxis *axis = &geometry.axes[i];
    overlap->axes[i] = (OverlapAxis){
        geometry.input[i], geometry.output[i], axis->size,
        axis->stride,      axis->dilation,     i < missing ? 0 : params->crops[i - missing]};
  }
  overlap->groups = (size_t)params->conv.groups;
  overlap->group_channels = (size_t)params->channels / overlap->groups;
  overlap->chunk_width = divide_up(CHUNK_FLOATS, (size_t)params->channels);
  size_t width = (size_t)geometry.output[2];
  size_t items = shape_rows(&output->shape) / width * divide_up(width, overlap->chunk_width);
  double row_searches = (double)geometry.axes[0].size * geometry.axes[1].size;
  step_add_stage(step, run_overlap, items,
                 (double)(tensor_count(windows) + tensor_count(output)) / (double)items +
                     10 * row_searches);
}

// (windows, bias?, output_size?)
static const Op op_overlap_add = {
    .name = "OverlapAdd",
    .params_size = sizeof(OverlapParams),
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(2),
    .infer = infer_overlap,
    .prepare = prepare_overlap,
};

static LayerParams describe(const Node *node, const Shape *filter, OverlapParams *overlap) {
  *overlap = (OverlapParams){*(const ConvTransposeParams *)node->params};
  bool inputs_first = overlap->conv.layout == FILTER_IOS;
  int rank = filter->rank - 2;
  int32_t cells = window_fit_filter(&overlap->conv.window, filter, inputs_first ? 2 : 1);
  int32_t groups = overlap->conv.groups = inputs_first ? overlap->conv.groups : 1;
  int32_t inputs = filter->dims[inputs_first ? 0 : rank + 1], outputs = filter->dims[inputs_first];
  require(groups > 0 && inputs % groups == 0, "%d channels do not make %d groups", inputs, groups);
  inputs /= groups;
  overlap->channels = groups * outputs;

  LayerParams layer = layer_params((size_t)(groups * cells * outputs), (size_t)inputs);
  layer.window_rank = rank;
  // One input a group would be taken for a depth multiplier, which changes the number of groups.
  layer.groups = inputs > 1 ? groups : 0;
  layer.layout = inputs_first
                     ? (WeightLayout){{{groups, cells * outputs, 0},
                                       {inputs, 0, 1},
                                       {outputs, 1, 0},
                                       {cells, outputs, 0}}}
                     : (WeightLayout){{[1] = {outputs, 1, 0}, {cells, outputs, 0}, {inputs, 0, 1}}};
  return layer;
}

static void pack(Graph *graph, Node *node) {
  WeightSource source;
  if (!weights_trace(graph, node->inputs[1], &source)) return;
  OverlapParams overlap;
  LayerParams layer = describe(node, &source.values->shape, &overlap);
  if (!weights_can_pack(&source, overlap.conv.layout == FILTER_IOS)) return;
  source.layout = layer.layout;
  layer.weights = weights_pack(graph, &source);
  graph_insert_before(graph, node);
  Tensor *windows = emit(graph, &op_layer, &layer, node->inputs[0]);
  graph->cursor = NULL;
  node_replace(graph, node, &op_overlap_add, &overlap,
               TENSORS(windows, optional_input(node, 2), optional_input(node, 3)));
  weights_release_source(graph, &source);
}

static bool lower(Graph *graph, Node *node) {
  Tensor *filter = node->inputs[1];
  require_type(filter, LW_FLOAT32);
  OverlapParams overlap;
  LayerParams layer = describe(node, &filter->shape, &overlap);
  Tensor *inputs[LAYER_INPUTS] = {node->inputs[0], [LAYER_FILTER] = filter};
  Tensor *windows = emit_node(graph, &op_layer, &layer, inputs, LAYER_INPUTS, 1)[0];
  node->outputs[0] = emit(graph, &op_overlap_add, &overlap, windows, optional_input(node, 2),
                          optional_input(node, 3));
  return true;
}

const Op op_conv_transpose = {
    .name = "ConvTranspose",
    .params_size = sizeof(ConvTransposeParams),
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(3),
    .pack = pack,
    .lower = lower,
};
