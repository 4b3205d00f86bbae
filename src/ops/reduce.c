// Reductions. Lowering leaves one run of adjacent axes, of a type that has elementwise kernels.
#include "kernels/reduce.h"

#include "graph/constant.h"
#include "kernels/convert.h"
#include "kernels/gather.h"
#include "kernels/quantize.h"
#include "ops/axis_split.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/reduction.h"

// (x), ReduceParams: the float32 sums of 8-bit integers.
static const Op op_sum_bytes;

static const Function functions[] = {
    [REDUCE_SUM] = FN_ADD,         [REDUCE_MEAN] = FN_ADD,        [REDUCE_PRODUCT] = FN_MULTIPLY,
    [REDUCE_MINIMUM] = FN_MINIMUM, [REDUCE_MAXIMUM] = FN_MAXIMUM,
};

static Shape reduced_shape(const Shape *shape, uint32_t mask, bool keep_dims) {
  Shape result = {0};
  for (int axis = 0; axis < shape->rank; axis++)
    if (!(mask >> axis & 1))
      shape_append(&result, shape->dims[axis]);
    else if (keep_dims)
      shape_append(&result, 1);
  return result;
}

// Finds the last run of reduced axes, stepping over axes of length 1. Returns false if no axis but
// those is reduced.
static bool find_last_run(const Shape *shape, uint32_t mask, int *first, int *last) {
  *first = 0, *last = -1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    if (shape->dims[axis] == 1) continue;
    if (mask >> axis & 1) {
      *first = axis;
      *last = MAX(*last, axis);
    } else if (*last >= 0) {
      break;
    }
  }
  return *last >= 0;
}

// ---- Lowering ----

static uint32_t resolve_mask(const Node *node) {
  const ReduceParams *params = node->params;
  const Tensor *axes = optional_input(node, 1);
  int rank = node->inputs[0]->shape.rank;
  uint32_t all = (1u << rank) - 1, mask = params->mask;
  for (size_t i = 0; axes && i < tensor_count(axes); i++)
    mask |= 1u << resolve_axis(constant_int_at(axes, i), MAX(rank, 1));
  return !mask && params->empty_means_all ? all : mask & all;
}

static size_t reduced_count(const Shape *shape, uint32_t mask) {
  Shape reduced = reduced_shape(shape, ~mask, false);
  return shape_count(&reduced);
}

static Tensor *reduce(Graph *graph, ReduceParams params, Tensor *x) {
  return emit(graph, &op_reduce, &params, x);
}

static Tensor *lower_rare_type(Graph *graph, ReduceParams params, Tensor *x) {
  Type type = x->type;
  bool is_extreme = params.reduction == REDUCE_MINIMUM || params.reduction == REDUCE_MAXIMUM;
  if (type_is_half(type)) return reduce(graph, params, emit_cast(graph, x, LW_FLOAT32));
  if (is_extreme && type_size(type) < 4) {
    // The extreme of no elements is infinite as a float, and should be the type's own limit.
    return emit_activation(graph, FN_CLAMP, reduce(graph, params, emit_cast(graph, x, LW_FLOAT32)),
                           (float)type_lowest(type),
                           type == LW_BOOL ? 1 : (float)type_highest(type));
  }
  if (type_size(type) < 8) x = emit_cast(graph, x, LW_INT64);
  if (params.reduction != REDUCE_MEAN) return reduce(graph, params, x);
  params.reduction = REDUCE_SUM;
  Tensor *count = constant_int(graph, (int64_t)reduced_count(&x->shape, params.mask));
  return emit_binary(graph, FN_DIVIDE, reduce(graph, params, x), emit_cast(graph, count, x->type));
}

