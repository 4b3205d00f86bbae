#include "ops/via_float.h"

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/quantize.h"

Tensor *emit_exact_float(Graph *graph, Tensor *x) {
  if (type_size(x->type) < sizeof(float)) return emit_cast(graph, x, LW_FLOAT32);
  require_type(x, LW_FLOAT32);
  return x;
}

bool lower_via_float(Graph *graph, Node *node) {
  Type type = node->inputs[0]->type;
  if (type == LW_FLOAT32) return false;
  node->inputs[0] = emit_exact_float(graph, node->inputs[0]);
  Tensor *result = emit_node(graph, node->op, node->params, node->inputs, node->input_count, 1)[0];
  node->outputs[0] = type_is_integer(type) ? emit(graph, &op_quantize, &(QuantizeParams){0}, result,
                                                  constant_float(graph, 1),
                                                  constant_new(graph, type, (Shape){0}, NULL))
                                           : emit_cast(graph, result, type);
  return true;
}
