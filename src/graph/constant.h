// Making and reading constant tensors.
#pragma once

#include "graph/graph.h"

// Where a source graph's constant is kept. Weights stay in their file until they are packed.
typedef struct Storage {
  File *file; // NULL once the elements are in memory.
  uint64_t offset;
  struct Weights *packed; // The forms made from it so far.
} Storage;

// `elements` is copied. If it is NULL the constant is zeros, for the caller to fill through `data`.
Tensor *constant_new(Graph *graph, Type type, Shape shape, const void *elements);

// The file need not be open yet, so its length is checked only when the constant is read.
Tensor *constant_in_file(Graph *graph, Type type, Shape shape, File *file, uint64_t offset);

Tensor *constant_float(Graph *graph, float value);                     // A float32 scalar.
Tensor *constant_int(Graph *graph, int64_t value);                     // An int64 scalar.
Tensor *constant_ints(Graph *graph, const int64_t *values, int count); // An int64 vector.
Tensor *constant_dims(Graph *graph, const Shape *shape);               // An int64 vector.

// CONSTANT_INTS(graph, 0, -1)
#define CONSTANT_INTS(graph, ...)                                                                  \
  constant_ints(graph, (int64_t[]){__VA_ARGS__},                                                   \
                (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))

// Fails if the file is too short for the constant. Comes before any allocation of that size.
void constant_check_extent(const Tensor *constant);

// Brings a source graph's constant into memory, and returns its `data`.
void *constant_load(Graph *graph, Tensor *constant);

// Copies part of a constant out, without bringing the rest into memory.
void constant_read(const Tensor *constant, size_t offset, void *destination, size_t bytes);

// Frees a source graph's constant that has no user left.
void constant_release(Graph *graph, Tensor *constant);

// ---- Reading constants that are in memory, as all of a concrete graph's are ----

// These fail if the type is wrong or the index is past the end.
int64_t constant_int_at(const Tensor *constant, size_t index); // Integers and bool.
double constant_real_at(const Tensor *constant, size_t index); // Those, float32 and float64.

// Reads a list with at most one entry an axis, and returns its length. An absent list has none.
int constant_axis_list(const Tensor *constant, int64_t values[MAX_RANK]);

Shape constant_shape(const Tensor *constant);

// Whether this is a float32 constant with one element, which is then stored in `value`.
bool constant_is_float_scalar(const Tensor *tensor, float *value);
