// Parts of a tensor, named in other ways than op_slice takes. Lists are tensors of any integer
// type.
#pragma once

#include "graph/op.h"

// (x, begins, ends, steps): a NumPy subscript such as x[1:, ..., None, 3], with an entry of the
// lists for each of its items. Bit i of a mask is about item i.
typedef struct SubscriptParams {
  uint32_t open_begins, open_ends; // The list's entry is ignored.
  uint32_t ellipses, new_axes;
  uint32_t single_indices; // The item is its begin alone, and the axis is dropped.
  bool ends_are_offsets;   // From the begins.
} SubscriptParams;
extern const Op op_subscript;

// (x, begins, sizes), which must lie inside x. A size of -1 takes the rest of its axis.
extern const Op op_crop;

// (x, update, begins): x with a block replaced. The begins are clamped so that the block fits.
extern const Op op_update_slice;
