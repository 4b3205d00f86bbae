#include "graph/shape.h"

#include <stdio.h>

#include "base/failure.h"
#include "base/sizes.h"

size_t shape_product(const Shape *shape, int begin, int end) {
  size_t product = 1;
  for (int axis = begin; axis < end; axis++)
    product = checked_multiply(product, (size_t)shape->dims[axis]);
  return product;
}

size_t shape_count(const Shape *shape) {
  return shape_product(shape, 0, shape->rank);
}

size_t shape_rows(const Shape *shape) {
  return shape_product(shape, 0, shape->rank - 1);
}

bool shape_equal(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return false;
  for (int axis = 0; axis < a->rank; axis++)
    if (a->dims[axis] != b->dims[axis]) return false;
  return true;
}

void shape_append(Shape *shape, int64_t dim) {
  if (shape->rank == MAX_RANK) fail_unsupported("a tensor has more than %d dimensions", MAX_RANK);
  shape->dims[shape->rank++] = checked_dim(dim);
}

Shape shape_broadcast(const Shape *a, const Shape *b) {
  const Shape *shorter = a->rank < b->rank ? a : b;
  Shape result = a->rank < b->rank ? *b : *a;
  for (int axis = 0; axis < shorter->rank; axis++) {
    int32_t *dim = &result.dims[result.rank - shorter->rank + axis];
    int32_t other = shorter->dims[axis];
    if (*dim == 1) *dim = other;
    require(other == 1 || other == *dim, "shapes %s and %s do not broadcast", shape_text(a).text,
            shape_text(b).text);
  }
  return result;
}

int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis %lld is out of range for rank %d", (long long)axis,
          rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

ShapeText shape_text(const Shape *shape) {
  ShapeText result = {"["};
  size_t used = 1;
  for (int axis = 0; axis < shape->rank; axis++)
    used += (size_t)snprintf(result.text + used, sizeof result.text - used, axis ? ",%d" : "%d",
                             shape->dims[axis]);
  result.text[used] = ']';
  return result;
}
