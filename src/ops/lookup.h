// A gather of rows from a table that is kept only as packed weights.
#pragma once

#include "ops/weights.h"

typedef struct LookupParams {
  const Weights *table; // A column for each row of the table.
} LookupParams;

// (indices) -> float32
extern const Op op_lookup;
