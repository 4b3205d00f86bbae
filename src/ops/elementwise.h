// Operators that work element by element, with NumPy broadcasting.
#pragma once

#include "graph/op.h"
#include "kernels/elementwise.h"

// (a, b?, c?), ElementwiseParams. Any numeric type that the function makes sense for.
extern const Op op_elementwise;

Tensor *emit_unary(Graph *graph, Function function, Tensor *x);
Tensor *emit_activation(Graph *graph, Function function, Tensor *x, float alpha, float beta);
Tensor *emit_binary(Graph *graph, Function function, Tensor *a, Tensor *b);
Tensor *emit_select(Graph *graph, Tensor *condition, Tensor *chosen, Tensor *otherwise);

// (x, like?): to the type of `like` if it is present.
typedef struct CastParams {
  Type type;
} CastParams;
extern const Op op_cast;

Tensor *emit_cast(Graph *graph, Tensor *x, Type type);
Tensor *emit_cast_like(Graph *graph, Tensor *x, Tensor *like);

// Lowers a node by applying it to its first input cast to `type`, and casting its first output back
// if `casts_back`. Returns true, as Op.lower then does.
bool lower_in_type(Graph *graph, Node *node, Type type, bool casts_back);

// (x...): their sum, in one pass over memory.
typedef struct AddNParams {
  bool broadcasts; // Otherwise the shapes must be equal.
} AddNParams;
extern const Op op_add_n;
