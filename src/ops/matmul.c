// Matrix products, sorted into layers (one matrix of weights) and batched products.
#include "graph/constant.h"
#include "graph/edit.h"
#include "ops/batched_product.h"
#include "ops/elementwise.h"
#include "ops/layer.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/quantize.h"

static LayerParams describe(const Shape *matrix, bool columns_first) {
  LayerParams layer =
      layer_params((size_t)matrix->dims[!columns_first], (size_t)matrix->dims[columns_first]);
  layer.layout = matrix_layout(matrix, columns_first);
  return layer;
}

static void pack(Graph *graph, Node *node) {
  const MatMulParams *params = node->params;
  if (params->transpose_a) return;
  WeightSource source;
  Weights *weights = weights_pack_matrix(graph, node->inputs[1], !params->transpose_b, &source);
  if (!weights) return;
  LayerParams layer = layer_params(weights->panels.columns, weights->panels.depth);
  layer.weights = weights;
  node_replace(graph, node, &op_layer, &layer, (Tensor *[LAYER_INPUTS]){node->inputs[0]},
               LAYER_INPUTS);
  weights_release_source(graph, &source);
}

static Tensor *swap_last_axes(Graph *graph, Tensor *x) {
  Shape order = identity_order(x->shape.rank);
  if (order.rank < 2) return x;
  order.dims[order.rank - 2]++;
  order.dims[order.rank - 1]--;
  return emit_transpose(graph, x, order);
}

// The operands as stacks of matrices of one rank.
typedef struct Operands {
  Tensor *a, *b;
  Shape stacked; // Of their product.
  Shape result;  // Without the axes that vectors were given.
} Operands;

static Operands align(Graph *graph, Tensor *a, Tensor *b) {
  require(a->shape.rank > 0 && b->shape.rank > 0, "scalars have no matrix product");
  bool has_rows = a->shape.rank > 1, has_columns = b->shape.rank > 1;
  if (!has_columns) b = emit_unsqueeze(graph, b, 1);
  int rank = MAX(a->shape.rank, b->shape.rank);
  Operands operands = {emit_with_rank(graph, a, rank), emit_with_rank(graph, b, rank)};
  Shape a_batch = operands.a->shape, b_batch = operands.b->shape;
  require(a_batch.dims[rank - 1] == b_batch.dims[rank - 2],
          "rows of %d cannot be multiplied by columns of %d", a_batch.dims[rank - 1],
          b_batch.dims[rank - 2]);
  a_batch.rank = b_batch.rank = rank - 2;
  operands.stacked = operands.result = shape_broadcast(&a_batch, &b_batch);
  shape_append(&operands.stacked, a_batch.dims[rank - 2]);
  shape_append(&operands.stacked, b_batch.dims[rank - 1]);
  if (has_rows) shape_append(&operands.result, a_batch.dims[rank - 2]);
  if (has_columns) shape_append(&operands.result, b_batch.dims[rank - 1]);
  return operands;
}

static bool is_empty_product(const Operands *operands) {
  return tensor_count(operands->a) == 0 || tensor_count(operands->b) == 0;
}

static Tensor *emit_zeros(Graph *graph, Type type, Shape shape) {
  return emit_broadcast(graph, constant_new(graph, type, (Shape){0}, NULL), shape);
}

static Tensor *multiply(Graph *graph, Tensor *a, Tensor *b) {
  Type type = a->type;
  Operands operands = align(graph, a, b);
  if (is_empty_product(&operands)) return emit_zeros(graph, type, operands.result);
  // Integers wrap the same way in 64 bits.
  Type computed = type == LW_FLOAT64 ? type : type_is_float(type) ? LW_FLOAT32 : LW_INT64;
  Tensor *product = emit_batched_product(graph, emit_cast(graph, operands.a, computed),
                                         emit_cast(graph, operands.b, computed));
  return emit_reshape(graph, emit_cast(graph, product, type), operands.result);
}

