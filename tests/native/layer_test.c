// Every routine that runs a layer, against one plain loop: random shapes round each edge of a tile,
// strided tensors, every epilogue, and items handed out in random ranges.
#include <math.h>
#include <string.h>

#include "check.h"
#include "graph/constant.h"
#include "graph/step.h"
#include "kernels/convert.h"
#include "kernels/pairs.h"
#include "ops/layer.h"

enum { SPARE_CHANNELS = 3 };

typedef struct Case {
  Arena arena;
  Graph graph;
  LayerParams params;
  Tensor *inputs[LAYER_INPUTS];
  Tensor *output;
  WeightSource source; // [outputs, depth]
  int32_t groups;
  const char *routine;
  bool is_balanced;
} Case;

static bool one_in(int chances) {
  return random_int(1, chances) == 1;
}

static int32_t pick(const int32_t *choices, size_t count) {
  return choices[random_int(0, (int32_t)count - 1)];
}
#define PICK(...) pick((int32_t[]){__VA_ARGS__}, COUNT_OF(((int32_t[]){__VA_ARGS__})))

// Bytes are often all at their extremes, where a saturating dot would be wrong.
static void fill_randomly(Type type, void *data, size_t count, float low, float high) {
  int extreme = one_in(3) ? PICK(0x7f, 0x80, 0xff, 0x00) : -1;
  for (size_t i = 0; i < count; i++) {
    if (type_is_float(type)) {
      // Some are denormal in float16, and now and then one is too large to be raised.
      float value[OVERREAD_BYTES] = {random_float(low, high) *
                                     (type_is_half(type) && one_in(9) ? 1e-5f : 1)};
      if (type_is_half(type) && extreme == 0 && i == 0) *value = 70;
      convert_elements(1, type, (char *)data + i * type_size(type), LW_FLOAT32, value);
    } else
      ((uint8_t *)data)[i] = (uint8_t)(extreme >= 0 && !one_in(9) ? extreme : (int)random_bits());
  }
}

static Tensor *random_constant(Case *test, Type type, Shape shape, float low, float high) {
  Tensor *constant = constant_new(&test->graph, type, shape, NULL);
  size_t count = type_is_4_bit(type) ? tensor_bytes(constant) : tensor_count(constant);
  fill_randomly(type, constant->data, count, low, high);
  return constant;
}

// Whatever lies between a strided tensor's rows is NaN, or 0xff.
static void give_memory(Tensor *tensor, bool is_filled) {
  size_t columns = (size_t)shape_last(&tensor->shape), size = type_size(tensor->type);
  size_t rows = shape_rows(&tensor->shape);
  tensor->row_stride = columns + (one_in(3) ? SPARE_CHANNELS : 0);
  tensor->data =
      guarded_with_slack(((rows - 1) * tensor->row_stride + columns) * size, OVERREAD_BYTES);
  for (size_t row = 0; row < rows && is_filled; row++)
    fill_randomly(tensor->type, (char *)tensor->data + row * tensor->row_stride * size, columns, -1,
                  1);
}

static Tensor *random_activation(Case *test, Type type, Shape shape) {
  Tensor *tensor = graph_tensor(&test->graph);
  tensor->type = type;
  tensor->shape = shape;
  give_memory(tensor, true);
  return tensor;
}

static Tensor *maybe_per_column(Case *test, float low, float high) {
  if (one_in(2)) return NULL;
  return random_constant(test, LW_FLOAT32, SHAPE(one_in(4) ? 1 : test->params.outputs), low, high);
}

// `window` has its sizes, and `input` is [images, spatial..., channels].
static void begin_case(Case *test, Window window, Shape input, int32_t groups, int32_t outputs,
                       Type input_type, Type weight_type) {
  *test = (Case){.groups = groups};
  test->graph = (Graph){.arena = &test->arena, .model_arena = &test->arena, .is_concrete = true};
  int32_t depth = shape_last(&input) / groups;
  for (int i = 0; i < input.rank - 2; i++) depth *= window.axes[i].size;
  test->params = layer_params((size_t)outputs, (size_t)depth);
  test->params.window = window;
  test->params.window_rank = input.rank - 2;
  test->params.takes_integers = input_type != LW_FLOAT32;
  test->inputs[LAYER_X] = random_activation(test, input_type, input);

  WeightSource *source = &test->source;
  source->values = random_constant(test, weight_type, SHAPE(outputs, depth), -1, 1);
  source->layout = matrix_layout(&source->values->shape, true);
  if (type_is_float(weight_type)) return;
  source->block_size = input_type == LW_FLOAT32 && one_in(2) ? PICK(8, 32) : 0;
  int32_t blocks = source->block_size ? (depth - 1) / source->block_size + 1 : 1;
  source->scale = random_constant(test, LW_FLOAT32, SHAPE(outputs, blocks), 0.001f, 0.01f);
  if (one_in(2))
    source->zero_point = random_constant(test, weight_type, SHAPE(outputs, blocks), 0, 0);
}

