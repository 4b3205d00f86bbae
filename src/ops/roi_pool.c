#include "ops/roi_pool.h"

#include <math.h>
#include <string.h>

#include "ops/compose.h"

enum { IMAGE, LEFT, TOP, RIGHT, BOTTOM, REGION_SIZE };

static void infer_roi_pool(Node *node) {
  const RoiPoolParams *params = node->params;
  for (int i = 0; i < 2; i++) require_type(node->inputs[i], LW_FLOAT32);
  const int32_t *regions = dims_of_rank(node->inputs[1], 2, "the regions");
  require(regions[1] == REGION_SIZE && params->height > 0 && params->width > 0,
          "a region is 5 numbers, and has at least one bin");
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = SHAPE(regions[0], params->height, params->width,
                                  dims_of_rank(node->inputs[0], 4, "the input")[3]);
}

typedef struct Bin {
  size_t begin, end;
} Bin;

static size_t clamp_cell(float cell, int32_t length) {
  return cell > 0 ? (size_t)MIN((double)cell, length) : 0;
}

static Bin bin_of(float low, float high, size_t index, int32_t count, int32_t length) {
  float first = roundf(low), size = MAX(roundf(high) - first + 1, 1) / (float)count;
  return (Bin){clamp_cell(first + floorf((float)index * size), length),
               clamp_cell(first + ceilf((float)(index + 1) * size), length)};
}

// An item is one bin.
static void run_roi_pool(const Work *work, size_t begin, size_t end) {
  const RoiPoolParams *params = work->node->params;
  const Tensor *x = work->node->inputs[0];
  const int32_t *dims = x->shape.dims;
  size_t channels = (size_t)dims[3], height = (size_t)params->height, width = (size_t)params->width;
  float scale = params->spatial_scale;
  ElementKernel *maximum = element_kernel(FN_MAXIMUM, LW_FLOAT32);
  for (size_t item = begin; item < end; item++) {
    const float *region =
        (float *)work->node->inputs[1]->data + item / width / height * REGION_SIZE;
    if (!(region[IMAGE] >= 0 && region[IMAGE] < (double)dims[0])) {
      work_report(work, "region %lld is not in any image", (int64_t)(item / width / height));
      return;
    }
    Bin rows = bin_of(region[TOP] * scale, region[BOTTOM] * scale, item / width % height,
                      params->height, dims[1]);
    Bin columns =
        bin_of(region[LEFT] * scale, region[RIGHT] * scale, item % width, params->width, dims[2]);
    float *output = memset((float *)work->node->outputs[0]->data + item * channels, 0,
                           channels * sizeof(float));
    const float *best = NULL;
    for (size_t row = rows.begin; row < rows.end; row++) {
      for (size_t column = columns.begin; column < columns.end; column++, best = output) {
        size_t place = ((size_t)region[IMAGE] * (size_t)dims[1] + row) * (size_t)dims[2] + column;
        const float *cell = (const float *)x->data + place * channels;
        maximum(channels, output, (const void *[]){best ? best : cell, cell},
                &(ElementwiseParams){0});
      }
    }
  }
}

static void prepare_roi_pool(Step *step, const Node *node) {
  const Shape *shape = &node->outputs[0]->shape;
  step_add_stage(step, run_roi_pool, shape_rows(shape), 4.0 * shape_last(shape));
}

const Op op_roi_pool = {"RoiPool",
                        sizeof(RoiPoolParams),
                        OP_NEVER_FOLD,
                        .required_inputs = 2,
                        .infer = infer_roi_pool,
                        .prepare = prepare_roi_pool};
