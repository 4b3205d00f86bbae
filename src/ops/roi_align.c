// RoiAlign divides regions of images into bins, and pools bilinear samples of each bin.
#include <math.h>

#include "kernels/sample.h"
#include "ops/elementwise.h"
#include "ops/spatial.h"
#include "ops/via_float.h"

enum { IMAGES, REGIONS, BATCH_INDICES };

// Without a sampling ratio, a bin takes a sample for each pixel that it spans, so a wild region
// could take for ever.
enum { MOST_SAMPLING_RATIO = 64, MOST_IMAGES_SPANNED = 4, FREE_PIXELS_SPANNED = 1024 };

static bool lower(Graph *graph, Node *node) {
  node->inputs[REGIONS] = emit_cast(graph, node->inputs[REGIONS], LW_FLOAT32);
  node->inputs[BATCH_INDICES] = emit_cast(graph, node->inputs[BATCH_INDICES], LW_INT64);
  return lower_via_float(graph, node);
}

static void infer(Node *node) {
  const RoiAlignParams *params = node->params;
  const Shape *images = &node->inputs[IMAGES]->shape;
  int32_t count = (int32_t)tensor_count(node->inputs[BATCH_INDICES]);
  require(images->rank == 4 && images->dims[1] > 0 && images->dims[2] > 0,
          "the images must have 4 dimensions, and pixels");
  require(shape_equal(&node->inputs[REGIONS]->shape, &SHAPE(count, 4)),
          "each batch index needs a region of 4 coordinates");
  require(params->height > 0 && params->width > 0, "the output's size must be positive");
  require(params->sampling_ratio >= 0 && params->sampling_ratio <= MOST_SAMPLING_RATIO,
          "the sampling ratio must be from 0 to %d", MOST_SAMPLING_RATIO);
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = SHAPE(count, params->height, params->width, images->dims[3]);
}

// `edges` has the region's start and, two places on, its end. Returns false if it is too large.
static bool place_bin(SampleLine *line, const RoiAlignParams *params, const float *edges,
                      int32_t bins, size_t bin) {
  float shift = params->half_pixel ? 0.5f : 0;
  float start = edges[0] * params->spatial_scale - shift;
  float extent = edges[2] * params->spatial_scale - shift - start;
  if (!params->half_pixel && extent < 1) extent = 1;
  line->extent = extent / (float)bins;
  line->start = start + (float)bin * line->extent;
  float samples = params->sampling_ratio ? (float)params->sampling_ratio : ceilf(line->extent);
  float widest = MOST_IMAGES_SPANNED * (float)line->length + FREE_PIXELS_SPANNED;
  if (!params->sampling_ratio && !(extent <= widest)) return false;
  line->samples = (int32_t)MAX(samples, 0);
  return true;
}

// An item is a bin.
static void run(const Work *work, size_t begin, size_t end) {
  const Node *node = work->node;
  const RoiAlignParams *params = node->params;
  const Shape *shape = &node->inputs[IMAGES]->shape;
  size_t height = (size_t)params->height, width = (size_t)params->width;
  size_t channels = (size_t)shape->dims[3], image_floats = shape_product(shape, 1, 4);
  SampleLine rows = {.length = shape->dims[1]}, columns = {.length = shape->dims[2]};
  for (size_t bin = begin; bin < end; bin++) {
    size_t region = bin / width / height;
    const float *edges = (const float *)node->inputs[REGIONS]->data + 4 * region;
    int64_t batch = ((const int64_t *)node->inputs[BATCH_INDICES]->data)[region];
    if (batch < 0 || batch >= shape->dims[0]) {
      work_report(work, "batch index %lld is out of range", batch);
      return;
    }
    if (!place_bin(&rows, params, edges + 1, params->height, bin / width % height) ||
        !place_bin(&columns, params, edges, params->width, bin % width)) {
      work_report(work, "region %lld is too large, or not a number", (int64_t)region);
      return;
    }
    sample_bin(&rows, &columns, channels, params->takes_maximum,
               (float *)node->outputs[0]->data + bin * channels,
               (const float *)node->inputs[IMAGES]->data + (size_t)batch * image_floats);
  }
}

static void prepare(Step *step, const Node *node) {
  const Shape *shape = &node->outputs[0]->shape;
  int side = MAX(((const RoiAlignParams *)node->params)->sampling_ratio, 2);
  step_add_stage(step, run, shape_rows(shape), side * side * (50.0 + shape_last(shape)));
}

const Op op_roi_align = {
    .name = "RoiAlign",
    .params_size = sizeof(RoiAlignParams),
    .flags = OP_NEVER_FOLD, // Its time depends on the data, so no budget can allow for it.
    .required_inputs = 3,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
