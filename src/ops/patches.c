#include "ops/patches.h"

#include "ops/compose.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/spatial.h"

// 0, step, 2 * step and so on, along one axis of a tensor of this rank.
static Tensor *ramp(Graph *graph, int32_t count, int64_t step, int axis, int rank) {
  Shape shape = SHAPE(count);
  for (int i = axis + 1; i < rank; i++) shape_append(&shape, 1);
  Tensor *steps = emit_iota(graph, constant_int(graph, count));
  return emit_reshape(graph, emit_multiply(graph, steps, constant_int(graph, step)), shape);
}

// Along one spatial axis, the image's cell under each tap of the window in each of its places. The
// result broadcasts to [window's axes..., places' axes...].
static Tensor *tap_cells(Graph *graph, const Window *window, const Shape *places, int axis) {
  const WindowAxis *along = &window->axes[axis];
  int rank = places->rank - 2;
  Tensor *taps = ramp(graph, along->size, along->dilation, axis, 2 * rank);
  Tensor *starts = ramp(graph, places->dims[axis + 1], along->stride, rank + axis, 2 * rank);
  return emit_with_number(graph, FN_SUBTRACT, emit_add(graph, taps, starts), along->pad_begin);
}

// Columns are added to a padded image, which is then cropped.
static bool lower_fold_patches(Graph *graph, Node *node) {
  Tensor *columns = node->inputs[0];
  const int32_t *dims = dims_of_rank(columns, 3, "the columns");
  Shape size = constant_shape(node->inputs[1]), taps = constant_shape(node->inputs[2]);
  require(size.rank == taps.rank, "the image and the window differ in rank");
  Window window = *(const Window *)node->params;
  Shape image = SHAPE(1);
  for (int i = 0; i < size.rank; i++) shape_append(&image, size.dims[i]);
  shape_append(&image, 1);
  for (int i = 0; i < MIN(size.rank, MAX_SPATIAL_RANK); i++) window.axes[i].size = taps.dims[i];
  Shape places = window_resolve(&window, &image);
  int32_t tap_count = (int32_t)shape_count(&taps);
  require(dims[1] % tap_count == 0 && shape_count(&places) == (size_t)dims[2],
          "the columns do not fit the image and the window");

  Shape padded = SHAPE(dims[0], dims[1] / tap_count);
  int64_t crops[2 * MAX_RANK] = {0};
  Tensor *cells = constant_int(graph, 0);
  for (int i = 0; i < size.rank; i++) {
    WindowAxis *axis = &window.axes[i];
    int32_t length = size.dims[i] + axis->pad_begin + axis->pad_end;
    shape_append(&padded, length);
    crops[2 + i] = -axis->pad_begin;
    crops[image.rank + 2 + i] = -axis->pad_end;
    axis->pad_begin = 0;
    cells = emit_add(graph, emit_with_number(graph, FN_MULTIPLY, cells, length),
                     tap_cells(graph, &window, &places, i));
  }
  Shape planes =
      SHAPE((int32_t)shape_product(&padded, 0, 2), (int32_t)shape_product(&padded, 2, padded.rank));
  Tensor *updates =
      emit_reshape(graph, columns, SHAPE(planes.dims[0], (int32_t)tensor_count(cells)));
  Tensor *sums = emit(graph, &op_scatter_elements, (&(ScatterParams){1, SCATTER_ADD}),
                      emit_broadcast(graph, emit_number_like(graph, 0, columns), planes),
                      emit_broadcast(graph, emit_as_vector(graph, cells), updates->shape), updates);
  return lowered_to(node, emit(graph, &op_pad, &(PadParams){PAD_CONSTANT},
                               emit_reshape(graph, sums, padded),
                               constant_ints(graph, crops, 2 * image.rank)));
}

const Op op_fold_patches = {"FoldPatches", sizeof(Window), .required_inputs = 3,
                            .known_inputs = INPUT_BIT(1) | INPUT_BIT(2),
                            .lower = lower_fold_patches};

// From cells of an axis of this length to the range -1 to 1.
static Tensor *normalize_cells(Graph *graph, Tensor *cells, int32_t length, bool align_corners) {
  double step = 2.0 / (align_corners ? MAX(length - 1, 1) : length);
  return emit_with_number(graph, FN_ADD, emit_with_number(graph, FN_MULTIPLY, cells, step),
                          align_corners ? -1 : step / 2 - 1);
}

