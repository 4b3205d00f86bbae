#include "ops/weights_matrix.h"

#include "ops/products.h"
#include "ops/weights.h"

struct WeightsMatrix {
  Product product;
  size_t scratch_offset;
};

const WeightsMatrix *weights_matrix_prepare(Step *step, const Tensor *matrix) {
  WeightSource source = {.values = (Tensor *)matrix, .layout = matrix_layout(&matrix->shape, true)};
  Panels panels = weights_prepare(step, &source)->panels;
  WeightsMatrix *result = arena_new(step->arena, WeightsMatrix);
  result->product = plain_product(panels, panels.depth, panels.columns);
  result->product.residual_stride = result->product.output_stride;
  result->scratch_offset = step_request_thread_scratch(
      step, round_up(panels.columns, PANEL_COLUMNS), PRODUCT_SCRATCH_PER_COLUMN);
  return result;
}

void weights_matrix_multiply(const Work *work, const WeightsMatrix *matrix, size_t rows,
                             const float *input, const float *addend, float *output) {
  Product product = matrix->product;
  product.input = (const char *)input;
  product.output = (char *)output;
  product.residual = (const char *)addend;
  product.residual_columns = addend ? product.weights.columns : 0;
  product_run(&product, &(Block){.row_end = rows, .column_end = product.weights.columns},
              work->thread_scratch + matrix->scratch_offset);
}
