// Describes an operator's work as strided copies between its tensors.
#pragma once

#include "graph/op.h"
#include "kernels/copy.h"

// A box of elements within a tensor: where it starts, and the step along each axis, in bytes.
typedef struct Region {
  const Tensor *tensor;
  size_t offset;
  ptrdiff_t strides[MAX_RANK];
} Region;

// All of a tensor, honouring its row stride.
Region region_of(const Tensor *tensor);

// A dense tensor as if it had this shape.
Region region_as(const Tensor *tensor, const Shape *shape);

// Every element is the only one of `value`, or zero if that is NULL.
Region region_filled(const Tensor *value);

static inline void region_advance(Region *region, int axis, int32_t count) {
  region->offset += (size_t)count * (size_t)region->strides[axis];
}

// Copies that write to different elements, and so can share a stage. Zeroed, it is empty.
typedef struct Moves {
  struct Move *first;
  size_t items, bytes;
} Moves;

// Adds a copy of a box of this shape, which may be empty.
void moves_add(Step *step, Moves *moves, const Region *to, const Region *from, const Shape *box);

// Adds the stage that carries them out. `moves` must be the step's state, or its first member.
void moves_add_stage(Step *step, const Moves *moves);

// All of prepare, for an operator that is one copy.
void prepare_move(Step *step, const Region *to, const Region *from, const Shape *box);

// Op.locate_part for a box of shape `part` whose first element is at `start` in `whole`.
bool locate_box(const Shape *whole, const Shape *part, const int32_t start[MAX_RANK],
                size_t *first_element);

// Op.locate_part for one of several parts that lie end to end along `axis` of `whole`.
bool locate_along_axis(const Tensor *whole, const Tensor *part, int axis, size_t earlier,
                       size_t *first_element);
