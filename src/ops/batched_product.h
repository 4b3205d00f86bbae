// Products of two computed tensors, as in attention. For concrete graphs only.
#pragma once

#include "graph/op.h"
#include "kernels/product.h"

// Each tensor is seen through a transpose, at no cost: axis i of the stack of matrices is axis
// order.dims[i] of the tensor. Only b's order may move the last axis.
typedef struct BatchedProductParams {
  Shape a_order, b_order, output_order;
  float scale;
  int32_t b_repeats; // Each matrix of b serves this many along the last batch axis.
} BatchedProductParams;

// (a, b): float32, float64 or int64, of one rank, with batch axes that broadcast.
extern const Op op_batched_product;

Tensor *emit_batched_product(Graph *graph, Tensor *a, Tensor *b);

// A tensor as a stack of matrices. Strides count elements, and are 0 along axes of length 1.
typedef struct Stack {
  Shape shape;
  size_t strides[MAX_RANK];
  size_t repeats;
} Stack;

Stack stack_of(const Tensor *tensor, const Shape *order, int32_t repeats);

// Where matrix `index` starts, counting through the batch axes of `batches`.
size_t stack_offset(const Stack *stack, const Shape *batches, size_t index);

// `rows` rows times the stack's matrices, times `*scale`, which must last as long as the product.
Product product_with_stack(const Stack *stack, size_t rows, size_t input_stride,
                           size_t output_stride, const float *scale);

static inline size_t stack_rows(const Stack *stack) {
  return (size_t)stack->shape.dims[stack->shape.rank - 2];
}

static inline size_t stack_columns(const Stack *stack) {
  return (size_t)stack->shape.dims[stack->shape.rank - 1];
}

static inline MatrixStep stack_step(const Stack *stack) {
  return (MatrixStep){stack->strides[stack->shape.rank - 1], stack->strides[stack->shape.rank - 2]};
}
