// Shorthand for building one operator out of others, in a source graph or a concrete one.
#pragma once

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

#define FULL_TURN 6.283185307179586 // In radians.

// Ends a `lower` function that has one result.
bool lowered_to(Node *node, Tensor *result);

Tensor *emit_add(Graph *graph, Tensor *a, Tensor *b);
Tensor *emit_subtract(Graph *graph, Tensor *a, Tensor *b);
Tensor *emit_multiply(Graph *graph, Tensor *a, Tensor *b);
Tensor *emit_divide(Graph *graph, Tensor *a, Tensor *b);

// Gives `x` itself if the addend is absent.
Tensor *emit_add_optional(Graph *graph, Tensor *x, Tensor *addend);

// A scalar with the type of `like`.
Tensor *emit_number_like(Graph *graph, double value, Tensor *like);

// function(x, value), in the type of `x`.
Tensor *emit_with_number(Graph *graph, Function function, Tensor *x, double value);

Tensor *emit_shape_of(Graph *graph, Tensor *x);

// The length of an axis, as an int64 scalar.
Tensor *emit_length(Graph *graph, Tensor *x, int axis);

// The int64 vector 0, 1, ... count - 1, from an int64 scalar.
Tensor *emit_iota(Graph *graph, Tensor *count);

// `shape` is a list of integers, in which 0 is 0.
Tensor *emit_reshape_to(Graph *graph, Tensor *x, Tensor *shape);

// Like emit_reshape(), but a 0 stands for the input's dimension.
Tensor *emit_regroup(Graph *graph, Tensor *x, Shape shape);

Tensor *emit_as_scalar(Graph *graph, Tensor *x);
Tensor *emit_as_vector(Graph *graph, Tensor *x);

// The slice at one index, without that axis.
Tensor *emit_pick(Graph *graph, Tensor *x, int axis, int64_t index);

Tensor *emit_reverse(Graph *graph, Tensor *x, int axis);

// `second` itself if `first` is absent.
Tensor *emit_join(Graph *graph, Tensor *first, Tensor *second, int axis);

// Refuses a tensor of a concrete graph by name unless it has this rank, and returns its dimensions.
const int32_t *dims_of_rank(const Tensor *tensor, int rank, const char *name);
