// Pooling and sampling.
#include "ops/spatial.h"

#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/patches.h"
#include "ops/reduction.h"
#include "ops/reshaping.h"
#include "ops/roi_pool.h"

Window read_window(Call *call) {
  enum { NOT_SET, SAME_UPPER, SAME_LOWER, VALID };
  Shape sizes = axis_list_attribute(call, "kernel_shape");
  Shape strides = axis_list_attribute(call, "strides");
  Shape dilations = axis_list_attribute(call, "dilations");
  Shape pads = axis_list_attribute(call, "pads");
  int automatic = choice_attribute(call, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID");
  int padded = pads.rank / 2;
  int rank = MAX(MAX(sizes.rank, strides.rank), MAX(dilations.rank, padded));
  if (rank > MAX_SPATIAL_RANK) fail_unsupported("windows have at most 3 dimensions, not %d", rank);
  require(!pads.rank || pads.rank == 2 * rank, "there are %d pads for %d axes", pads.rank, rank);

  Window window = window_default();
  if (automatic == SAME_UPPER) window.padding = PADDING_SAME_UPPER;
  if (automatic == SAME_LOWER) window.padding = PADDING_SAME_LOWER;
  for (int i = 0; i < rank; i++) {
    WindowAxis *axis = &window.axes[i];
    if (sizes.rank) axis->size = sizes.dims[i];
    if (strides.rank) axis->stride = strides.dims[i];
    if (dilations.rank) axis->dilation = dilations.dims[i];
    if (automatic != NOT_SET) continue;
    axis->pad_begin = pads.dims[i];
    axis->pad_end = pads.dims[padded + i];
  }
  return window;
}

// ---- Pooling ----

static int window_rank(Call *call) {
  return required_attribute(call, "kernel_shape", ATTRIBUTE_INTS)->count;
}

static PoolParams read_pool(Call *call) {
  require(window_rank(call), "kernel_shape is empty");
  PoolParams params = {read_window(call)};
  params.window.ceil_mode = flag_attribute(call, "ceil_mode");
  return params;
}

static Tensor *pool(Graph *graph, const Op *op, const PoolParams *params, Tensor *x) {
  return to_channels_first(graph, emit(graph, op, params, to_channels_last(graph, x)));
}

static Tensor *average_pool(Call *call) {
  PoolParams params = read_pool(call);
  params.counts_padding = flag_attribute(call, "count_include_pad");
  return pool(call->graph, &op_average_pool, &params, call->inputs[0]);
}

// ONNX counts positions through the whole input, and each plane either by rows or by columns.
static Tensor *maximum_positions(Call *call, const PoolParams *params, bool by_columns) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0], *shape = emit_shape_of(graph, x);
  Tensor *positions = pool(graph, &op_max_pool_positions, params, x);
  Tensor *plane = emit_slice(graph, shape, 0, 2, MAX_RANK), *cells = product_of(graph, plane);
  if (by_columns) {
    Tensor *table = emit_reshape_to(graph, emit_iota(graph, cells), emit_reverse(graph, plane, 0));
    table = emit_as_vector(graph, emit_transpose(graph, table, (Shape){0}));
    positions = emit_gather(graph, table, positions, 0);
  }
  Tensor *images = emit_along_axis(graph, emit_iota(graph, emit_length(graph, x, 0)), x, 0);
  Tensor *channel_count = emit_length(graph, x, 1);
  Tensor *planes = emit_add(graph, emit_multiply(graph, images, channel_count),
                            emit_along_axis(graph, emit_iota(graph, channel_count), x, 1));
  return emit_add(graph, positions, emit_multiply(graph, planes, cells));
}

static Tensor *max_pool(Call *call) {
  PoolParams params = read_pool(call);
  bool by_columns = flag_attribute(call, "storage_order");
  if (wants_output(call, 1)) call->outputs[1] = maximum_positions(call, &params, by_columns);
  return pool(call->graph, &op_max_pool, &params, call->inputs[0]);
}