static void choose_epilogue(Case *test) {
  LayerParams *params = &test->params;
  Tensor **inputs = test->inputs, *x = inputs[LAYER_X];
  if (params->takes_integers) {
    Shape samples = SHAPE(one_in(3) ? x->shape.dims[0] : 1);
    inputs[LAYER_X_ZERO_POINT] = random_constant(test, x->type, samples, 0, 0);
    params->output_type = (Type)PICK(LW_INT32, LW_FLOAT32, LW_INT8, LW_UINT8);
    if (params->output_type == LW_INT32) return;
    inputs[LAYER_X_SCALE] = random_constant(test, LW_FLOAT32, samples, 0.001f, 0.01f);
    params->output_scale = one_in(8) ? 1e-9f : random_float(0.002f, 0.1f);
    params->ties_to_even = one_in(2);
    params->output_zero_point = random_int(0, 255) - (params->output_type == LW_INT8 ? 128 : 0);
  }
  inputs[LAYER_SCALE] = maybe_per_column(test, -2, 2);
  inputs[LAYER_BIAS] = maybe_per_column(test, -1, 1);
  if (one_in(2)) params->low = random_float(-1, 0);
  if (one_in(2)) params->high = random_float(0, 2);
  if (params->output_type != LW_FLOAT32) return;
  params->has_activation = one_in(4);
  params->activation.function = FN_ABS;
}

static void add_dense_extras(Case *test, Node *node) {
  if (test->params.output_type != LW_FLOAT32 || layer_is_depthwise(node)) return;
  node->inputs[LAYER_SLOPE] = test->inputs[LAYER_SLOPE] = maybe_per_column(test, -1, 1);
  if (one_in(2)) return;
  Shape shape = test->output->shape;
  int32_t *channels = &shape.dims[shape.rank - 1];
  if (*channels > 4 && one_in(2)) *channels = 4 * random_int(1, *channels / 4);
  node->inputs[LAYER_RESIDUAL] = test->inputs[LAYER_RESIDUAL] =
      random_activation(test, LW_FLOAT32, shape);
}

static void run_layer(Case *test, bool has_extras) {
  WeightSource source = test->source;
  source.values->storage = arena_new(&test->arena, Storage);
  test->params.weights = weights_pack(&test->graph, &source);
  test->is_balanced = test->params.weights->panels.pair_sums;
  // With no arena to widen them into, narrow weights are expanded block by block.
  if (source.values->type != LW_FLOAT32 && one_in(2)) test->params.weights->arena = NULL;
  test->output =
      emit_node(&test->graph, &op_layer, &test->params, test->inputs, LAYER_INPUTS, 1)[0];
  Node *node = test->output->producer;
  test->params = *(LayerParams *)node->params;
  if (has_extras) add_dense_extras(test, node);
  give_memory(test->output, false);

  Step step = {.node = node, .arena = &test->arena, .model_arena = &test->arena};
  step_prepare(&step);
  test->routine = step.routine;
  Work work = {.node = node,
               .scratch = guarded_with_slack(step.scratch_bytes, OVERREAD_BYTES),
               .thread_scratch = guarded_with_slack(step.thread_scratch_bytes, OVERREAD_BYTES)};
  size_t bytes = ((shape_rows(&test->output->shape) - 1) * test->output->row_stride +
                  (size_t)test->params.outputs) *
                 type_size(test->output->type);
  void *first_result = NULL;
  for (int pass = 0; pass < 2; pass++) {
    for (const Stage *stage = step.stages; stage < step.stages + step.stage_count; stage++) {
      work.state = stage_state(&step, stage);
      for (size_t end = stage->items, begin; end > 0; end = begin) {
        begin = pass ? (size_t)random_int(0, (int32_t)end - 1) : 0;
        stage->run(&work, begin, end);
      }
    }
    if (pass) break;
    first_result = arena_copy(&test->arena, test->output->data, bytes);
    memset(test->output->data, 0xff, bytes);
  }
  CHECK_BYTES(test->output->data, first_result, bytes);
}

