#include "graph/constant.h"

#include <string.h>

static Tensor *constant_without_data(Graph *graph, Type type, Shape shape) {
  for (int axis = 0; axis < shape.rank; axis++) checked_dim(shape.dims[axis]);
  Tensor *constant = graph_tensor(graph);
  constant->type = type;
  constant->shape = shape;
  constant->row_stride = (size_t)shape_last(&shape);
  constant->is_constant = true;
  if (!graph->is_concrete) constant->storage = arena_new(graph->arena, Storage);
  return constant;
}

Tensor *constant_new(Graph *graph, Type type, Shape shape, const void *elements) {
  Tensor *constant = constant_without_data(graph, type, shape);
  size_t bytes = tensor_bytes(constant);
  constant->data =
      elements ? arena_copy(graph->arena, elements, bytes) : arena_allocate(graph->arena, bytes, 1);
  return constant;
}

Tensor *constant_in_file(Graph *graph, Type type, Shape shape, File *file, uint64_t offset) {
  Tensor *constant = constant_without_data(graph, type, shape);
  tensor_bytes(constant);
  constant->storage->file = file;
  constant->storage->offset = offset;
  return constant;
}

Tensor *constant_float(Graph *graph, float value) {
  return constant_new(graph, LW_FLOAT32, (Shape){0}, &value);
}

Tensor *constant_int(Graph *graph, int64_t value) {
  return constant_new(graph, LW_INT64, (Shape){0}, &value);
}

Tensor *constant_ints(Graph *graph, const int64_t *values, int count) {
  return constant_new(graph, LW_INT64, SHAPE(count), values);
}

Tensor *constant_dims(Graph *graph, const Shape *shape) {
  Tensor *constant = constant_ints(graph, NULL, shape->rank);
  for (int axis = 0; axis < shape->rank; axis++)
    ((int64_t *)constant->data)[axis] = shape->dims[axis];
  return constant;
}

void constant_check_extent(const Tensor *constant) {
  if (constant->data) return;
  file_check_range(constant->storage->file, constant->storage->offset, tensor_bytes(constant));
}

void *constant_load(Graph *graph, Tensor *constant) {
  if (constant->data) return constant->data;
  constant_check_extent(constant);
  void *data = arena_allocate(graph->arena, tensor_bytes(constant), 1);
  constant_read(constant, 0, data, tensor_bytes(constant));
  constant->storage->file = NULL;
  return constant->data = data;
}

void constant_read(const Tensor *constant, size_t offset, void *destination, size_t bytes) {
  if (constant->data)
    memcpy(destination, (char *)constant->data + offset, bytes);
  else
    file_read(constant->storage->file, constant->storage->offset + offset, destination, bytes);
}

void constant_release(Graph *graph, Tensor *constant) {
  if (constant->data) arena_release(graph->arena, constant->data, tensor_bytes(constant));
  constant->data = NULL;
}

static void check_index(const Tensor *constant, size_t index) {
  require(index < tensor_count(constant), "a list of %zu numbers is too short",
          tensor_count(constant));
}

int64_t constant_int_at(const Tensor *constant, size_t index) {
  check_index(constant, index);
  require(!type_is_float(constant->type), "expected integers, not %s", type_name(constant->type));
  return integer_at(constant->type, constant->data, index);
}

double constant_real_at(const Tensor *constant, size_t index) {
  check_index(constant, index);
  if (constant->type == LW_FLOAT32) return ((const float *)constant->data)[index];
  if (constant->type == LW_FLOAT64) return ((const double *)constant->data)[index];
  return (double)constant_int_at(constant, index);
}

int constant_axis_list(const Tensor *constant, int64_t values[MAX_RANK]) {
  size_t count = constant ? tensor_count(constant) : 0;
  if (count > MAX_RANK) fail_unsupported("a tensor has more than %d dimensions", MAX_RANK);
  for (size_t i = 0; i < count; i++) values[i] = constant_int_at(constant, i);
  return (int)count;
}

Shape constant_shape(const Tensor *constant) {
  int64_t dims[MAX_RANK];
  int rank = constant_axis_list(constant, dims);
  Shape shape = {0};
  for (int axis = 0; axis < rank; axis++) shape_append(&shape, dims[axis]);
  return shape;
}

bool constant_is_float_scalar(const Tensor *tensor, float *value) {
  if (!tensor || !tensor->is_constant || tensor->type != LW_FLOAT32 || tensor_count(tensor) != 1)
    return false;
  constant_read(tensor, 0, value, sizeof *value);
  return true;
}
