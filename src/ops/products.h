// What operators that drive kernels/product.h have in common.
#pragma once

#include "graph/op.h"
#include "kernels/product.h"

// Asks for the product's thread scratch, which must be the step's first request for any.
// Adds a stage whose items are the grid's.
ProductGrid add_product_stage(Step *step, StageFunction *run, Product *product, size_t batches,
                              size_t rows, size_t columns);

// A float32 product of rows that are `input_stride` floats apart, with no epilogue.
Product plain_product(Panels weights, size_t input_stride, size_t output_stride);