// ---- The plain loop ----

static double element(const Tensor *tensor, size_t row, size_t column) {
  size_t index = row * tensor->row_stride + column;
  if (!type_is_float(tensor->type)) return (double)integer_at(tensor->type, tensor->data, index);
  if (tensor->type == LW_FLOAT32) return ((const float *)tensor->data)[index];
  float value;
  convert_elements(1, LW_FLOAT32, &value, tensor->type, (const uint16_t *)tensor->data + index);
  return value;
}

// For tensors with one element, or one for each `index`.
static double entry(const Tensor *tensor, size_t index, double absent) {
  return tensor ? element(tensor, 0, index % tensor_count(tensor)) : absent;
}

static double weight_at(const Case *test, size_t column, size_t row) {
  const WeightSource *source = &test->source;
  size_t block = source->block_size ? row / (size_t)source->block_size : 0;
  double value = element(source->values, column, row);
  if (source->zero_point) value -= element(source->zero_point, column, block);
  bool is_scaled = source->scale && test->params.output_type != LW_INT32;
  return is_scaled ? value * element(source->scale, column, block) : value;
}

// The input pixel under a cell of an output pixel's window, or -1 in the padding.
static int64_t pixel_under(const Case *test, size_t pixel, size_t cell) {
  const Shape *input = &test->inputs[LAYER_X]->shape, *output = &test->output->shape;
  int64_t found = 0, step = 1;
  for (int i = test->params.window_rank - 1; i >= 0; i--) {
    const WindowAxis *axis = &test->params.window.axes[i];
    int64_t position = (int64_t)(pixel % (size_t)output->dims[i + 1]) * axis->stride +
                       (int64_t)(cell % (size_t)axis->size) * axis->dilation - axis->pad_begin;
    if (position < 0 || position >= input->dims[i + 1]) return -1;
    found += position * step;
    step *= input->dims[i + 1];
    pixel /= (size_t)output->dims[i + 1];
    cell /= (size_t)axis->size;
  }
  return found + (int64_t)pixel * step;
}

static double expected_at(const Case *test, size_t pixel, size_t column, double *magnitude) {
  const LayerParams *params = &test->params;
  Tensor *const *inputs = test->inputs;
  size_t group_inputs = (size_t)layer_group_inputs(params);
  size_t first_input = column / (size_t)(params->outputs / test->groups) * group_inputs;
  size_t image = pixel / (shape_rows(&test->output->shape) / (size_t)test->output->shape.dims[0]);
  double scale = entry(inputs[LAYER_X_SCALE], image, 1) * entry(inputs[LAYER_SCALE], column, 1);
  double zero_point = entry(inputs[LAYER_X_ZERO_POINT], image, 0), sum = 0;
  for (size_t cell = 0; cell < (size_t)params->depth / group_inputs; cell++) {
    int64_t under = pixel_under(test, pixel, cell);
    for (size_t i = 0; i < group_inputs && under >= 0; i++)
      sum += (element(inputs[LAYER_X], (size_t)under, first_input + i) - zero_point) *
             weight_at(test, column, cell * group_inputs + i);
  }
  *magnitude = 2 + fabs(sum * scale) + sqrt(params->depth);
  double y = sum * scale + entry(inputs[LAYER_BIAS], column, 0);
  const Tensor *residual = inputs[LAYER_RESIDUAL];
  if (residual && column < (size_t)shape_last(&residual->shape))
    y += element(residual, pixel, column);
  y = fmin(fmax(y, params->low), params->high);
  if (y < 0) y *= entry(inputs[LAYER_SLOPE], column, 1);
  return params->has_activation ? fabs(y) : y;
}

