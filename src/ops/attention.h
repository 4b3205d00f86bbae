// Scaled dot-product attention and its surroundings. Queries, keys and values are
// [batch, heads, tokens, size].
#pragma once

#include "graph/op.h"

typedef enum ScoreStage {
  SCORES_SCALED,
  SCORES_CAPPED,
  SCORES_MASKED,
  SCORES_NORMALIZED
} ScoreStage;

// (queries, keys, values, mask?, padding?, causal_mask?, sinks?) -> (result, scores)
//
// Keys and values may have fewer heads, each of which serves a run of query heads. The masks
// broadcast against the scores [batch, heads, queries, keys]: numbers are added, and false hides a
// key, as does lying past a mask's end. `sinks` has a score for each head that takes part in the
// softmax but weighs no value.
typedef struct AttentionParams {
  float scale;   // 0 for 1 / sqrt(size).
  float softcap; // 0 for none.
  ScoreStage reported;
} AttentionParams;
extern const Op op_attention;

// From [batch, tokens, heads * size] plus an optional bias. Four dimensions pass as they are.
Tensor *emit_split_heads(Graph *graph, Tensor *x, Tensor *bias, int32_t heads);

// (x, like): undoes what emit_split_heads() did to `like`.
extern const Op op_merge_heads;

// ---- Masks, to be added to scores ----

// (positions [batch or 1, queries], keys): a query sees the keys up to its own position.
typedef struct CausalParams {
  int32_t window; // If positive, only the last this many.
} CausalParams;
extern const Op op_causal_mask;

// (marks, keys). The marks are integers: for each row of the batch how many keys count, and then
// perhaps for each row the first that does; or [batch, queries?, keys], positive where a key
// counts.
typedef struct PaddingParams {
  float penalty;
} PaddingParams;
extern const Op op_padding_mask;

// ---- Caches whose rows have lengths of their own ----

// (last_positions [batch], total_length, x [batch, tokens, ...], cache?) -> int64 [batch, tokens]:
// the positions of the new tokens. If they are all there is, they start at 0.
extern const Op op_cache_positions;

// (cache?, total_length, new, positions): the cache, grown to `total_length` if it is shorter.
extern const Op op_cache_update;
