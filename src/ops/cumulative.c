// Running sums and products: each row of the output is the one before it, combined with an input
// row.
#include "graph/constant.h"
#include "kernels/convert.h"
#include "kernels/gather.h"
#include "kernels/reduce.h"
#include "ops/axis_split.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

// With fewer columns than this, a call for each row costs more than a loop down each column.
enum { FEW_COLUMNS = 8 };

static bool lower(Graph *graph, Node *node) {
  Type type = node->inputs[0]->type;
  return !element_kernel(FN_ADD, type) &&
         lower_in_type(graph, node, type_is_half(type) ? LW_FLOAT32 : LW_INT64, true);
}

static int axis_of(const Node *node) {
  return resolve_axis(constant_int_at(node->inputs[1], 0), node->inputs[0]->shape.rank);
}

static void infer(Node *node) {
  axis_of(node);
  node->outputs[0]->type = node->inputs[0]->type;
  node->outputs[0]->shape = node->inputs[0]->shape;
}

static void run(const Work *work, size_t begin, size_t end) {
  const CumulativeParams *params = work->node->params;
  const AxisSplit *split = work->state;
  const Tensor *x = work->node->inputs[0];
  ElementwiseParams combine = {params->reduction == REDUCE_PRODUCT ? FN_MULTIPLY : FN_ADD};
  ElementKernel *kernel = element_kernel(combine.function, x->type);
  double identity = reduction_identity(combine.function);
  size_t size = type_size(x->type);
  ptrdiff_t step = (ptrdiff_t)(split->inner * size) * (params->reverse ? -1 : 1);

  for (size_t item = begin; item < end; item++) {
    Piece piece = split_piece(split, item);
    size_t start = (piece.first + (params->reverse ? piece.rows - 1 : 0) * split->inner) * size;
    const char *input = (const char *)x->data + start;
    char *output = (char *)work->node->outputs[0]->data + start;
    if (params->exclusive) {
      for (size_t i = 0; i < piece.columns; i++)
        convert_elements(1, x->type, output + i * size, LW_FLOAT64, &identity);
    } else {
      copy_bytes(output, input, piece.columns * size);
      input += step;
    }
    if (combine.function == FN_ADD && piece.columns < FEW_COLUMNS)
      for (size_t i = 0; i < piece.columns; i++)
        accumulate_line(x->type, piece.rows - 1, step, output + i * size, input + i * size);
    else
      for (size_t row = 1; row < piece.rows; row++, input += step, output += step)
        kernel(piece.columns, output + step, (const void *[]){output, input}, &combine);
  }
}

static void prepare(Step *step, const Node *node) {
  AxisSplit *split = step_state(step, AxisSplit);
  *split = split_at_axes(&node->inputs[0]->shape, axis_of(node), axis_of(node));
  split_add_stage(step, split, run, split->inner < FEW_COLUMNS ? 4 : 1);
}

const Op op_cumulative = {
    .name = "Cumulative",
    .params_size = sizeof(CumulativeParams),
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(1),
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
