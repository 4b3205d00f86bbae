// Resizing by interpolation is separable. One pass takes two axes: it interpolates input rows along
// the inner one, keeps those that the next output rows need too, and blends them along the outer.
#include "ops/resample.h"

#include "kernels/convert.h"
#include "ops/moves.h"
#include "ops/remap.h"
#include "ops/via_float.h"

enum { AXES_PER_PASS = 2, NO_AXIS = -1, EXTRAPOLATION_CYCLES = 20 };

ResampleParams resample_permuted(const ResampleParams *params, const Shape *order) {
  ResampleParams permuted = {.mode = params->mode};
  for (int axis = 0; axis < order->rank; axis++)
    permuted.axes[axis] = params->axes[order->dims[axis]];
  return permuted;
}

static uint32_t resampled_axes(const Node *node) {
  const ResampleParams *params = node->params;
  const Shape *input = &node->inputs[0]->shape;
  uint32_t mask = 0;
  for (int axis = 0; axis < input->rank; axis++)
    mask |= (uint32_t)axis_is_resampled(&params->axes[axis], input->dims[axis]) << axis;
  return mask;
}

static int last_axis_in(uint32_t mask) {
  return mask ? 31 - __builtin_clz(mask) : NO_AXIS;
}

static bool lower(Graph *graph, Node *node) {
  ResampleParams *params = node->params;
  Tensor *x = node->inputs[0];
  uint32_t mask = resampled_axes(node);
  if (!mask) {
    node->outputs[0] = x;
    return true;
  }
  if (params->mode.interpolation == INTERPOLATE_NEAREST) return false;
  if (lower_via_float(graph, node)) return true;
  if (__builtin_popcount(mask) <= AXES_PER_PASS) return false;

  int last = last_axis_in(mask);
  ResampleParams earlier = *params;
  earlier.axes[last] = unchanged_axis(x->shape.dims[last]);
  node->inputs[0] = emit(graph, &op_resample, &earlier, x);
  for (int axis = 0; axis < last; axis++)
    params->axes[axis] = unchanged_axis(params->axes[axis].length);
  return false;
}

static void infer(Node *node) {
  const ResampleParams *params = node->params;
  Tensor *output = node->outputs[0];
  output->type = node->inputs[0]->type;
  output->shape.rank = node->inputs[0]->shape.rank;
  for (int axis = 0; axis < output->shape.rank; axis++)
    output->shape.dims[axis] = params->axes[axis].length;
}

// ---- Nearest ----

static bool repeats_evenly(const int32_t *positions, int32_t length, int32_t input_length) {
  if (length % input_length) return false;
  for (int32_t i = 0; i < length; i++)
    if (positions[i] != i / (length / input_length)) return false;
  return true;
}

// Whole factors are a broadcast: each such axis becomes two, the inner with a source stride of 0.
static bool prepare_repeats(Step *step, const Node *node, const int32_t *const *tables) {
  const Shape *input = &node->inputs[0]->shape, *output = &node->outputs[0]->shape;
  Region source = region_of(node->inputs[0]), target = region_of(node->outputs[0]);
  Region from = source, to = target;
  Shape box = {0};
  for (int axis = 0; axis < input->rank; axis++) {
    int32_t length = input->dims[axis], factor = output->dims[axis] / length;
    if (tables[axis] && !repeats_evenly(tables[axis], output->dims[axis], length)) return false;
    if (box.rank + (factor > 1) >= MAX_RANK) return false;
    from.strides[box.rank] = source.strides[axis];
    to.strides[box.rank] = target.strides[axis] * factor;
    box.dims[box.rank++] = length;
    if (factor == 1) continue;
    from.strides[box.rank] = 0;
    to.strides[box.rank] = target.strides[axis];
    box.dims[box.rank++] = factor;
  }
  prepare_move(step, &to, &from, &box);
  return true;
}

static void prepare_nearest(Step *step, const Node *node) {
  const ResampleParams *params = node->params;
  const Tensor *input = node->inputs[0];
  const int32_t *tables[MAX_RANK] = {0};
  uint32_t mask = resampled_axes(node);
  for (int axis = 0; axis < input->shape.rank; axis++)
    if (mask >> axis & 1)
      tables[axis] = nearest_positions(step->arena, &params->mode, &params->axes[axis],
                                       input->shape.dims[axis]);

  // Single elements are repeated in SIMD by the strided copy. Whole pixels are as fast gathered.
  bool is_narrow = shape_last(&input->shape) == 1 || tables[input->shape.rank - 1];
  if (is_narrow && prepare_repeats(step, node, tables)) return;

  Tensor *outside = NULL;
  if (params->mode.coordinates == COORDINATES_CROP) {
    outside = arena_new(step->arena, Tensor);
    *outside = (Tensor){.type = input->type, .data = arena_new(step->arena, int64_t)};
    convert_elements(1, input->type, outside->data, LW_FLOAT32, &params->mode.extrapolation_value);
  }
  prepare_remap(step, tables, outside);
}

// ---- Linear and cubic ----

// An image has rows along `y_axis`, pixels along `x_axis`, and unless that is the last axis,
// channels along the last. Every other axis counts images. An item is one output row.
typedef struct Interpolator {
  int y_axis, x_axis;
  uint32_t image_axes;
  size_t channels, row_floats;
  Taps vertical, horizontal;
  Region from, to;
  size_t rows_at, held_at, blend_rows_at, blend_weights_at; // In thread scratch.
} Interpolator;