static bool lower(Graph *graph, Node *node) {
  const MatMulParams *params = node->params;
  Tensor *a = node->inputs[0], *b = node->inputs[1];
  require(a->type == b->type, "the inputs must have one type");
  if (params->transpose_a) a = swap_last_axes(graph, a);
  if (b->is_constant && b->type == LW_FLOAT32 && b->shape.rank == 2 && tensor_count(b) > 0) {
    LayerParams layer = describe(&b->shape, params->transpose_b);
    Tensor *inputs[LAYER_INPUTS] = {a, [LAYER_FILTER] = b};
    node->outputs = emit_node(graph, &op_layer, &layer, inputs, LAYER_INPUTS, 1);
  } else {
    node->outputs[0] = multiply(graph, a, params->transpose_b ? swap_last_axes(graph, b) : b);
  }
  return true;
}

const Op op_matmul = {
    .name = "MatMul",
    .params_size = sizeof(MatMulParams),
    .required_inputs = 2,
    .pack = pack,
    .lower = lower,
};

Tensor *emit_matmul(Graph *graph, Tensor *a, Tensor *b, bool transpose_b) {
  return emit(graph, &op_matmul, &(MatMulParams){.transpose_b = transpose_b}, a, b);
}

// ---- Exact products of 8-bit integers ----

static bool is_single(const Tensor *zero_point) {
  return !zero_point || (zero_point->is_constant && tensor_count(zero_point) == 1);
}

static void pack_integer(Graph *graph, Node *node) {
  const Tensor *b = node->inputs[1], *a_zero_point = optional_input(node, 2);
  bool has_one_zero_point =
      is_single(a_zero_point) || produced_by(a_zero_point, &op_dynamic_quantize);
  if (!b->is_constant || b->shape.rank != 2 || tensor_count(b) == 0 || !has_one_zero_point) return;
  LayerParams layer = describe(&b->shape, false);
  pack_integer_layer(graph, node, &layer);
}

// Matrix `index` of the product's stack, as `x` broadcasts to it.
static Tensor *matrix_at(Graph *graph, Tensor *x, const Shape *stacked, size_t index) {
  x = emit_with_rank(graph, x, stacked->rank);
  SliceParams slice = slice_of_everything(&x->shape);
  for (int axis = stacked->rank - 3; axis >= 0; index /= (size_t)stacked->dims[axis--]) {
    require(x->shape.dims[axis] == 1 || x->shape.dims[axis] == stacked->dims[axis],
            "a zero point does not broadcast to its tensor");
    slice.start[axis] = (int32_t)(index % (size_t)stacked->dims[axis]) % x->shape.dims[axis];
    slice.shape.dims[axis] = 1;
  }
  const int32_t *last = x->shape.dims + stacked->rank - 2;
  return emit_reshape(graph, emit(graph, &op_strided_slice, &slice, x), SHAPE(last[0], last[1]));
}

static bool lower_integer(Graph *graph, Node *node) {
  Operands operands = align(graph, node->inputs[0], node->inputs[1]);
  if (is_empty_product(&operands)) {
    node->outputs[0] = emit_zeros(graph, LW_INT32, operands.result);
    return true;
  }
  size_t count = shape_product(&operands.stacked, 0, operands.stacked.rank - 2);
  Tensor **products = arena_array(graph->arena, Tensor *, count);
  for (size_t index = 0; index < count; index++) {
    Tensor *parts[] = {operands.a, operands.b, optional_input(node, 2), optional_input(node, 3)};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
      if (parts[i]) parts[i] = matrix_at(graph, parts[i], &operands.stacked, index);
    LayerParams layer = describe(&parts[1]->shape, false);
    products[index] = emit_integer_layer(graph, &layer, parts[0], parts[1], parts[2], parts[3]);
  }
  Tensor *joined = emit_node(graph, &op_concat, &(AxisParams){0}, products, (int)count, 1)[0];
  node->outputs[0] = emit_reshape(graph, joined, operands.result);
  return true;
}

const Op op_matmul_integer = {
    .name = "MatMulInteger",
    .required_inputs = 2,
    .pack = pack_integer,
    .lower = lower_integer,
};
