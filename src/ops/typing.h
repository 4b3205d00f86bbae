// Operators about element types, which a source graph does not know.
#pragma once

#include "graph/op.h"

// (x) -> a constant bool: whether its type is in the set.
typedef struct TypeSetParams {
  uint32_t types; // Bit (1 << type) for each.
} TypeSetParams;
extern const Op op_has_type;

// (x): float32 if it has half precision, and otherwise as it is.
extern const Op op_widen_half;

// (x), CastParams: the same bits as another type. The parts of a wider element are a last axis.
extern const Op op_bit_cast;

Tensor *emit_bit_cast(Graph *graph, Tensor *x, Type type);

// (x): float64 if it holds integers, and otherwise as it is.
extern const Op op_as_real;
