// A scatter copies its data, then applies the updates in order: of two for one place, the later
// wins.
#include "kernels/gather.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/positions.h"

enum { DATA, INDICES, UPDATES };

static const Function combining_functions[] = {
    [SCATTER_ADD] = FN_ADD,
    [SCATTER_MULTIPLY] = FN_MULTIPLY,
    [SCATTER_MINIMUM] = FN_MINIMUM,
    [SCATTER_MAXIMUM] = FN_MAXIMUM,
};

typedef struct Scatter {
  Positions positions;
  size_t unit; // Elements for each position.
  ElementwiseParams function;
} Scatter;

// NULL if updates replace.
static ElementKernel *combiner(const Node *node) {
  ScatterMode mode = ((const ScatterParams *)node->params)->mode;
  if (mode == SCATTER_REPLACE) return NULL;
  return element_kernel(combining_functions[mode], node->inputs[DATA]->type);
}

static bool lower(Graph *graph, Node *node) {
  const ScatterParams *params = node->params;
  Tensor **inputs = node->inputs;
  Type type = inputs[DATA]->type;
  require(inputs[UPDATES]->type == type, "the data is %s, but the updates are %s", type_name(type),
          type_name(inputs[UPDATES]->type));
  widen_indices(graph, node);
  if (params->mode == SCATTER_REPLACE || combiner(node)) return false;

  if (type_size(type) == 8) fail_unsupported("cannot combine updates of type %s", type_name(type));
  Type wide = type_is_float(type) ? LW_FLOAT32 : LW_INT64;
  Tensor *result = emit(graph, node->op, params, emit_cast(graph, inputs[DATA], wide),
                        inputs[INDICES], emit_cast(graph, inputs[UPDATES], wide));
  node->outputs[0] = emit_cast(graph, result, type);
  return true;
}

static void infer(Node *node) {
  ScatterParams *params = node->params;
  Shape picked = node->inputs[INDICES]->shape;
  if (node->op == &op_scatter_nd)
    picked = shape_picked_by_tuples(node, 0);
  else
    params->axis = check_element_indices(node, params->axis);
  require(shape_equal(&picked, &node->inputs[UPDATES]->shape), "the updates must have shape %s",
          shape_text(&picked).text);
  node->outputs[0]->type = node->inputs[DATA]->type;
  node->outputs[0]->shape = node->inputs[DATA]->shape;
}

static void copy_data(const Work *work, size_t begin, size_t end) {
  const Tensor *data = work->node->inputs[DATA];
  size_t size = type_size(data->type);
  copy_bytes((char *)work->node->outputs[0]->data + begin * size,
             (const char *)data->data + begin * size, (end - begin) * size);
}

// One item, because positions may repeat.
static void apply_updates(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Scatter *scatter = work->state;
  const int32_t *positions = (const int32_t *)work->scratch;
  const Tensor *output = work->node->outputs[0];
  const char *updates = work->node->inputs[UPDATES]->data;
  size_t count = scatter->positions.count, bytes = scatter->unit * type_size(output->type);
  ElementKernel *combine = combiner(work->node);
  if (!combine) {
    scatter_units(&(Units){bytes, bytes, bytes}, count, output->data, updates, positions);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    char *place = (char *)output->data + (size_t)positions[i] * bytes;
    combine(scatter->unit, place, (const void *[]){place, updates + i * bytes}, &scatter->function);
  }
}

static void prepare(Step *step, const Node *node) {
  const Shape *data = &node->inputs[DATA]->shape, *indices = &node->inputs[INDICES]->shape;
  Scatter *scatter = step_state(step, Scatter);
  const ScatterParams *params = node->params;
  scatter->function.function = combining_functions[params->mode];
  int indexed_axes = data->rank;
  if (node->op == &op_scatter_nd) {
    indexed_axes = shape_last(indices);
    positions_add_tuples(step, &scatter->positions, shape_rows(indices), 0, indexed_axes);
  } else {
    positions_add_elements(step, &scatter->positions, params->axis);
  }
  scatter->unit = shape_product(data, indexed_axes, data->rank);
  step_add_stage(step, copy_data, shape_count(data), 0.25);
  step_add_stage(step, apply_updates, 1, (double)tensor_count(node->inputs[UPDATES]));
}

const Op op_scatter_elements = {
    .name = "ScatterElements",
    .params_size = sizeof(ScatterParams),
    .required_inputs = 3,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};

const Op op_scatter_nd = {
    .name = "ScatterND",
    .params_size = sizeof(ScatterParams),
    .required_inputs = 3,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