static void check_output(const Case *test) {
  const Tensor *output = test->output;
  size_t rows = shape_rows(&output->shape), columns = (size_t)test->params.outputs;
  // Winograd's transforms amplify rounding errors about tenfold.
  double precision = strstr(test->routine, "Winograd") ? 2e-5 : 2e-6;
  for (size_t row = 0; row < rows; row++) {
    for (size_t column = 0; column < columns; column++) {
      double magnitude, expected = expected_at(test, row, column, &magnitude);
      double tolerance = output->type == LW_INT32 ? 0 : magnitude * precision;
      if (type_is_8_bit_integer(output->type)) {
        double lowest = output->type == LW_INT8 ? -128 : 0;
        expected = expected / test->params.output_scale + test->params.output_zero_point;
        expected = fmin(fmax(expected, lowest), lowest + 255);
        tolerance = 0.501;
      }
      CHECK_NEAR(element(output, row, column), expected, tolerance);
    }
    const uint8_t *gap =
        (uint8_t *)output->data + (row * output->row_stride + columns) * type_size(output->type);
    for (size_t i = 0;
         row + 1 < rows && i < (output->row_stride - columns) * type_size(output->type); i++)
      CHECK_EQUAL(gap[i], 0xff);
  }
}

// Returns the name of the routine that ran.
static const char *finish_case(Case *test) {
  choose_epilogue(test);
  run_layer(test, true);
  check_output(test);
  arena_clear(&test->arena);
  release_buffers();
  return test->routine;
}

static const char *check_layer(Window window, Shape input, int32_t groups, int32_t outputs,
                               Type input_type, Type weight_type) {
  const WindowAxis *x = &window.axes[MAX(input.rank - 3, 0)];
  describe_case("%s%s by %s, %d groups, %d outputs, last window axis %d/%d/%d padded %d+%d",
                type_name(input_type), shape_text(&input).text, type_name(weight_type), groups,
                outputs, x->size, x->stride, x->dilation, x->pad_begin, x->pad_end);
  Case test;
  begin_case(&test, window, input, groups, outputs, input_type, weight_type);
  return finish_case(&test);
}

static Type random_byte_type(void) {
  return one_in(2) ? LW_INT8 : LW_UINT8;
}

// Gives `input` spatial dimensions on which the window fits.
static Window random_window(Shape *input, int rank, int32_t square_size, int32_t most_stride,
                            int32_t most_length) {
  Window window = window_default();
  *input = SHAPE(random_int(1, 2));
  for (int i = 0; i < rank; i++) {
    WindowAxis *axis = &window.axes[i];
    *axis =
        (WindowAxis){square_size ? square_size : PICK(1, 2, 3, 3, 5), random_int(1, most_stride),
                     PICK(1, 1, 1, 2, 3), PICK(0, 1, 1, 2, 4), PICK(0, 1, 1, 2, 4)};
    shape_append(input, MAX(1, window_extent(axis) - axis->pad_begin - axis->pad_end) +
                            random_int(0, i == rank - 1 ? most_length : MIN(most_length, 9)));
  }
  return window;
}

TEST(products_at_every_edge_of_a_tile) {
  for (int32_t rows = 1; rows <= 14; rows++)
    for (int32_t outputs = 1; outputs <= 41; outputs += outputs < 18 ? 1 : 7) {
      Shape input = SHAPE(rows, random_int(1, 37));
      check_layer(window_default(), input, 1, outputs, LW_FLOAT32, LW_FLOAT32);
      check_layer(window_default(), input, 1, outputs, random_byte_type(), random_byte_type());
    }
}

TEST(products_of_several_blocks_and_chunks) {
  static const int32_t sizes[][3] = {{205, 33, 11}, {97, 64, 20}, {1, 700, 150}, {13, 1100, 60},
                                     {2, 9, 1100},  {61, 50, 1},  {31, 41, 10},  {29, 70, 3}};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    Shape input = SHAPE(sizes[i][0], sizes[i][1]);
    check_layer(window_default(), input, 1, sizes[i][2], LW_FLOAT32, LW_FLOAT32);
    check_layer(window_default(), input, 1, sizes[i][2], random_byte_type(), random_byte_type());
  }
}

TEST(products_with_pruned_weights) {
  for (int turn = 0; turn < 30; turn++) {
    Case test;
    Shape input = SHAPE(random_int(56, 100), random_int(40, 75));
    describe_case("%s", shape_text(&input).text);
    begin_case(&test, window_default(), input, 1, random_int(30, 50), LW_FLOAT32, LW_FLOAT32);
    for (size_t i = 0; i < tensor_count(test.source.values); i++)
      if (!one_in(turn % 2 ? 8 : 60)) ((float *)test.source.values->data)[i] = 0;
    CHECK(strstr(finish_case(&test), "sparse"));
  }
}