// Global pooling in a quantized model: sums the stored bytes, and dequantizes only the sums.
static Tensor *lower_dequantized(Graph *graph, ReduceParams params, const Tensor *x,
                                 int last_axis) {
  const Node *dequantize = produced_by(x, &op_dequantize);
  UniformQuantization uniform;
  if (!dequantize || functions[params.reduction] != FN_ADD ||
      !type_is_8_bit_integer(dequantize->inputs[0]->type) ||
      !is_uniformly_quantized(dequantize, &uniform) ||
      shape_product(&x->shape, last_axis + 1, x->shape.rank) < 4)
    return NULL;
  float count = (float)reduced_count(&x->shape, params.mask);
  bool is_mean = params.reduction == REDUCE_MEAN;
  params.reduction = REDUCE_SUM;
  Tensor *sum = emit(graph, &op_sum_bytes, &params, dequantize->inputs[0]);
  sum = emit_binary(graph, FN_SUBTRACT, sum,
                    constant_float(graph, count * (float)uniform.zero_point));
  sum = emit_binary(graph, FN_DIVIDE, sum, constant_float(graph, is_mean ? count : 1));
  return emit_binary(graph, FN_MULTIPLY, sum, constant_float(graph, uniform.scale));
}

static Tensor *simplify(Graph *graph, const Node *node, ReduceParams params) {
  Tensor *x = node->inputs[0];
  int first, last, unused;
  if (!find_last_run(&x->shape, params.mask, &first, &last))
    return emit_reshape(graph, x, reduced_shape(&x->shape, params.mask, params.keep_dims));
  if (x->type != LW_FLOAT32 &&
      (params.reduction == REDUCE_MEAN || !element_kernel(FN_ADD, x->type)))
    return emit_cast(graph, lower_rare_type(graph, params, x), x->type);
  uint32_t earlier = params.mask & ((1u << first) - 1);
  if (find_last_run(&x->shape, earlier, &unused, &unused)) {
    ReduceParams run = {params.reduction, .keep_dims = true, .mask = params.mask & ~earlier};
    return reduce(graph, params, reduce(graph, run, x));
  }
  if (node->input_count > 1) return reduce(graph, params, x);
  return lower_dequantized(graph, params, x, last);
}

static bool lower(Graph *graph, Node *node) {
  ReduceParams *params = node->params;
  params->mask = resolve_mask(node);
  params->empty_means_all = false;
  Tensor *simpler = simplify(graph, node, *params);
  if (simpler) node->outputs[0] = simpler;
  return simpler;
}

static void infer(Node *node) {
  const ReduceParams *params = node->params;
  const Tensor *x = node->inputs[0];
  node->outputs[0]->type = node->op == &op_sum_bytes ? LW_FLOAT32 : x->type;
  node->outputs[0]->shape = reduced_shape(&x->shape, params->mask, params->keep_dims);
}

// ---- Running ----

// A long axis takes two stages: each segment is reduced into the scratch, and then those results.
typedef struct Reduce {
  Function function;
  float divisor;
  AxisSplit first, second;
  size_t partials;
} Reduce;

static void reduce_floats(const Reduce *state, const AxisSplit *split, float *output,
                          const float *input, size_t begin, size_t end) {
  float divisor = split->segments == 1 ? state->divisor : 1;
  if (split->inner == 1 && split->segments == 1) {
    reduce_rows(state->function, end - begin, split->length, output + begin,
                input + begin * split->length, divisor);
    return;
  }
  for (size_t item = begin; item < end; item++) {
    Piece piece = split_piece(split, item);
    if (split->inner == 1)
      reduce_rows(state->function, 1, piece.rows, output + piece.result, input + piece.first, 1);
    else
      reduce_columns(state->function, piece.rows, piece.columns, split->inner,
                     output + piece.result, input + piece.first, divisor);
  }
}

static float *first_results(const Work *work) {
  const Reduce *state = work->state;
  return state->first.segments == 1 ? work->node->outputs[0]->data
                                    : (float *)(work->scratch + state->partials);
}

static void reduce_segments(const Work *work, size_t begin, size_t end) {
  const Reduce *state = work->state;
  reduce_floats(state, &state->first, first_results(work), work->node->inputs[0]->data, begin, end);
}

static void sum_byte_segments(const Work *work, size_t begin, size_t end) {
  const Reduce *state = work->state;
  const Tensor *x = work->node->inputs[0];
  for (size_t item = begin; item < end; item++) {
    Piece piece = split_piece(&state->first, item);
    sum_byte_columns(x->type, piece.rows, piece.columns, state->first.inner,
                     first_results(work) + piece.result, (const uint8_t *)x->data + piece.first);
  }
}

