#include "ops/determinant.h"

#include <math.h>
#include <string.h>

static void infer_determinant(Node *node) {
  Shape shape = node->inputs[0]->shape;
  require_type(node->inputs[0], LW_FLOAT64);
  require(shape.rank >= 2 && shape.dims[shape.rank - 2] == shape_last(&shape),
          "the matrices must be square");
  shape.rank -= 2;
  node->outputs[0]->type = LW_FLOAT64;
  node->outputs[0]->shape = shape;
}

// Gaussian elimination with partial pivoting, in place.
static double eliminate(double *matrix, size_t size) {
  double determinant = 1;
  for (size_t column = 0; column < size; column++) {
    double *top = matrix + column * size, *pivot = top, *end = matrix + size * size;
    for (double *row = top + size; row < end; row += size)
      if (fabs(row[column]) > fabs(pivot[column]) || isnan(row[column])) pivot = row;
    for (size_t i = column; i < size; i++) {
      double held = top[i];
      top[i] = pivot[i];
      pivot[i] = held;
    }
    determinant *= pivot == top ? top[column] : -top[column];
    for (double *row = top + size; row < end; row += size) {
      double factor = top[column] ? row[column] / top[column] : 0;
      for (size_t i = column; i < size; i++) row[i] -= factor * top[i];
    }
  }
  return determinant;
}

static void run_determinant(const Work *work, size_t begin, size_t end) {
  const Tensor *x = work->node->inputs[0];
  size_t size = (size_t)shape_last(&x->shape);
  double *matrix = (double *)work->thread_scratch, *output = work->node->outputs[0]->data;
  for (size_t i = begin; i < end; i++) {
    if (size)
      memcpy(matrix, (const double *)x->data + i * size * size, size * size * sizeof(double));
    output[i] = eliminate(matrix, size);
  }
}

static void prepare_determinant(Step *step, const Node *node) {
  size_t size = (size_t)shape_last(&node->inputs[0]->shape), cells = checked_multiply(size, size);
  step_request_thread_scratch(step, cells, sizeof(double));
  step_add_stage(step, run_determinant, tensor_count(node->outputs[0]),
                 (double)cells * (double)size);
}

const Op op_determinant = {"Determinant", .required_inputs = 1, .infer = infer_determinant,
                           .prepare = prepare_determinant};