// Each output cell gets a patch of samples of its own, which an ordinary convolution then covers.
static bool lower_deformable_conv(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0], *filter = node->inputs[1], *mask = optional_input(node, 3);
  const int32_t *dims = dims_of_rank(x, 4, "the input"),
                *weights = dims_of_rank(filter, 4, "the filter");
  Window window = *(const Window *)node->params;
  for (int i = 0; i < 2; i++) window.axes[i].size = weights[2 + i];
  Shape places = window_resolve(&window, &SHAPE(1, dims[2], dims[3], 1));
  int32_t batch = dims[0], channels = dims[1], height = places.dims[1], width = places.dims[2];
  int32_t taps = checked_dim((int64_t)weights[2] * weights[3]),
          cells = (int32_t)shape_count(&places);
  int32_t groups = dims_of_rank(node->inputs[2], 4, "the offsets")[1] / taps / 2;
  require(groups && channels % groups == 0, "the offsets do not fit the filter and the channels");
  int32_t images = checked_dim((int64_t)batch * groups);

  Tensor *offsets =
      emit_reshape(graph, node->inputs[2], SHAPE(images, weights[2], weights[3], 2, height, width));
  Tensor *grid = NULL;
  for (int axis = 1; axis >= 0; axis--) {
    Tensor *moved = emit_add(graph, emit_pick(graph, offsets, 3, axis),
                             emit_cast(graph, tap_cells(graph, &window, &places, axis), x->type));
    moved = normalize_cells(graph, moved, dims[2 + axis], false);
    grid = emit_join(graph, grid, emit_reshape(graph, moved, SHAPE(images, taps, cells, 1)), -1);
  }
  x = emit_reshape(graph, x, SHAPE(images, channels / groups, dims[2], dims[3]));
  Tensor *samples = emit(graph, &op_grid_sample, &(GridSampleParams){INTERPOLATE_LINEAR},
                         emit(graph, &op_channels_last, NULL, x), grid);
  if (mask)
    samples =
        emit_multiply(graph, samples, emit_reshape(graph, mask, SHAPE(images, taps, cells, 1)));

  samples = emit_reshape(graph, samples, SHAPE(batch, groups, taps, cells, channels / groups));
  samples =
      emit_reshape(graph, emit_transpose(graph, samples, SHAPE(0, 3, 2, 1, 4)),
                   SHAPE(batch, checked_dim((int64_t)cells * weights[2]), weights[3], channels));
  ConvParams params = {window_default(), FILTER_OIS};
  params.window.axes[0].stride = weights[2];
  Tensor *y = emit_reshape(graph, emit(graph, &op_conv, &params, samples, filter),
                           SHAPE(batch, height, width, weights[0]));
  return lowered_to(node, emit(graph, &op_channels_first, NULL, y));
}

const Op op_deformable_conv = {"DeformableConv", sizeof(Window), .required_inputs = 3,
                               .lower = lower_deformable_conv};

static bool lower_affine_grid(Graph *graph, Node *node) {
  Tensor *transforms = node->inputs[0];
  Shape shape = constant_shape(node->inputs[1]);
  int rank = shape.rank - 2;
  const int32_t *dims = dims_of_rank(transforms, 3, "the transforms");
  require(rank > 0 && dims[1] == rank && dims[2] == rank + 1,
          "the transforms do not fit the shape");
  Shape column = SHAPE(dims[0]);
  for (int i = 0; i < rank; i++) shape_append(&column, 1);
  shape_append(&column, rank);

  // Coordinates are listed from the last axis to the first.
  Tensor *grid = emit_reshape(graph, emit_pick(graph, transforms, 2, rank), column);
  for (int i = 0; i < rank; i++) {
    int32_t length = shape.dims[2 + i];
    Tensor *cells = emit_cast(graph, ramp(graph, length, 1, i, rank + 1), transforms->type);
    cells = normalize_cells(graph, cells, length,
                            ((const AffineGridParams *)node->params)->align_corners);
    Tensor *direction = emit_reshape(graph, emit_pick(graph, transforms, 2, rank - 1 - i), column);
    grid = emit_add(graph, grid, emit_multiply(graph, cells, direction));
  }
  return lowered_to(node, grid);
}

const Op op_affine_grid = {"AffineGrid", sizeof(AffineGridParams), .required_inputs = 2,
                           .known_inputs = INPUT_BIT(1), .lower = lower_affine_grid};