static Tensor *unpooled_shape(Call *call, const Window *window) {
  Graph *graph = call->graph;
  int64_t strides[MAX_RANK] = {1, 1}, growth[MAX_RANK] = {0};
  int rank = 2 + window_rank(call);
  for (int i = 2; i < rank; i++) {
    const WindowAxis *axis = &window->axes[i - 2];
    strides[i] = axis->stride;
    growth[i] = (int64_t)axis->size - axis->stride - axis->pad_begin - axis->pad_end;
  }
  Tensor *shape = emit_shape_of(graph, call->inputs[0]);
  return emit_add(graph, emit_multiply(graph, shape, constant_ints(graph, strides, rank)),
                  constant_ints(graph, growth, rank));
}

// Positions count through the output, as MaxPool's do through its input.
static Tensor *max_unpool(Call *call) {
  Graph *graph = call->graph;
  Window window = read_window(call);
  Tensor *x = call->inputs[0];
  Tensor *shape = call->inputs[2] ? call->inputs[2] : unpooled_shape(call, &window);
  Tensor *zeros = emit(graph, &op_expand, NULL, emit_number_like(graph, 0, x), shape);
  Tensor *y = emit(graph, &op_scatter_elements, &(ScatterParams){0}, emit_as_vector(graph, zeros),
                   emit_as_vector(graph, call->inputs[1]), emit_as_vector(graph, x));
  return emit_reshape_to(graph, y, shape);
}

static Tensor *reduce_planes(Graph *graph, Reduction reduction, Tensor *x) {
  return emit(graph, &op_reduce, (&(ReduceParams){reduction, .keep_dims = true, .mask = ~3u}), x);
}

static Tensor *global_pool(Call *call) {
  return reduce_planes(call->graph, call->variant, call->inputs[0]);
}

// An average leaves out the cells that ceil_mode adds, so a sum is taken over real zeros instead.
static Tensor *sum_pool(Call *call, Tensor *x) {
  Graph *graph = call->graph;
  PoolParams params = read_pool(call), filled = params;
  filled.counts_padding = true;
  filled.window.ceil_mode = false;
  double cells = 1;
  int rank = window_rank(call);
  for (int i = 0; i < rank; i++) {
    WindowAxis *axis = &filled.window.axes[i];
    cells *= axis->size;
    if (params.window.ceil_mode)
      axis->pad_end = checked_dim((int64_t)axis->pad_end + axis->stride - 1);
  }
  Tensor *means = pool(graph, &op_average_pool, &filled, x);
  if (params.window.ceil_mode) {
    Tensor *shape = emit_shape_of(graph, pool(graph, &op_average_pool, &params, x));
    means = emit(graph, &op_slice, NULL, means, emit_subtract(graph, shape, shape), shape);
  }
  return emit_with_number(graph, FN_MULTIPLY, means, cells);
}

enum { WINDOWED, GLOBAL };

static Tensor *lp_pool(Call *call) {
  Graph *graph = call->graph;
  int power = int_attribute(call, "p", 2);
  Tensor *x = emit_with_number(graph, FN_POWER, emit_unary(graph, FN_ABS, call->inputs[0]), power);
  Tensor *sums = call->variant == GLOBAL ? reduce_planes(graph, REDUCE_SUM, x) : sum_pool(call, x);
  return emit_with_number(graph, FN_POWER, sums, 1.0 / power);
}

// ---- Sampling ----

static Tensor *scale_by(Graph *graph, ResizeParams params, Tensor *x, Tensor *scales) {
  return emit(graph, &op_resize, &params, x, NULL, scales);
}

static bool may_shrink(const Tensor *scales) {
  if (!onnx_is_loaded(scales)) return true;
  for (size_t i = 0; i < tensor_count(scales); i++)
    if (constant_real_at(scales, i) < 1) return true;
  return false;
}

// Upsample, and Resize in opset 10: "nearest" rounds up on axes that shrink and down on the rest.
static Tensor *early_resize(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0], *scales = call->inputs[1];
  if (!scales) {
    const Attribute *list = required_attribute(call, "scales", ATTRIBUTE_FLOATS);
    scales = constant_new(graph, LW_FLOAT32, SHAPE(list->count), list->floats);
  }
  bool is_linear = choice_attribute(call, "mode", "nearest linear bilinear");
  ResizeParams params = {is_linear ? INTERPOLATE_LINEAR : INTERPOLATE_NEAREST,
                         COORDINATES_ASYMMETRIC, NEAREST_CEIL};
  if (!is_linear && call->opset == 10 && may_shrink(scales)) {
    x = scale_by(graph, params, x, emit_with_number(graph, FN_MINIMUM, scales, 1));
    scales = emit_with_number(graph, FN_MAXIMUM, scales, 1);
  }
  params.nearest = NEAREST_FLOOR;
  return scale_by(graph, params, x, scales);
}

