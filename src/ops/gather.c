// The three gathers differ only in how indices become positions.
#include "kernels/gather.h"
#include "graph/constant.h"
#include "ops/indexing.h"
#include "ops/positions.h"

enum { DATA, INDICES };

// The data is [batch, outer, length, unit], the positions [batch, picks], and the output
// [batch, outer, picks, unit]. An item is one unit of the output.
typedef struct Gather {
  Positions positions;
  size_t outer, length, picks;
  Units units;
} Gather;

static void run(const Work *work, size_t begin, size_t end) {
  const Gather *gather = work->state;
  const char *data = work->node->inputs[DATA]->data;
  char *output = work->node->outputs[0]->data;
  size_t bytes = gather->units.bytes, line = begin / gather->picks, pick = begin % gather->picks;
  for (; begin < end; line++, pick = 0) {
    size_t count = MIN(gather->picks - pick, end - begin), batch = line / gather->outer;
    gather_units(&gather->units, count, output + begin * bytes,
                 data + line * gather->length * bytes,
                 (const int32_t *)work->scratch + batch * gather->picks + pick);
    begin += count;
  }
}

// The positions run over the data's axes from `first_axis` up to `end_axis`.
static void add_gather_stage(Step *step, Gather *gather, int batch_dims, int first_axis,
                             int end_axis) {
  const Tensor *data = step->node->inputs[DATA];
  size_t unit = shape_product(&data->shape, end_axis, data->shape.rank);
  size_t bytes = unit * type_size(data->type);
  gather->outer = shape_product(&data->shape, batch_dims, first_axis);
  gather->length = shape_product(&data->shape, first_axis, end_axis);
  gather->picks = gather->positions.count / shape_product(&data->shape, 0, batch_dims);
  gather->units = (Units){bytes, bytes, bytes};
  step_add_stage(step, run, tensor_count(step->node->outputs[0]) / unit, (double)(2 + bytes / 8));
}

static void check_batch_dims(const Node *node, int batch_dims) {
  for (int axis = 0; axis < batch_dims; axis++)
    require(node->inputs[DATA]->shape.dims[axis] == node->inputs[INDICES]->shape.dims[axis],
            "the data and the indices differ in batch dimension %d", axis);
}

static bool lower_indices(Graph *graph, Node *node) {
  widen_indices(graph, node);
  return false;
}

// ---- Along one axis ----

static Shape gathered_shape(const Node *node) {
  GatherParams *params = node->params;
  const Shape *data = &node->inputs[DATA]->shape, *indices = &node->inputs[INDICES]->shape;
  params->axis = resolve_axis(params->axis, data->rank);
  if (params->batch_dims < 0) params->batch_dims += indices->rank;
  require(params->batch_dims >= 0 && params->batch_dims <= MIN(params->axis, indices->rank),
          "the batch dimensions must come before the axis");
  check_batch_dims(node, params->batch_dims);

  Shape shape = *data;
  shape.rank = params->axis;
  for (int axis = params->batch_dims; axis < indices->rank; axis++)
    shape_append(&shape, indices->dims[axis]);
  for (int axis = params->axis + 1; axis < data->rank; axis++)
    shape_append(&shape, data->dims[axis]);
  return shape;
}

// Narrows `slice` to the constant indices, if they are in range and evenly spaced.
static bool indices_as_slice(const Tensor *indices, int axis, SliceParams *slice) {
  size_t count = tensor_count(indices);
  int64_t length = slice->shape.dims[axis], previous = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t index = constant_int_at(indices, i);
    if (index < -length || index >= length) return false;
    if (index < 0) index += length;
    if (i == 0) slice->start[axis] = (int32_t)index;
    if (i == 1) slice->step[axis] = (int32_t)(index - previous);
    if (i > 1 && index - previous != slice->step[axis]) return false;
    previous = index;
  }
  slice->shape.dims[axis] = (int32_t)count;
  return true;
}

static bool lower_gather(Graph *graph, Node *node) {
  const GatherParams *params = node->params;
  widen_indices(graph, node);
  Tensor *data = node->inputs[DATA], *indices = node->inputs[INDICES];
  // Constant data folds faster as one node than as two.
  if (!indices->is_constant || data->is_constant || params->batch_dims) return false;
  Shape shape = gathered_shape(node);
  SliceParams slice = slice_of_everything(&data->shape);
  if (!indices_as_slice(indices, params->axis, &slice)) return false;
  node->outputs[0] = emit_reshape(graph, emit(graph, &op_strided_slice, &slice, data), shape);
  return true;
}

static void infer_gather(Node *node) {
  node->outputs[0]->type = node->inputs[DATA]->type;
  node->outputs[0]->shape = gathered_shape(node);
}

static void prepare_gather(Step *step, const Node *node) {
  const GatherParams *params = node->params;
  Gather *gather = step_state(step, Gather);
  positions_add_tuples(step, &gather->positions, tensor_count(node->inputs[INDICES]), params->axis,
                       1);
  add_gather_stage(step, gather, params->batch_dims, params->axis, params->axis + 1);
}

const Op op_gather = {
    .name = "Gather",
    .params_size = sizeof(GatherParams),
    .required_inputs = 2,
    .lower = lower_gather,
    .infer = infer_gather,
    .prepare = prepare_gather,
};

Tensor *emit_gather(Graph *graph, Tensor *data, Tensor *indices, int axis) {
  return emit(graph, &op_gather, &(GatherParams){.axis = axis}, data, indices);
}

// ---- Element by element ----

static void infer_elements(Node *node) {
  GatherParams *params = node->params;
  params->axis = check_element_indices(node, params->axis);
  node->outputs[0]->type = node->inputs[DATA]->type;
  node->outputs[0]->shape = node->inputs[INDICES]->shape;
}

static void prepare_elements(Step *step, const Node *node) {
  Gather *gather = step_state(step, Gather);
  positions_add_elements(step, &gather->positions, ((const GatherParams *)node->params)->axis);
  add_gather_stage(step, gather, 0, 0, node->inputs[DATA]->shape.rank);
}

const Op op_gather_elements = {
    .name = "GatherElements",
    .params_size = sizeof(GatherParams),
    .required_inputs = 2,
    .lower = lower_indices,
    .infer = infer_elements,
    .prepare = prepare_elements,
};

// ---- By tuples of indices ----

static void infer_tuples(Node *node) {
  const GatherParams *params = node->params;
  node->outputs[0]->type = node->inputs[DATA]->type;
  node->outputs[0]->shape = shape_picked_by_tuples(node, params->batch_dims);
  check_batch_dims(node, params->batch_dims);
}

static void prepare_tuples(Step *step, const Node *node) {
  const Shape *indices = &node->inputs[INDICES]->shape;
  int batch_dims = ((const GatherParams *)node->params)->batch_dims, width = shape_last(indices);
  Gather *gather = step_state(step, Gather);
  positions_add_tuples(step, &gather->positions, shape_rows(indices), batch_dims, width);
  add_gather_stage(step, gather, batch_dims, batch_dims, batch_dims + width);
}

const Op op_gather_nd = {
    .name = "GatherND",
    .params_size = sizeof(GatherParams),
    .required_inputs = 2,
    .lower = lower_indices,
    .infer = infer_tuples,
    .prepare = prepare_tuples,
};
