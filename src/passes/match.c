#include "passes/match.h"

#include <math.h>

#include "graph/constant.h"
#include "ops/elementwise.h"

const ElementwiseParams *elementwise_of(const Tensor *tensor) {
  const Node *node = produced_by(tensor, &op_elementwise);
  return node && tensor->type == LW_FLOAT32 ? node->params : NULL;
}

Tensor *operand_of(const Tensor *tensor, Function function, int index) {
  const ElementwiseParams *params = elementwise_of(tensor);
  return params && params->function == function ? tensor->producer->inputs[index] : NULL;
}

Tensor *operand_beside_scalar(const Tensor *tensor, Function function, float *scalar) {
  bool commutes = function == FN_ADD || function == FN_MULTIPLY || function == FN_MINIMUM ||
                  function == FN_MAXIMUM;
  for (int side = 0; side <= commutes; side++) {
    Tensor *x = operand_of(tensor, function, side);
    if (x && constant_is_float_scalar(operand_of(tensor, function, !side), scalar) &&
        shape_equal(&x->shape, &tensor->shape))
      return x;
  }
  return NULL;
}

bool is_about(double value, double exact) {
  return fabs(value - exact) <= 3e-5 * fabs(exact);
}
