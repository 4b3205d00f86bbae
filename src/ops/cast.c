// Cast: the example of an operator that works element by element. It says what its output is, and
// appends a kernel to a chain, which brings tiling, strides, threads and fusion with its
// neighbours.
//
// Floats round to nearest even, and keep NaN and infinity. They truncate to integers, integers wrap
// to narrower ones, and everything but zero is true.
#include "graph/constant.h"
#include "ops/chain.h"
#include "ops/elementwise.h"

// 4-bit elements have no address of their own, so they are spread out into bytes first.
static Tensor *unpack_4_bit(Graph *graph, const Tensor *x) {
  if (!x->is_constant) fail_unsupported("%s is for constants only", type_name(x->type));
  Tensor *bytes = constant_new(graph, x->type == LW_INT4 ? LW_INT8 : LW_UINT8, x->shape, NULL);
  for (size_t i = 0, count = tensor_count(x); i < count; i++)
    ((uint8_t *)bytes->data)[i] = (uint8_t)integer_at(x->type, x->data, i);
  return bytes;
}

// Leaves only casts that change something, from a whole number of bytes, to the type in the params.
static bool lower(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0], *like = optional_input(node, 1);
  Type type = like ? like->type : ((const CastParams *)node->params)->type;
  if (x->type == type)
    node->outputs[0] = x;
  else if (type_is_4_bit(x->type))
    node->outputs[0] = emit_cast(graph, unpack_4_bit(graph, x), type);
  else if (like)
    node->outputs[0] = emit_cast(graph, x, type);
  else
    return false;
  return true;
}

static void infer(Node *node) {
  Type type = ((const CastParams *)node->params)->type;
  if (type_is_4_bit(type)) fail_unsupported("casts to %s are not supported", type_name(type));
  node->outputs[0]->type = type;
  node->outputs[0]->shape = node->inputs[0]->shape;
}

Link *append_cast(Chain *chain, const Node *node) {
  return chain_convert(chain, chain_tensor(chain, node->inputs[0]), node->outputs[0]->type);
}

const Op op_cast = {
    .name = "Cast",
    .params_size = sizeof(CastParams),
    .flags = CHAIN_FLAGS | OP_TAKES_4_BIT,
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare_chain,
};

Tensor *emit_cast(Graph *graph, Tensor *x, Type type) {
  return emit(graph, &op_cast, &(CastParams){type}, x);
}

Tensor *emit_cast_like(Graph *graph, Tensor *x, Tensor *like) {
  return emit(graph, &op_cast, &(CastParams){0}, x, like);
}
