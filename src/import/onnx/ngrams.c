// TfIdfVectorizer over integer tokens: every place in a row is compared with every known n-gram.
#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/reduction.h"

// Each length and gap adds nodes.
enum { LONGEST_GRAM = 16, MOST_SKIPS = 16 };

// How often each of `grams` [count, length] occurs in each row, with its tokens `stride` apart.
static Tensor *count_occurrences(Graph *graph, Tensor *tokens, Tensor *grams, int length,
                                 int stride) {
  Tensor *matches = NULL;
  for (int i = 0; i < length; i++) {
    int after = (length - 1 - i) * stride;
    Tensor *shifted = emit_slice(graph, tokens, -2, i * stride, after ? -after : INT32_MAX);
    Tensor *is_equal = emit_binary(graph, FN_EQUAL, shifted, emit_pick(graph, grams, 1, i));
    matches = matches ? emit_binary(graph, FN_AND, matches, is_equal) : is_equal;
  }
  Tensor *counts = emit_reduce(graph, REDUCE_SUM, emit_cast(graph, matches, LW_FLOAT32), -2);
  return emit_squeeze(graph, counts, -2);
}

// A column for each n-gram of the pool, which lists them from the shortest to the longest.
static Tensor *count_pool(Call *call, Tensor *tokens) {
  Graph *graph = call->graph;
  const Attribute *starts = required_attribute(call, "ngram_counts", ATTRIBUTE_INTS);
  Tensor *pool = ints_attribute(call, "pool_int64s"), *columns = NULL;
  int shortest = required_int_attribute(call, "min_gram_length");
  int longest = required_int_attribute(call, "max_gram_length");
  int skips = required_int_attribute(call, "max_skip_count");
  if (!pool) fail_unsupported("string tensors are not supported");
  require(starts->count && skips >= 0, "ngram_counts is empty or max_skip_count negative");
  if (starts->count > LONGEST_GRAM || skips > MOST_SKIPS)
    fail_unsupported("n-grams have at most %d tokens and %d skips", LONGEST_GRAM, MOST_SKIPS);
  for (int length = 1; length <= starts->count; length++) {
    int64_t end = length < starts->count ? starts->ints[length] : INT32_MAX;
    Tensor *grams = emit_reshape(graph, emit_slice(graph, pool, 0, starts->ints[length - 1], end),
                                 SHAPE(-1, length));
    Tensor *counts = NULL;
    for (int skip = 0; skip <= (length > 1 ? skips : 0); skip++)
      counts = emit_add_optional(graph, count_occurrences(graph, tokens, grams, length, skip + 1),
                                 counts);
    if (length < shortest || length > longest)
      counts = fill_like(graph, constant_float(graph, 0), counts);
    columns = emit_join(graph, columns, counts, -1);
  }
  return columns;
}

static Tensor *count_ngrams(Call *call) {
  enum { COUNTS, WEIGHED_PRESENCE, WEIGHED_COUNTS };
  Graph *graph = call->graph;
  Tensor *counts =
      count_pool(call, emit_unsqueeze(graph, emit_cast(graph, call->inputs[0], LW_INT64), -1));
  Tensor *places = ints_attribute(call, "ngram_indexes");
  require(places, "ngram_indexes is missing");
  Tensor *width = emit_with_number(graph, FN_ADD, emit_reduce(graph, REDUCE_MAXIMUM, places, 0), 1);
  Tensor *shape =
      emit_join(graph, emit_slice(graph, emit_shape_of(graph, counts), 0, 0, -1), width, 0);
  Tensor *y = emit(graph, &op_scatter_elements, (&(ScatterParams){-1, SCATTER_ADD}),
                   emit(graph, &op_expand, NULL, constant_float(graph, 0), shape),
                   fill_like(graph, places, counts), counts);

  int mode = choice_attribute(call, "mode", "TF IDF TFIDF");
  const Attribute *weights = find_attribute(call, "weights", ATTRIBUTE_FLOATS);
  if (mode == WEIGHED_PRESENCE) y = emit_unary(graph, FN_SIGN, y);
  if (mode == COUNTS || !weights || !weights->count) return y;
  return emit_multiply(graph, y,
                       constant_new(graph, LW_FLOAT32, SHAPE(weights->count), weights->floats));
}

const OperatorRow onnx_ngram_rows[] = {
    {"TfIdfVectorizer", count_ngrams, 1, 1},
    {0},
};