static Tensor *resize(Call *call) {
  if (call->opset < 11) return early_resize(call);
  ResizeParams params = {
      choice_attribute(call, "mode", "nearest linear cubic"),
      choice_attribute(call, "coordinate_transformation_mode",
                       "half_pixel half_pixel_symmetric pytorch_half_pixel tf_half_pixel_for_nn "
                       "align_corners asymmetric tf_crop_and_resize"),
      choice_attribute(call, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"),
      choice_attribute(call, "keep_aspect_ratio_policy", "stretch not_larger not_smaller"),
      flag_attribute(call, "antialias"),
      flag_attribute(call, "exclude_outside"),
      float_attribute(call, "cubic_coeff_a", -0.75f),
      float_attribute(call, "extrapolation_value", 0)};
  Tensor **inputs = call->inputs;
  return emit(call->graph, &op_resize, &params, inputs[0],
              params.coordinates == COORDINATES_CROP ? inputs[1] : NULL, inputs[2], inputs[3],
              ints_attribute(call, "axes"));
}

static Tensor *apply_channels_last(Call *call, const Op *op, const void *params) {
  call->inputs[0] = to_channels_last(call->graph, call->inputs[0]);
  return to_channels_first(call->graph, apply(call, op, params));
}

static Tensor *grid_sample(Call *call) {
  static const uint8_t modes[] = {INTERPOLATE_LINEAR, INTERPOLATE_LINEAR, INTERPOLATE_NEAREST,
                                  INTERPOLATE_CUBIC, INTERPOLATE_CUBIC};
  GridSampleParams params = {
      modes[choice_attribute(call, "mode", "linear bilinear nearest cubic bicubic")],
      choice_attribute(call, "padding_mode", "zeros border reflection"),
      flag_attribute(call, "align_corners")};
  return apply_channels_last(call, &op_grid_sample, &params);
}

static Tensor *roi_align(Call *call) {
  RoiAlignParams params = {int_attribute(call, "output_height", 1),
                           int_attribute(call, "output_width", 1),
                           int_attribute(call, "sampling_ratio", 0),
                           float_attribute(call, "spatial_scale", 1),
                           choice_attribute(call, "mode", "avg max"),
                           call->opset >= 16 &&
                               !choice_attribute(call, "coordinate_transformation_mode",
                                                 "half_pixel output_half_pixel")};
  return apply_channels_last(call, &op_roi_align, &params);
}

static Tensor *roi_pool(Call *call) {
  Shape bins = axis_list_attribute(call, "pooled_shape");
  require(bins.rank == 2, "pooled_shape must have 2 entries");
  RoiPoolParams params = {bins.dims[0], bins.dims[1], float_attribute(call, "spatial_scale", 1)};
  return apply_channels_last(call, &op_roi_pool, &params);
}

static Tensor *affine_grid(Call *call) {
  return apply(call, &op_affine_grid, &(AffineGridParams){flag_attribute(call, "align_corners")});
}

static Tensor *columns_to_image(Call *call) {
  Window window = read_window(call);
  return apply(call, &op_fold_patches, &window);
}

const OperatorRow onnx_spatial_rows[] = {
    {"AffineGrid", affine_grid, 2, 2},
    {"AveragePool", average_pool, 1, 1},
    {"Col2Im", columns_to_image, 3, 3},
    {"GlobalAveragePool", global_pool, 1, 1, REDUCE_MEAN},
    {"GlobalLpPool", lp_pool, 1, 1, GLOBAL},
    {"GlobalMaxPool", global_pool, 1, 1, REDUCE_MAXIMUM},
    {"GridSample", grid_sample, 2, 2},
    {"LpPool", lp_pool, 1, 1, WINDOWED},
    {"MaxPool", max_pool, 1, 1},
    {"MaxRoiPool", roi_pool, 2, 2},
    {"MaxUnpool", max_unpool, 2, 3},
    {"Resize", resize, 1, 4},
    {"RoiAlign", roi_align, 3, 3},
    {"Upsample", early_resize, 1, 2},
    {"com.microsoft:GridSample", grid_sample, 2, 2},
    {0},
};
