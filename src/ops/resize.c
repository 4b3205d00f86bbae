// Resize works out each axis's length and scale, and leaves the rest to op_resample.
#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/resample.h"

enum { DATA, REGION, SCALES, SIZES, AXES };

static Tensor *non_empty_input(const Node *node, int index) {
  Tensor *input = optional_input(node, index);
  return input && tensor_count(input) ? input : NULL;
}

static float real_at(Graph *graph, Tensor *list, size_t index) {
  if (type_is_half(list->type)) list = emit_cast(graph, list, LW_FLOAT32);
  return (float)constant_real_at(list, index);
}

static int32_t length_from_real(float length) {
  require(length < (float)INT32_MAX, "the resized tensor is too large");
  return (int32_t)length;
}

// Gives the listed axes one scale, so that the result fits in the sizes or covers them.
static void keep_aspect(ResampleParams *params, const Shape *input, const int64_t *axes,
                        size_t count) {
  float scale = params->axes[axes[0]].scale;
  for (size_t i = 1; i < count; i++) {
    float other = params->axes[axes[i]].scale;
    scale = params->mode.aspect == ASPECT_NOT_LARGER ? MIN(scale, other) : MAX(scale, other);
  }
  for (size_t i = 0; i < count; i++) {
    params->axes[axes[i]].scale = scale;
    params->axes[axes[i]].length = length_from_real(scale * (float)input->dims[axes[i]] + 0.5f);
  }
}

static bool lower(Graph *graph, Node *node) {
  const Shape *input = &node->inputs[DATA]->shape;
  Tensor *region = non_empty_input(node, REGION), *scales = non_empty_input(node, SCALES);
  Tensor *sizes = non_empty_input(node, SIZES);
  require(!scales != !sizes, "exactly one of scales and sizes must be given");

  int64_t axes[MAX_RANK];
  int listed = constant_axis_list(optional_input(node, AXES), axes);
  size_t count = (size_t)(listed ? listed : input->rank);
  require(tensor_count(sizes ? sizes : scales) == count, "%zu axes need as many scales or sizes",
          count);

  ResampleParams params = {.mode = *(const ResizeParams *)node->params};
  for (int axis = 0; axis < input->rank; axis++)
    params.axes[axis] = unchanged_axis(input->dims[axis]);
  for (size_t i = 0; i < count; i++) {
    axes[i] = listed ? resolve_axis(axes[i], input->rank) : (int64_t)i;
    ResampledAxis *axis = &params.axes[axes[i]];
    float length = (float)input->dims[axes[i]];
    if (sizes) {
      axis->length = checked_dim(constant_int_at(sizes, i));
      axis->scale = length ? (float)axis->length / length : 1;
    } else {
      axis->scale = real_at(graph, scales, i);
      require(axis->scale > 0, "scales must be positive");
      axis->length = length_from_real(axis->scale * length);
    }
    require(length || !axis->length, "an empty axis cannot be resized");
    if (region && params.mode.coordinates == COORDINATES_CROP) {
      axis->start = real_at(graph, region, i);
      axis->end = real_at(graph, region, count + i);
    }
  }
  if (sizes && params.mode.aspect != ASPECT_STRETCH) keep_aspect(&params, input, axes, count);
  node->outputs[0] = emit(graph, &op_resample, &params, node->inputs[DATA]);
  return true;
}

const Op op_resize = {
    .name = "Resize",
    .params_size = sizeof(ResizeParams),
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(REGION) | INPUT_BIT(SCALES) | INPUT_BIT(SIZES) | INPUT_BIT(AXES),
    .lower = lower,
};
