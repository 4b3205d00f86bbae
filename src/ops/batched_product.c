#include "ops/batched_product.h"

#include "ops/movement.h"
#include "ops/moves.h"
#include "ops/products.h"

Stack stack_of(const Tensor *tensor, const Shape *order, int32_t repeats) {
  Region region = region_of(tensor);
  Stack stack = {shape_permuted(&tensor->shape, order), .repeats = (size_t)repeats};
  for (int axis = 0; axis < order->rank; axis++)
    if (stack.shape.dims[axis] > 1)
      stack.strides[axis] = (size_t)region.strides[order->dims[axis]] / type_size(tensor->type);
  return stack;
}

size_t stack_offset(const Stack *stack, const Shape *batches, size_t index) {
  size_t offset = 0, repeats = stack->repeats;
  for (int axis = batches->rank - 3; axis >= 0; index /= (size_t)batches->dims[axis--], repeats = 1)
    offset += index % (size_t)batches->dims[axis] / repeats * stack->strides[axis];
  return offset;
}

Product product_with_stack(const Stack *stack, size_t rows, size_t input_stride,
                           size_t output_stride, const float *scale) {
  enum { MOST_ROWS_IN_PLACE = 3 };
  size_t depth = stack_rows(stack);
  Panels shape = {LW_FLOAT32, stack_columns(stack), depth,
                  checked_multiply(depth, PANEL_ROW_BYTES)};
  Product product = plain_product(shape, input_stride, output_stride);
  product.unpacked_stride = stack_step(stack);
  product.reads_in_place = rows <= MOST_ROWS_IN_PLACE &&
                           MIN(product.unpacked_stride.row, product.unpacked_stride.column) <= 1;
  if (*scale != 1) product.epilogue.scale.values = scale;
  return product;
}

typedef struct Batched {
  Stack a, b, output;
  Product product;
  ProductGrid grid;
} Batched;

static void infer(Node *node) {
  const BatchedProductParams *params = node->params;
  Shape a = shape_permuted(&node->inputs[0]->shape, &params->a_order);
  Shape b = shape_permuted(&node->inputs[1]->shape, &params->b_order);
  Tensor *output = node->outputs[0];
  output->type = node->inputs[0]->type;
  output->shape.rank = a.rank;
  for (int axis = 0; axis < a.rank; axis++) {
    bool from_b = axis == a.rank - 1 || (axis < a.rank - 2 && a.dims[axis] == 1);
    output->shape.dims[params->output_order.dims[axis]] = from_b ? b.dims[axis] : a.dims[axis];
  }
}

static void multiply_floats(const Work *work, size_t begin, size_t end) {
  const Batched *batched = work->state;
  const Node *node = work->node;
  const Shape *batches = &batched->output.shape;
  Product product = batched->product;
  while (begin < end) {
    Block block = product_next_block(&batched->grid, &begin, end);
    product.input = (const char *)((const float *)node->inputs[0]->data +
                                   stack_offset(&batched->a, batches, block.batch));
    product.unpacked =
        (const float *)node->inputs[1]->data + stack_offset(&batched->b, batches, block.batch);
    product.output = (char *)((float *)node->outputs[0]->data +
                              stack_offset(&batched->output, batches, block.batch));
    product_run(&product, &block, work->thread_scratch);
  }
}

// An item is a row. Real models do not come here.
static void multiply_wide(const Work *work, size_t begin, size_t end) {
  typedef union {
    double real;
    uint64_t integer;
  } Wide;
  const Batched *batched = work->state;
  const Stack *a = &batched->a, *b = &batched->b, *output = &batched->output;
  bool is_real = work->node->outputs[0]->type == LW_FLOAT64;
  for (size_t item = begin; item < end; item++) {
    size_t batch = item / stack_rows(a), row = item % stack_rows(a);
    const Wide *left = (const Wide *)work->node->inputs[0]->data +
                       stack_offset(a, &output->shape, batch) + row * stack_step(a).row;
    const Wide *right =
        (const Wide *)work->node->inputs[1]->data + stack_offset(b, &output->shape, batch);
    Wide *sums = (Wide *)work->node->outputs[0]->data +
                 stack_offset(output, &output->shape, batch) + row * stack_step(output).row;
    for (size_t column = 0; column < stack_columns(b); column++) {
      Wide sum = {0};
      for (size_t i = 0; i < stack_columns(a); i++) {
        Wide factor = right[i * stack_step(b).row + column * stack_step(b).column];
        if (is_real)
          sum.real += left[i].real * factor.real;
        else
          sum.integer += left[i].integer * factor.integer;
      }
      sums[column] = sum;
    }
  }
}

static void prepare(Step *step, const Node *node) {
  const BatchedProductParams *params = node->params;
  Batched *batched = step_state(step, Batched);
  batched->a = stack_of(node->inputs[0], &params->a_order, 1);
  batched->b = stack_of(node->inputs[1], &params->b_order, params->b_repeats);
  batched->output = stack_of(node->outputs[0], &params->output_order, 1);
  size_t rows = stack_rows(&batched->a), depth = stack_rows(&batched->b);
  size_t columns = stack_columns(&batched->b);
  size_t batches = tensor_count(node->outputs[0]) / rows / columns;
  step->flops = 2.0 * (double)tensor_count(node->outputs[0]) * (double)depth;
  if (node->outputs[0]->type != LW_FLOAT32) {
    step_add_stage(step, multiply_wide, batches * rows, 4.0 * (double)columns * (double)depth);
    return;
  }
  batched->product = product_with_stack(&batched->b, rows, stack_step(&batched->a).row,
                                        stack_step(&batched->output).row, &params->scale);
  batched->grid =
      add_product_stage(step, multiply_floats, &batched->product, batches, rows, columns);
}

const Op op_batched_product = {
    .name = "BatchMatMul",
    .params_size = sizeof(BatchedProductParams),
    .flags = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT,
    .required_inputs = 2,
    .infer = infer,
    .prepare = prepare,
};

Tensor *emit_batched_product(Graph *graph, Tensor *a, Tensor *b) {
  Shape order = identity_order(a->shape.rank);
  BatchedProductParams params = {order, order, order, .scale = 1, .b_repeats = 1};
  return emit(graph, &op_batched_product, &params, a, b);
}
