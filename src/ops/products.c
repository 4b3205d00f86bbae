#include "ops/products.h"

#include <math.h>

ProductGrid add_product_stage(Step *step, StageFunction *run, Product *product, size_t batches,
                              size_t rows, size_t columns) {
  ProductGrid grid = product_grid(product, batches, rows, columns);
  step_request_thread_scratch(step, checked_size(grid.scratch_bytes), 1);
  step_add_stage(step, run, grid.items, grid.item_cycles);
  return grid;
}

Product plain_product(Panels weights, size_t input_stride, size_t output_stride) {
  return (Product){.rows.steps[0] = input_stride * sizeof(float),
                   .run_count = 1,
                   .weights = weights,
                   .epilogue = {.low = -INFINITY, .high = INFINITY},
                   .output_stride = output_stride * sizeof(float)};
}
