#include "kernels/rank.h"

#include <string.h>

#include "kernels/reduce.h"
#include "kernels/vector_math.h"

static bool has_vector_loops(const Ranking *ranking) {
  return ranking->type == LW_FLOAT32 && !ranking->last_of_ties;
}

// ---- Any type ----

// A number that is greater for a better element.
ALWAYS_INLINE uint64_t rank_key(const Ranking *ranking, const void *line, size_t index) {
  const uint64_t sign = (uint64_t)1 << 63;
  size_t at = index * ranking->stride;
  uint64_t key;
  if (type_is_float(ranking->type)) {
    double x = ranking->type == LW_FLOAT32 ? ((const float *)line)[at] : ((const double *)line)[at];
    if (x != x) return UINT64_MAX;
    memcpy(&key, &x, sizeof key);
    key = key & sign ? -key : key | sign; // The two zeros meet.
  } else {
    key = (uint64_t)integer_at(ranking->type, line, at) ^ (ranking->type == LW_UINT64 ? 0 : sign);
  }
  return ranking->smallest ? ~key : key;
}

static bool is_worse(Candidate a, Candidate b, bool last_of_ties) {
  return a.key != b.key ? a.key < b.key : (a.index > b.index) != last_of_ties;
}

// Puts `candidate` at or below `place` in a heap that has its worst on top.
static void sift_down(Candidate *heap, size_t count, size_t place, Candidate candidate,
                      bool last_of_ties) {
  for (size_t child; (child = 2 * place + 1) < count; place = child) {
    child += child + 1 < count && is_worse(heap[child + 1], heap[child], last_of_ties);
    if (!is_worse(heap[child], candidate, last_of_ties)) break;
    heap[place] = heap[child];
  }
  heap[place] = candidate;
}

// Skips the elements from `index` on that are no better than the one at `rival`. May pass the end.
ALWAYS_INLINE size_t next_contender(const Ranking *ranking, const float *line, size_t index,
                                    size_t rival) {
  size_t length = ranking->length, stride = ranking->stride;
  float sign = ranking->smallest ? -1 : 1, bar = sign * line[rival * stride];
  for (; stride == 1 && index < length; index += FLOAT_LANES) {
    v128_t x = wasm_f32x4_mul(wasm_v128_load(line + index), wasm_f32x4_splat(sign));
    uint32_t losers = wasm_i32x4_bitmask(wasm_f32x4_le(x, wasm_f32x4_splat(bar)));
    if (losers != 0xf) return index + (size_t)__builtin_ctz(~losers);
  }
  while (index < length && sign * line[index * stride] <= bar) index++;
  return index;
}

void select_best(const Ranking *ranking, const void *line, size_t k, Candidate *best) {
  const Ranking order = *ranking;
  for (size_t i = k; i--;)
    sift_down(best, k, i, (Candidate){rank_key(&order, line, i), (uint32_t)i}, order.last_of_ties);
  for (size_t i = k;; i++) {
    if (has_vector_loops(&order)) i = next_contender(&order, line, i, best[0].index);
    if (i >= order.length) break;
    Candidate candidate = {rank_key(&order, line, i), (uint32_t)i};
    if (is_worse(best[0], candidate, order.last_of_ties))
      sift_down(best, k, 0, candidate, order.last_of_ties);
  }
  while (--k) {
    Candidate last = best[k];
    best[k] = best[0];
    sift_down(best, k, 0, last, order.last_of_ties);
  }
}

// ---- The first extreme of float32 lines ----

static size_t extreme_in_row(const Ranking *ranking, const float *row) {
  float extreme;
  reduce_rows(ranking->smallest ? FN_MINIMUM : FN_MAXIMUM, 1, ranking->length, &extreme, row, 1);
  v128_t wanted = wasm_f32x4_splat(extreme);
  // A match past the row's end would come after the one inside it.
  for (size_t i = 0;; i += FLOAT_LANES) {
    v128_t x = wasm_v128_load(row + i);
    uint32_t found =
        wasm_i32x4_bitmask(wasm_v128_or(wasm_f32x4_eq(x, wanted), wasm_f32x4_ne(x, x)));
    if (found) return i + (size_t)__builtin_ctz(found);
  }
}

static void extremes_in_columns(const Ranking *ranking, size_t columns, int64_t *indices,
                                const float *input) {
  v128_t sign = wasm_f32x4_splat(ranking->smallest ? -0.0f : 0.0f);
  for (size_t column = 0; column < columns; column += FLOAT_LANES) {
    v128_t best = LANES(-INFINITY), best_row = zero_lanes();
    for (size_t row = 0; row < ranking->length; row++) {
      v128_t x = wasm_v128_xor(wasm_v128_load(input + row * ranking->stride + column), sign);
      v128_t is_better = wasm_v128_andnot(wasm_f32x4_eq(best, best), wasm_f32x4_le(x, best));
      best = select_lanes(is_better, x, best);
      best_row = select_lanes(is_better, wasm_i32x4_splat((int32_t)row), best_row);
    }
    int32_t rows[FLOAT_LANES];
    wasm_v128_store(rows, best_row);
    for (size_t i = 0; i < FLOAT_LANES && column + i < columns; i++) indices[column + i] = rows[i];
  }
}

void find_extremes(const Ranking *ranking, size_t count, int64_t *indices, const void *lines) {
  if (has_vector_loops(ranking) && ranking->stride > 1) {
    extremes_in_columns(ranking, count, indices, lines);
    return;
  }
  size_t spacing = (ranking->stride == 1 ? ranking->length : 1) * type_size(ranking->type);
  for (size_t i = 0; i < count; i++) {
    const void *line = (const char *)lines + i * spacing;
    Candidate best;
    if (has_vector_loops(ranking))
      best.index = (uint32_t)extreme_in_row(ranking, line);
    else
      select_best(ranking, line, 1, &best);
    indices[i] = best.index;
  }
}
