// Max and average pooling. Windows are clipped to the input, so padding is never stored or read.
#include <string.h>

#include "kernels/pool.h"
#include "ops/spatial.h"
#include "ops/via_float.h"

enum { DEPTH, HEIGHT, WIDTH };
enum { ITEM_PIXELS = 64, ITEM_CHANNEL_BYTES = 256, ENOUGH_ITEMS = 16 };

// The cells of one axis of one window that are inside the input.
typedef struct Span {
  int32_t first, cells;
  int32_t divisor; // The cells that an average counts.
} Span;

// An item is a stretch of one output row, over a block of channels.
typedef struct Pool {
  PoolKernel *kernel;
  WindowGeometry geometry;
  Span *spans[MAX_SPATIAL_RANK]; // For each output position.
  size_t stretches, blocks, block_bytes;
} Pool;

static int32_t cells_before(const WindowAxis *axis, int64_t start, int64_t limit) {
  return (int32_t)MIN(MAX(limit - start + axis->dilation - 1, 0) / axis->dilation, axis->size);
}

static Span clip_window(const WindowAxis *axis, int32_t output, int64_t length,
                        bool counts_padding) {
  int64_t start = (int64_t)output * axis->stride - axis->pad_begin;
  int32_t skipped = cells_before(axis, start, 0);
  int32_t cells = cells_before(axis, start, length) - skipped;
  return (Span){
      .first = cells ? (int32_t)(start + (int64_t)skipped * axis->dilation) : 0,
      .cells = cells,
      .divisor = counts_padding ? cells_before(axis, start, length + axis->pad_end) : MAX(cells, 1),
  };
}

static Pool *prepare_windows(Step *step, const Node *node) {
  const PoolParams *params = node->params;
  Pool *pool = step_state(step, Pool);
  WindowGeometry *geometry = &pool->geometry;
  *geometry = window_geometry(&params->window, &node->inputs[0]->shape, &node->outputs[0]->shape);
  for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++) {
    Span *spans = pool->spans[axis] =
        arena_array(step->arena, Span, (size_t)geometry->output[axis]);
    for (int32_t i = 0; i < geometry->output[axis]; i++)
      spans[i] =
          clip_window(&geometry->axes[axis], i, geometry->input[axis], params->counts_padding);
  }
  return pool;
}

static double window_cells(const WindowGeometry *geometry) {
  double cells = 1;
  for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++)
    cells *= MIN(geometry->axes[axis].size, geometry->input[axis]);
  return cells;
}

// Whether the window at `next` is the one at `span`, moved by `distance`.
static bool is_shifted(const Span *next, const Span *span, int64_t distance) {
  return next->cells == span->cells && next->divisor == span->divisor &&
         next->first == span->first + distance;
}

static void pool_item(const Node *node, const Pool *pool, size_t item) {
  const Tensor *input = node->inputs[0], *output = node->outputs[0];
  const WindowGeometry *geometry = &pool->geometry;
  size_t size = type_size(input->type), width = (size_t)geometry->output[WIDTH];
  size_t channel = item % pool->blocks * pool->block_bytes;
  size_t x = item / pool->blocks % pool->stretches * ITEM_PIXELS, end = MIN(x + ITEM_PIXELS, width);
  size_t row = item / pool->blocks / pool->stretches, rest = row;
  size_t pixel_bytes = input->row_stride * size;

  PoolRun run = {
      .channel_bytes = MIN(pool->block_bytes, (size_t)shape_last(&input->shape) * size - channel),
      .output_stride = output->row_stride * size,
      .window_stride = (size_t)geometry->axes[WIDTH].stride * pixel_bytes,
      .cell_strides[WIDTH] = (size_t)geometry->axes[WIDTH].dilation * pixel_bytes,
  };
  const char *from = (const char *)input->data + channel;
  size_t stride = (size_t)geometry->input[WIDTH] * pixel_bytes;
  float divisor = 1;
  for (int axis = HEIGHT; axis >= DEPTH; axis--) {
    const Span *span = &pool->spans[axis][rest % (size_t)geometry->output[axis]];
    from += (size_t)span->first * stride;
    run.cells[axis] = (size_t)span->cells;
    run.cell_strides[axis] = (size_t)geometry->axes[axis].dilation * stride;
    divisor *= (float)span->divisor;
    rest /= (size_t)geometry->output[axis];
    stride *= (size_t)geometry->input[axis];
  }
  from += rest * stride;

  for (; x < end; x += run.pixels) {
    const Span *span = &pool->spans[WIDTH][x];
    run.pixels = 1;
    while (x + run.pixels < end &&
           is_shifted(span + run.pixels, span, (int64_t)run.pixels * geometry->axes[WIDTH].stride))
      run.pixels++;
    run.cells[WIDTH] = (size_t)span->cells;
    run.scale = 1 / (divisor * (float)span->divisor);
    pool->kernel(&run, (char *)output->data + (row * width + x) * run.output_stride + channel,
                 from + (size_t)span->first * pixel_bytes);
  }
}

