// Sizing a model's inputs, for the programs that drive lanewise.h.
#pragma once

#include "base/types.h"
#include "lanewise.h"

// The port's shape, with 1 for each open dimension.
static inline lw_shape smallest_shape(const lw_port *port) {
  lw_shape shape = port->shape;
  if (shape.rank < 0) shape.rank = 0;
  for (int32_t axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] < 0) shape.dims[axis] = 1;
  return shape;
}

// Only for a shape that the model has accepted, which rules out overflow.
static inline size_t dense_bytes(lw_type type, const lw_shape *shape) {
  size_t bytes = type_size(type);
  for (int32_t axis = 0; axis < shape->rank; axis++) bytes *= (size_t)shape->dims[axis];
  return bytes;
}