static void extrapolate_row(const Node *node, const Interpolator *state, float *row, size_t y) {
  const ResampleParams *params = node->params;
  const int32_t *dims = node->inputs[0]->shape.dims;
  int y_axis = state->y_axis, x_axis = state->x_axis;
  bool is_outside = y_axis != NO_AXIS &&
                    is_extrapolated(&params->mode, &params->axes[y_axis], dims[y_axis], (int32_t)y);
  for (int32_t x = 0; x < params->axes[x_axis].length; x++) {
    if (is_outside || is_extrapolated(&params->mode, &params->axes[x_axis], dims[x_axis], x))
      for (size_t i = 0; i < state->channels; i++) row[i] = params->mode.extrapolation_value;
    row += (size_t)state->to.strides[x_axis] / sizeof(float);
  }
}

static void run_interpolation(const Work *work, size_t begin, size_t end) {
  const Interpolator *state = work->state;
  const ResampleParams *params = work->node->params;
  const Shape *shape = &state->to.tensor->shape;
  const Taps *vertical = &state->vertical;
  int y_axis = state->y_axis, x_axis = state->x_axis;
  size_t from_row_bytes = y_axis == NO_AXIS ? 0 : (size_t)state->from.strides[y_axis];
  size_t to_row_bytes = y_axis == NO_AXIS ? 0 : (size_t)state->to.strides[y_axis];

  // An output's taps are consecutive rows, so input row r can be kept in slot r % count.
  float *slots = (float *)(work->thread_scratch + state->rows_at);
  const char **held = (const char **)(work->thread_scratch + state->held_at);
  Blend blend = {vertical->count, (const float **)(work->thread_scratch + state->blend_rows_at),
                 (float *)(work->thread_scratch + state->blend_weights_at)};
  for (size_t slot = 0; slot < blend.count; slot++) held[slot] = NULL;

  for (size_t item = begin; item < end; item++) {
    size_t y = item % vertical->outputs, rest = item / vertical->outputs;
    const char *image = state->from.tensor->data;
    char *to = (char *)state->to.tensor->data + y * to_row_bytes;
    for (int axis = shape->rank - 1; rest; axis--) {
      if (!(state->image_axes >> axis & 1)) continue;
      ptrdiff_t index = (ptrdiff_t)(rest % (size_t)shape->dims[axis]);
      image += index * state->from.strides[axis];
      to += index * state->to.strides[axis];
      rest /= (size_t)shape->dims[axis];
    }

    for (size_t tap = 0; tap < blend.count; tap++) {
      size_t at = tap * vertical->pitch + y, position = (size_t)vertical->positions[at];
      size_t slot = position % blend.count;
      const char *source = image + position * from_row_bytes;
      float *row = slots + slot * state->row_floats;
      if (held[slot] != source)
        interpolate_row(&state->horizontal, state->channels, row, (const float *)source,
                        (size_t)state->from.strides[x_axis] / sizeof(float));
      held[slot] = source;
      blend.rows[tap] = row;
      blend.weights[tap] = vertical->weights[at];
    }
    blend_rows(&blend, state->horizontal.outputs, state->channels, (float *)to,
               (size_t)state->to.strides[x_axis] / sizeof(float));
    if (params->mode.coordinates == COORDINATES_CROP)
      extrapolate_row(work->node, state, (float *)to, y);
  }
}

static Taps taps_of_axis(Step *step, const Node *node, int axis) {
  const ResampleParams *params = node->params;
  ResampledAxis resampled = axis == NO_AXIS ? unchanged_axis(1) : params->axes[axis];
  return interpolation_taps(step->arena, &params->mode, &resampled,
                            axis == NO_AXIS ? 1 : node->inputs[0]->shape.dims[axis]);
}

static void prepare_interpolation(Step *step, const Node *node) {
  const Tensor *output = node->outputs[0];
  Interpolator *state = step_state(step, Interpolator);
  uint32_t mask = resampled_axes(node);
  int last = output->shape.rank - 1;
  // A lone outer axis is better blended in long rows, beside an axis that does not change.
  if (__builtin_popcount(mask) == 1 && last_axis_in(mask) < last - 1) mask |= 1u << (last - 1);
  state->x_axis = last_axis_in(mask);
  int first = __builtin_ctz(mask); // lower() leaves one axis or two.
  state->y_axis = first < state->x_axis ? first : NO_AXIS;
  state->image_axes = ~(mask | 1u << last);
  state->channels = state->x_axis == last ? 1 : (size_t)output->shape.dims[last];
  state->horizontal = taps_of_axis(step, node, state->x_axis);
  state->vertical = taps_of_axis(step, node, state->y_axis);
  state->from = region_of(node->inputs[0]);
  state->to = region_of(output);

  size_t floats = state->horizontal.outputs * state->channels, taps = state->vertical.count;
  state->row_floats = round_up(floats + 3, CACHE_LINE_BYTES / sizeof(float));
  state->rows_at =
      step_request_thread_scratch(step, checked_multiply(taps, state->row_floats), sizeof(float));
  state->held_at = step_request_thread_scratch(step, taps, sizeof(char *));
  state->blend_rows_at = step_request_thread_scratch(step, taps, sizeof(float *));
  state->blend_weights_at = step_request_thread_scratch(step, taps, sizeof(float));

  double multiplies = (double)(taps + state->horizontal.count);
  bool extrapolates = ((const ResampleParams *)node->params)->mode.coordinates == COORDINATES_CROP;
  step_add_stage(step, run_interpolation, tensor_count(output) / floats,
                 (double)floats * (multiplies / 4 + (extrapolates ? EXTRAPOLATION_CYCLES : 0)));
  step->flops = 2 * multiplies * (double)tensor_count(output);
}

static void prepare(Step *step, const Node *node) {
  const ResampleParams *params = node->params;
  if (params->mode.interpolation == INTERPOLATE_NEAREST)
    prepare_nearest(step, node);
  else
    prepare_interpolation(step, node);
}

const Op op_resample = {
    .name = "Resize",
    .params_size = sizeof(ResampleParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