TEST(float_inputs_by_narrow_weights) {
  for (int turn = 0; turn < 240; turn++)
    check_layer(window_default(), SHAPE(PICK(1, 1, 2, 7, 25), 2 * random_int(1, 50)), 1,
                random_int(1, 40), LW_FLOAT32,
                (Type)PICK(LW_INT8, LW_UINT8, LW_INT4, LW_UINT4, LW_FLOAT16, LW_BFLOAT16));
}

TEST(single_rows_by_4_bit_weights) {
  for (int turn = 0; turn < 100; turn++)
    check_layer(window_default(), SHAPE(random_int(1, 2), 8 * random_int(1, 40)), 1,
                random_int(1, 30), LW_FLOAT32, one_in(2) ? LW_INT4 : LW_UINT4);
}

TEST(convolutions_in_one_to_three_dimensions) {
  for (int turn = 0; turn < 240; turn++) {
    Shape input;
    int rank = PICK(1, 2, 2, 2, 3);
    Window window = random_window(&input, rank, 0, 3, rank == 3 ? 2 : 9);
    int32_t groups = PICK(1, 1, 1, 2, 3);
    shape_append(&input, groups * random_int(groups > 1 ? 2 : 1, 6));
    bool is_float = turn % 2;
    check_layer(window, input, groups, groups * random_int(1, rank == 3 ? 3 : 12),
                is_float ? LW_FLOAT32 : random_byte_type(),
                is_float ? LW_FLOAT32 : random_byte_type());
  }
}

TEST(depthwise_convolutions) {
  for (int turn = 0; turn < 300; turn++) {
    Shape input;
    Window window = random_window(&input, PICK(1, 2, 2, 2), PICK(0, 3, 3, 5, 7), PICK(1, 2, 2, 3),
                                  PICK(3, 3, 12, 12, 90));
    int32_t channels = random_int(2, input.dims[input.rank - 1] > 20 ? 6 : 36);
    shape_append(&input, channels);
    bool is_float = turn % 2;
    const char *routine =
        check_layer(window, input, channels, channels, is_float ? LW_FLOAT32 : random_byte_type(),
                    is_float ? (Type)PICK(LW_FLOAT32, LW_FLOAT16) : random_byte_type());
    CHECK(strstr(routine, "Depthwise"));
  }
}

TEST(winograd_convolutions) {
  int transformed = 0;
  for (int turn = 0; turn < 40; turn++) {
    Shape input;
    Window window = random_window(&input, PICK(1, 2, 2), PICK(3, 3, 3, 5, 7), 1, 20);
    input.dims[input.rank - 1] += input.rank == 2 ? 60 : 8;
    if (one_in(5)) window.axes[random_int(0, 1)].size = 1;
    bool is_wide = turn % 10 == 0 && window.axes[1].size <= 3;
    shape_append(&input, random_int(23, 29));
    const char *routine =
        check_layer(window, input, 1, is_wide ? 133 : random_int(21, 33), LW_FLOAT32, LW_FLOAT32);
    transformed += strstr(routine, "Winograd") != NULL;
  }
  CHECK(transformed >= 15);
}

TEST(winograd_filters_in_pieces) {
  int transformed = 0;
  for (int turn = 0; turn < 40; turn++) {
    Shape input;
    Window window = random_window(&input, PICK(1, 1, 2), 3, 1, 9);
    int last = input.rank - 2;
    window.axes[last].size = random_int(4, 22);
    input.dims[last + 1] +=
        (window.axes[last].size + PICK(10, 50, 300)) * window.axes[last].dilation;
    shape_append(&input, PICK(12, 16, 18));
    const char *routine = check_layer(window, input, 1, random_int(15, 24), LW_FLOAT32, LW_FLOAT32);
    transformed += strstr(routine, "Winograd") != NULL;
  }
  CHECK(transformed >= 15);
}

// ---- Pairs, which must meet the same bounds as plain sums ----