static void reduce_partials(const Work *work, size_t begin, size_t end) {
  const Reduce *state = work->state;
  reduce_floats(state, &state->second, work->node->outputs[0]->data, first_results(work), begin,
                end);
}

// Combines the blocks of a line, then folds the result in half until one element is left.
static void fold_line(ElementKernel *kernel, const ElementwiseParams *params, size_t size,
                      size_t length, char *total, const char *line) {
  enum { BLOCK = 256 };
  uint64_t storage[BLOCK + OVERREAD_BYTES / sizeof(uint64_t)];
  char *block = (char *)storage;
  size_t width = MIN(length, (size_t)BLOCK);
  copy_bytes(block, line, width * size);
  for (size_t done = width; done < length; done += width)
    kernel(MIN(width, length - done), block, (const void *[]){block, line + done * size}, params);
  for (size_t half; (half = width / 2);) {
    width -= half;
    kernel(half, block, (const void *[]){block, block + width * size}, params);
  }
  copy_bytes(total, block, size);
}

// The other types take one row after another into the output, with their elementwise kernel.
static void accumulate_rows(const Work *work, size_t begin, size_t end) {
  const Reduce *state = work->state;
  const Tensor *x = work->node->inputs[0];
  size_t size = type_size(x->type);
  ElementKernel *kernel = element_kernel(state->function, x->type);
  ElementwiseParams params = {state->function};
  double identity = reduction_identity(state->function);
  for (size_t item = begin; item < end; item++) {
    Piece piece = split_piece(&state->first, item);
    char *total = (char *)work->node->outputs[0]->data + piece.result * size;
    const char *next = (const char *)x->data + piece.first * size;
    if (state->first.inner == 1 && piece.rows) {
      fold_line(kernel, &params, size, piece.rows, total, next);
      continue;
    }
    for (size_t i = 0; i < piece.columns; i++)
      convert_elements(1, x->type, total + i * size, LW_FLOAT64, &identity);
    for (size_t row = 0; row < piece.rows; row++, next += state->first.inner * size)
      kernel(piece.columns, total, (const void *[]){total, next}, &params);
  }
}

static void prepare(Step *step, const Node *node) {
  const ReduceParams *params = node->params;
  const Tensor *x = node->inputs[0];
  int first_axis, last_axis;
  find_last_run(&x->shape, params->mask, &first_axis, &last_axis);
  Reduce *state = step_state(step, Reduce);
  AxisSplit *split = &state->first;
  *split = state->second = split_at_axes(&x->shape, first_axis, last_axis);
  state->function = functions[params->reduction];
  state->divisor = params->reduction == REDUCE_MEAN ? (float)split->length : 1;
  if (node->outputs[0]->type != LW_FLOAT32) {
    split_add_stage(step, split, accumulate_rows, 1);
    return;
  }
  bool has_bytes = x->type != LW_FLOAT32;
  split_into_segments(split, has_bytes ? MAX_BYTE_ROWS : SIZE_MAX);
  split_add_stage(step, split, has_bytes ? sum_byte_segments : reduce_segments, 0.3);
  if (split->segments == 1) return;
  state->partials =
      step_request_scratch(step, split->outer * split->segments * split->inner, sizeof(float));
  state->second.length = state->second.segment_length = split->segments;
  split_add_stage(step, &state->second, reduce_partials, 0.3);
}

const Op op_reduce = {
    .name = "Reduce",
    .params_size = sizeof(ReduceParams),
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(1),
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};

static const Op op_sum_bytes = {
    .name = "SumBytes",
    .params_size = sizeof(ReduceParams),
    .required_inputs = 1,
    .infer = infer,
    .prepare = prepare,
};

Tensor *emit_reduce(Graph *graph, Reduction reduction, Tensor *x, int axis) {
  return emit(graph, &op_reduce, (&(ReduceParams){reduction, .keep_dims = true}), x,
              CONSTANT_INTS(graph, axis));
}
