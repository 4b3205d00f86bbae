#include "ops/typing.h"

#include <string.h>

#include "ops/compose.h"

static bool lower_has_type(Graph *graph, Node *node) {
  const TypeSetParams *params = node->params;
  bool is_in_set = params->types >> node->inputs[0]->type & 1;
  return lowered_to(node, constant_new(graph, LW_BOOL, (Shape){0}, &is_in_set));
}

const Op op_has_type = {"HasType", sizeof(TypeSetParams), .required_inputs = 1,
                        .lower = lower_has_type};

static bool lower_widen_half(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  return lowered_to(node, type_is_half(x->type) ? emit_cast(graph, x, LW_FLOAT32) : x);
}

const Op op_widen_half = {"WidenHalf", .required_inputs = 1, .lower = lower_widen_half};

static void infer_bit_cast(Node *node) {
  const Tensor *x = node->inputs[0];
  Type type = ((const CastParams *)node->params)->type;
  size_t from = type_size(x->type), to = type_size(type);
  Shape shape = x->shape;
  require(to > 0 && (to <= from || (size_t)shape_last(&shape) == to / from),
          "%s does not make whole elements of %s", type_name(x->type), type_name(type));
  if (to < from) shape_append(&shape, (int64_t)(from / to));
  if (to > from) shape.rank--;
  node->outputs[0]->type = type;
  node->outputs[0]->shape = shape;
}

static void run_bit_cast(const Work *work, size_t begin, size_t end) {
  const char *input = work->node->inputs[0]->data;
  memcpy((char *)work->node->outputs[0]->data + begin, input + begin, end - begin);
}

static void prepare_bit_cast(Step *step, const Node *node) {
  step_add_stage(step, run_bit_cast, tensor_bytes(node->inputs[0]), 0.1);
}

const Op op_bit_cast = {"BitCast", sizeof(CastParams), .required_inputs = 1,
                        .infer = infer_bit_cast, .prepare = prepare_bit_cast};

Tensor *emit_bit_cast(Graph *graph, Tensor *x, Type type) {
  return emit(graph, &op_bit_cast, &(CastParams){type}, x);
}

static bool lower_as_real(Graph *graph, Node *node) {
  Tensor *x = node->inputs[0];
  return lowered_to(node, type_is_float(x->type) ? x : emit_cast(graph, x, LW_FLOAT64));
}

const Op op_as_real = {"AsReal", .required_inputs = 1, .lower = lower_as_real};