TEST(products_in_pairs) {
  static const int32_t sizes[][3] = {{12, 96, 96}, {15, 100, 91}, {113, 64, 170}, {1, 92, 100},
                                     {7, 108, 83}, {13, 52, 530}, {30, 1504, 97}, {27, 128, 76}};
  pairs_enable(true);
  for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++) {
    const int32_t *size = sizes[i / 3];
    check_layer(window_default(), SHAPE(size[0], size[1]), 1, size[2], LW_FLOAT32,
                i % 3 ? LW_FLOAT32 : LW_FLOAT16);
  }
  for (int turn = 0; turn < 12; turn++) {
    Shape input;
    Window window = random_window(&input, PICK(1, 2), 3, 2, 7);
    int32_t groups = PICK(1, 1, 1, 2);
    shape_append(&input, groups * PICK(32, 34, 96));
    check_layer(window, input, groups, groups * random_int(90, 99), LW_FLOAT32, LW_FLOAT32);
  }
  pairs_enable(false);
}

typedef enum Unevenness {
  ROWS_OF_ANY_SIZE,
  COLUMNS_OF_ANY_SIZE,
  FEATURE_IN_OTHER_UNITS,
  ZERO_ROWS_AND_COLUMNS,
  NUMBERS_THAT_ARE_NOT_FINITE,
  BANDED_WEIGHTS,
  COSINE_BASIS,
  UNEVENNESS_COUNT
} Unevenness;

static float any_size(size_t index) {
  return powf(10, (float)(index * 7 % 61) - 30);
}

static float input_factor(Unevenness kind, size_t row, size_t feature) {
  switch (kind) {
  case ROWS_OF_ANY_SIZE: return row < 20 ? any_size(row) : 1 << row % 4 * 9;
  case FEATURE_IN_OTHER_UNITS: return feature == 5 ? 1e6f : 1;
  case ZERO_ROWS_AND_COLUMNS: return row % 9 != 2;
  case NUMBERS_THAT_ARE_NOT_FINITE:
    return feature != 7 ? 1 : row == 2 ? INFINITY : row == 9 ? NAN : 1;
  case BANDED_WEIGHTS: return powf(10, (float)feature / -8);
  default: return 1;
  }
}

static float distort_weight(Unevenness kind, float weight, size_t column, size_t feature) {
  switch (kind) {
  case COLUMNS_OF_ANY_SIZE: return weight * any_size(column);
  case FEATURE_IN_OTHER_UNITS: return feature == 5 ? weight * 1e-6f : weight;
  case ZERO_ROWS_AND_COLUMNS: return column % 9 == 2 ? 0 : weight;
  case BANDED_WEIGHTS: return feature / 8 == column / 8 ? weight : 0;
  case COSINE_BASIS: return cosf(0.03f * (float)(column * feature));
  default: return weight;
  }
}

// Each sum is held to the size of its own terms, with no bias to hide the error of a small one.
static void check_bare_product(Case *test) {
  run_layer(test, false);
  const Tensor *x = test->inputs[LAYER_X];
  size_t depth = (size_t)test->params.depth;
  for (size_t row = 0; row < shape_rows(&x->shape); row++)
    for (size_t column = 0; column < (size_t)test->params.outputs; column++) {
      double sum = 0, squares = 0;
      for (size_t i = 0; i < depth; i++) {
        double term = element(x, row, i) * ((float *)test->source.values->data)[column * depth + i];
        sum += term;
        squares += term * term;
      }
      CHECK_NEAR(element(test->output, row, column), sum, 6e-6 * sqrt(squares));
    }
  arena_clear(&test->arena);
  release_buffers();
}

TEST(pairs_are_accurate_on_uneven_numbers) {
  enum { ROWS = 40, SIZE = 104 };
  pairs_enable(true);
  for (Unevenness kind = 0; kind < UNEVENNESS_COUNT; kind++) {
    Case test;
    describe_case("kind %d", kind);
    begin_case(&test, window_default(), SHAPE(ROWS, SIZE), 1, SIZE, LW_FLOAT32, LW_FLOAT32);
    const Tensor *x = test.inputs[LAYER_X];
    for (size_t line = 0; line < SIZE; line++)
      for (size_t i = 0; i < SIZE; i++) {
        float *weight = (float *)test.source.values->data + line * SIZE + i;
        *weight = distort_weight(kind, *weight, line, i);
        if (line < ROWS)
          ((float *)x->data)[line * x->row_stride + i] *= input_factor(kind, line, i);
      }
    check_bare_product(&test);
    CHECK_EQUAL(test.is_balanced, kind < BANDED_WEIGHTS);
  }
  pairs_enable(false);
}