static void run(const Work *work, size_t begin, size_t end) {
  for (size_t item = begin; item < end; item++) pool_item(work->node, work->state, item);
}

static bool lower_max(Graph *graph, Node *node) {
  return !type_is_8_bit_integer(node->inputs[0]->type) && lower_via_float(graph, node);
}

static void infer(Node *node) {
  PoolParams *params = node->params;
  const Tensor *input = node->inputs[0];
  node->outputs[0]->type = node->op == &op_max_pool_positions ? LW_INT64 : input->type;
  node->outputs[0]->shape = window_resolve(&params->window, &input->shape);
}

static PoolKernel *choose_kernel(const Node *node) {
  if (node->op == &op_average_pool) return pool_average_float;
  Type type = node->inputs[0]->type;
  return type == LW_INT8 ? pool_max_int8 : type == LW_UINT8 ? pool_max_uint8 : pool_max_float;
}

static void prepare(Step *step, const Node *node) {
  const Tensor *output = node->outputs[0];
  Pool *pool = prepare_windows(step, node);
  pool->kernel = choose_kernel(node);
  size_t width = (size_t)pool->geometry.output[WIDTH];
  size_t channel_bytes = (size_t)shape_last(&output->shape) * type_size(output->type);
  pool->stretches = divide_up(width, ITEM_PIXELS);
  size_t items = shape_rows(&output->shape) / width * pool->stretches;
  pool->block_bytes = items < ENOUGH_ITEMS ? ITEM_CHANNEL_BYTES : channel_bytes;
  pool->blocks = divide_up(channel_bytes, pool->block_bytes);
  items *= pool->blocks;

  double cells = window_cells(&pool->geometry);
  double vectors = (double)(shape_rows(&output->shape) * divide_up(channel_bytes, 16));
  step_add_stage(step, run, items, vectors * (cells + 2) / (double)items);
  step->flops = cells * (double)tensor_count(output);
}

const Op op_max_pool = {
    .name = "MaxPool",
    .params_size = sizeof(PoolParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .lower = lower_max,
    .infer = infer,
    .prepare = prepare,
};

const Op op_average_pool = {
    .name = "AveragePool",
    .params_size = sizeof(PoolParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 1,
    .lower = lower_via_float,
    .infer = infer,
    .prepare = prepare,
};

// ---- Where the maxima are ----

// An item is an output pixel. An empty window gives -1.
static void run_positions(const Work *work, size_t begin, size_t end) {
  const Pool *pool = work->state;
  const WindowGeometry *geometry = &pool->geometry;
  const Tensor *input = work->node->inputs[0];
  size_t channels = (size_t)shape_last(&input->shape);
  size_t image_size = shape_product(&input->shape, 1, input->shape.rank);
  for (size_t pixel = begin; pixel < end; pixel++) {
    const Span *spans[MAX_SPATIAL_RANK];
    size_t batch = pixel, cells = 1;
    for (int axis = WIDTH; axis >= DEPTH; batch /= (size_t)geometry->output[axis--]) {
      spans[axis] = &pool->spans[axis][batch % (size_t)geometry->output[axis]];
      cells *= (size_t)spans[axis]->cells;
    }
    const float *image = (const float *)input->data + batch * image_size;
    int64_t *best = (int64_t *)work->node->outputs[0]->data + pixel * channels;
    if (!cells) memset(best, -1, channels * sizeof *best);

    for (size_t cell = 0; cell < cells; cell++) {
      int32_t position = 0, stride = 1, rest = (int32_t)cell;
      for (int axis = WIDTH; axis >= DEPTH; stride *= geometry->input[axis--]) {
        const Span *span = spans[axis];
        position += (span->first + rest % span->cells * geometry->axes[axis].dilation) * stride;
        rest /= span->cells;
      }
      track_maxima(channels, best, image, position, cell == 0);
    }
  }
}

static bool lower_positions(Graph *graph, Node *node) {
  node->inputs[0] = emit_exact_float(graph, node->inputs[0]);
  return false;
}

static void prepare_positions(Step *step, const Node *node) {
  const Shape *shape = &node->outputs[0]->shape;
  const Pool *pool = prepare_windows(step, node);
  step_add_stage(step, run_positions, shape_rows(shape),
                 window_cells(&pool->geometry) * (30 + 3.0 * shape_last(shape)));
}

const Op op_max_pool_positions = {
    .name = "MaxPoolPositions",
    .params_size = sizeof(PoolParams),
    .required_inputs = 1,
    .lower = lower_positions,
    .infer = infer,
    .prepare = prepare_positions,
};
