// For matching patterns, mostly of float32 arithmetic. A tensor may be NULL, which matches nothing,
// so calls nest.
#pragma once

#include "graph/graph.h"
#include "kernels/elementwise.h"
#include "ops/movement.h"

static inline const Shape *order_of(const Node *transpose) {
  return &((const TransposeParams *)transpose->params)->order;
}

// The params of the elementwise node that made a float32 tensor, or NULL.
const ElementwiseParams *elementwise_of(const Tensor *tensor);

// Input `index` of that node, if it applies `function`.
Tensor *operand_of(const Tensor *tensor, Function function, int index);

// x, if the tensor is function(x, scalar), or the reverse of a function that commutes, and has x's
// shape. The constant is stored in `scalar`.
Tensor *operand_beside_scalar(const Tensor *tensor, Function function, float *scalar);

// Whether a constant from a file stands for `exact`. Exporters write some to five digits.
bool is_about(double value, double exact);
