// softmax(q x k * scale + mask) x v, without the scores ever leaving the cache. A pass makes it
// from batched products, so it has no infer.
#pragma once

#include "ops/batched_product.h"

typedef struct AttentionProductParams {
  BatchedProductParams scores; // Its output order is not used.
  BatchedProductParams mix;    // Nor is this one's a_order.
  bool clears_nans;   // A query whose softmax is NaN, as when all is masked, attends to nothing.
  bool may_use_words; // The result is only ever rounded to 8 bits.
} AttentionProductParams;

// (q, k, v, mask?), float32 and of one rank. The mask has the scores' last axis, and broadcasts
// along the others.
extern const Op op_attention_product;
