// Quantization by a range that is measured on each run. The range always includes zero. A NaN among
// the elements makes the scale NaN, so that it comes back when they are dequantized.
#include <math.h>

#include "kernels/convert.h"
#include "kernels/quantize.h"
#include "ops/quantize.h"

enum { QUANTIZED, SCALE, ZERO_POINT };
enum { BLOCK_ELEMENTS = 4096 };

// The input is cut into lines: its rows, or blocks of a tensor that has one range.
typedef struct Lines {
  size_t count, length, total;
  size_t ranges; // Where in the scratch each block's low and high are.
} Lines;

static DynamicRange range_of(const Node *node) {
  return ((const DynamicQuantizeParams *)node->params)->range;
}

static void infer(Node *node) {
  const Tensor *x = node->inputs[0];
  bool by_rows = range_of(node) != RANGE_TENSOR_UINT8;
  require_type(x, LW_FLOAT32);
  require(node->output_count == 3, "it has 3 outputs, not %d", node->output_count);
  require(!by_rows || x->shape.rank > 0, "a scalar has no rows");
  for (int i = 0; i < 3; i++) {
    node->outputs[i]->type = i == SCALE ? LW_FLOAT32 : by_rows ? LW_INT8 : LW_UINT8;
    node->outputs[i]->shape = i == QUANTIZED ? x->shape
                              : by_rows      ? SHAPE(x->shape.dims[0])
                                             : (Shape){0};
  }
}

static void choose_quantization(const Node *node, size_t index, Range range) {
  DynamicRange kind = range_of(node);
  float scale = kind == RANGE_ROWS_SYMMETRIC ? fmaxf(-range.low, range.high) / INT8_MAX
                                             : (range.high - range.low) / UINT8_MAX;
  if (scale == 0) scale = 1;
  float zero_point = 0;
  if (kind == RANGE_TENSOR_UINT8) zero_point = rintf(-range.low / scale);
  if (kind == RANGE_ROWS_ASYMMETRIC) zero_point = roundf(INT8_MIN - range.low / scale);
  Type type = node->outputs[ZERO_POINT]->type;
  zero_point = fminf(fmaxf(zero_point, (float)type_lowest(type)), (float)type_highest(type));
  ((float *)node->outputs[SCALE]->data)[index] = scale;
  ((uint8_t *)node->outputs[ZERO_POINT]->data)[index] = (uint8_t)(int32_t)zero_point;
}

static void quantize_span(const Node *node, size_t index, size_t first, size_t count) {
  const Tensor *zero_points = node->outputs[ZERO_POINT];
  quantize_elements(count, zero_points->type, (uint8_t *)node->outputs[QUANTIZED]->data + first,
                    (const float *)node->inputs[0]->data + first,
                    ((const float *)node->outputs[SCALE]->data)[index],
                    (int32_t)integer_at(zero_points->type, zero_points->data, index),
                    range_of(node) != RANGE_TENSOR_UINT8);
}

static Range measure_line(const Work *work, size_t line) {
  const Lines *lines = work->state;
  size_t first = line * lines->length;
  return find_range(MIN(lines->length, lines->total - first),
                    (const float *)work->node->inputs[0]->data + first);
}

static void quantize_rows(const Work *work, size_t begin, size_t end) {
  const Lines *lines = work->state;
  for (size_t row = begin; row < end; row++) {
    choose_quantization(work->node, row, measure_line(work, row));
    quantize_span(work->node, row, row * lines->length, lines->length);
  }
}

static void measure_blocks(const Work *work, size_t begin, size_t end) {
  const Lines *lines = work->state;
  Range *ranges = (Range *)(work->scratch + lines->ranges);
  for (size_t block = begin; block < end; block++) ranges[block] = measure_line(work, block);
}

static void join_ranges(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Lines *lines = work->state;
  const float *bounds = (const float *)(work->scratch + lines->ranges);
  choose_quantization(work->node, 0, find_range(2 * lines->count, bounds));
}

static void quantize_blocks(const Work *work, size_t begin, size_t end) {
  const Lines *lines = work->state;
  size_t first = begin * lines->length;
  quantize_span(work->node, 0, first, MIN(end * lines->length, lines->total) - first);
}

static void prepare(Step *step, const Node *node) {
  const Shape *shape = &node->inputs[0]->shape;
  Lines *lines = step_state(step, Lines);
  lines->total = shape_count(shape);
  if (range_of(node) != RANGE_TENSOR_UINT8) {
    lines->length = shape_product(shape, 1, shape->rank);
    step_add_stage(step, quantize_rows, (size_t)shape->dims[0], 100 + 1.5 * (double)lines->length);
    return;
  }
  lines->length = BLOCK_ELEMENTS;
  lines->count = divide_up(lines->total, BLOCK_ELEMENTS);
  lines->ranges = step_request_scratch(step, lines->count, sizeof(Range));
  step_add_stage(step, measure_blocks, lines->count, BLOCK_ELEMENTS / 4);
  step_add_stage(step, join_ranges, 1, 100);
  step_add_stage(step, quantize_blocks, lines->count, BLOCK_ELEMENTS);
}

const Op op_dynamic_quantize = {
    .name = "DynamicQuantize",
    .params_size = sizeof(DynamicQuantizeParams),
    .required_inputs = 1,
    .infer = infer,
    .prepare = prepare,
};
