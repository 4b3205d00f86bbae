// GridSample reads an image at the coordinates in a grid.
#include "kernels/sample.h"
#include "ops/elementwise.h"
#include "ops/spatial.h"
#include "ops/via_float.h"

enum { IMAGE, GRID };

static bool lower(Graph *graph, Node *node) {
  node->inputs[GRID] = emit_cast(graph, node->inputs[GRID], LW_FLOAT32);
  return lower_via_float(graph, node);
}

static void infer(Node *node) {
  const Shape *image = &node->inputs[IMAGE]->shape;
  Shape shape = node->inputs[GRID]->shape;
  int rank = image->rank - 2;
  require(
      rank >= 1 && shape.rank == image->rank && shape.dims[0] == image->dims[0] &&
          shape_last(&shape) == rank,
      "the grid must have the image's rank and batch, and one coordinate for each spatial axis");
  if (rank > MAX_SAMPLED_AXES) fail_unsupported("images have at most 3 dimensions, not %d", rank);
  require(shape_product(image, 1, rank + 1) > 0, "an empty image cannot be sampled");
  shape.dims[rank + 1] = shape_last(image);
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = shape;
}

// An item is an output pixel.
static void run(const Work *work, size_t begin, size_t end) {
  const GridSampler *sampler = work->state;
  const Tensor *images = work->node->inputs[IMAGE], *grid = work->node->inputs[GRID];
  size_t image_floats = shape_product(&images->shape, 1, images->shape.rank);
  size_t pixels = shape_product(&grid->shape, 1, grid->shape.rank - 1);
  for (size_t count; begin < end; begin += count) {
    count = MIN(end - begin, pixels - begin % pixels);
    sample_grid(sampler, count, (float *)work->node->outputs[0]->data + begin * sampler->channels,
                (const float *)images->data + begin / pixels * image_floats,
                (const float *)grid->data + begin * sampler->rank);
  }
}

static void prepare(Step *step, const Node *node) {
  static const int32_t taps[] = {
      [INTERPOLATE_NEAREST] = 1, [INTERPOLATE_LINEAR] = 2, [INTERPOLATE_CUBIC] = 4};
  const GridSampleParams *params = node->params;
  const Shape *image = &node->inputs[IMAGE]->shape;
  GridSampler *sampler = step_state(step, GridSampler);
  *sampler = (GridSampler){.rank = (size_t)image->rank - 2,
                           .channels = (size_t)shape_last(image),
                           .taps = taps[params->interpolation],
                           .align_corners = params->align_corners,
                           .clamps = params->outside == OUTSIDE_BORDER,
                           .reflects = params->outside == OUTSIDE_REFLECTION};
  double corners = 1;
  for (size_t axis = 0; axis < sampler->rank; axis++) {
    sampler->dims[axis] = image->dims[sampler->rank - axis];
    corners *= sampler->taps;
  }
  step_add_stage(step, run, shape_rows(&node->outputs[0]->shape),
                 corners * (15 + (double)sampler->channels / 4));
}

const Op op_grid_sample = {
    .name = "GridSample",
    .params_size = sizeof(GridSampleParams),
    .required_inputs = 2,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
