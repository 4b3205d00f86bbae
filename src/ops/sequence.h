// Lists of tensors, for source graphs. A sequence is an int64 scalar that holds the address of an
// immutable list, which lasts for one run. Importers must see to it that no other number is ever
// used as one. Positions are integer tensors of one element, and count from the end if negative.
#pragma once

#include "graph/op.h"

Tensor *emit_sequence_empty(Graph *graph);

// (sequence, item, position?) and (sequence, position?), by default at the end, where they take
// constant time on average.
extern const Op op_sequence_insert, op_sequence_erase;

// (sequence) -> an int64 scalar.
extern const Op op_sequence_length;

// (x, sizes?). A scalar size cuts parts of that length and a shorter last one; the default is 1.
typedef struct SequenceSplitParams {
  int32_t axis;
  bool keep_dims; // Otherwise, without sizes, the parts lose the axis.
} SequenceSplitParams;
extern const Op op_sequence_split;

Tensor *emit_sequence_at(Graph *graph, Tensor *sequence, Tensor *position);

typedef struct JoinParams {
  int32_t axis;
  bool stacks;       // Along a new axis.
  bool allows_empty; // Then an empty sequence is taken to have items like these:
  Type empty_type;
  Shape empty_item_shape;
} JoinParams;

Tensor *emit_sequence_join(Graph *graph, Tensor *sequence, const JoinParams *params);
