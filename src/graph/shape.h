// Shapes and axes.
#pragma once

#include "lanewise.h"

enum { MAX_RANK = LW_MAX_RANK };

typedef lw_shape Shape;

// SHAPE(2, 3). A scalar's shape is (Shape){0}.
#define SHAPE(...)                                                                                 \
  ((Shape){(int32_t)(sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t)), {__VA_ARGS__}})

// The product of dims[begin] to dims[end - 1]. Fails if it is too large for a tensor.
size_t shape_product(const Shape *shape, int begin, int end);

size_t shape_count(const Shape *shape);

// The length of the last axis; 1 for a scalar.
static inline int32_t shape_last(const Shape *shape) {
  return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

// The product of every axis but the last.
size_t shape_rows(const Shape *shape);

bool shape_equal(const Shape *a, const Shape *b);

// Checks the dimension and the rank.
void shape_append(Shape *shape, int64_t dim);

// NumPy's rule. Fails if the shapes do not broadcast.
Shape shape_broadcast(const Shape *a, const Shape *b);

// Counts a negative axis from the end. Fails unless the result is below `rank`.
int resolve_axis(int64_t axis, int rank);

// For messages: shape_text(&shape).text is "[1,3,224,224]".
typedef struct ShapeText {
  char text[MAX_RANK * 12 + 3];
} ShapeText;
ShapeText shape_text(const Shape *shape);
