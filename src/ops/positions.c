#include "ops/positions.h"

#include "kernels/gather.h"
#include "ops/elementwise.h"

enum { DATA, INDICES };
enum { CYCLES_PER_INDEX = 4 };

void widen_indices(Graph *graph, Node *node) {
  Tensor *indices = node->inputs[INDICES];
  require(type_is_integer(indices->type), "indices must be integers, not %s",
          type_name(indices->type));
  if (indices->type != LW_INT32 && indices->type != LW_INT64)
    node->inputs[INDICES] = emit_cast(graph, indices, LW_INT64);
}

static void resolve_tuples(const Work *work, size_t begin, size_t end) {
  const Positions *positions = work->state;
  const Tensor *indices = work->node->inputs[INDICES];
  size_t width = (size_t)positions->width;
  int64_t bad;
  if (!resolve_indices(end - begin, (int32_t *)work->scratch + begin, indices->type,
                       (const char *)indices->data + begin * width * type_size(indices->type),
                       width, &work->node->inputs[DATA]->shape.dims[positions->axis], &bad))
    work_report(work, "index %lld is out of range", bad);
}

// An item is a row of the indices' last axis.
static void resolve_elements(const Work *work, size_t begin, size_t end) {
  const Positions *positions = work->state;
  const Shape *data = &work->node->inputs[DATA]->shape;
  const Shape *indices = &work->node->inputs[INDICES]->shape;
  int last = data->rank - 1;
  size_t length = (size_t)indices->dims[last];
  resolve_tuples(work, begin * length, end * length);
  for (size_t row = begin; row < end; row++) {
    size_t first = 0, scale = 1, stride = (size_t)data->dims[last], rest = row;
    for (int axis = last - 1; axis >= 0; axis--) {
      if (axis == positions->axis)
        scale = stride;
      else
        first += rest % (size_t)indices->dims[axis] * stride;
      rest /= (size_t)indices->dims[axis];
      stride *= (size_t)data->dims[axis];
    }
    spread_positions(length, (int32_t *)work->scratch + row * length, scale, first,
                     positions->axis != last);
  }
}

void positions_add_tuples(Step *step, Positions *positions, size_t count, int axis, int width) {
  *positions = (Positions){count, axis, width};
  step_request_scratch(step, count, sizeof(int32_t));
  step_add_stage(step, resolve_tuples, count, CYCLES_PER_INDEX * width);
}

void positions_add_elements(Step *step, Positions *positions, int axis) {
  const Shape *indices = &step->node->inputs[INDICES]->shape;
  *positions = (Positions){shape_count(indices), axis, 1};
  step_request_scratch(step, positions->count, sizeof(int32_t));
  step_add_stage(step, resolve_elements, shape_rows(indices),
                 (double)CYCLES_PER_INDEX * shape_last(indices));
}

int check_element_indices(const Node *node, int32_t axis) {
  const Shape *data = &node->inputs[DATA]->shape, *indices = &node->inputs[INDICES]->shape;
  require(indices->rank == data->rank, "the data and the indices must have one rank");
  axis = resolve_axis(axis, data->rank);
  for (int i = 0; i < data->rank; i++)
    require(i == axis || indices->dims[i] <= data->dims[i],
            "the indices are longer than the data on axis %d", i);
  return axis;
}

Shape shape_picked_by_tuples(const Node *node, int32_t batch_dims) {
  const Shape *data = &node->inputs[DATA]->shape;
  Shape shape = node->inputs[INDICES]->shape;
  require(batch_dims >= 0 && batch_dims < shape.rank,
          "the indices need an axis beyond their %d batch dimensions", batch_dims);
  int32_t width = shape.dims[--shape.rank];
  require(width <= data->rank - batch_dims, "tuples of %d indices are too long for the data",
          width);
  for (int axis = batch_dims + width; axis < data->rank; axis++)
    shape_append(&shape, data->dims[axis]);
  return shape;
}
