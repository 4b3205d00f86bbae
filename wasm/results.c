// Exports for softmax(), topK() and nonMaxSuppression(), on the operators' kernels.
#include "boundary.h"
#include "kernels/rank.h"
#include "kernels/softmax.h"
#include "kernels/suppression.h"
#include "workspace.h"

typedef struct Selection {
  size_t length;
  const float *scores, *boxes;
  Suppression suppression;
  size_t count; // How many are wanted, and then how many were found.
  int32_t *indices;
} Selection;

EXPORT(softmax) void softmax_in_place(size_t rows, size_t length, float *values) {
  softmax_rows(rows, length, values, values, false);
}

static void select_top(Arena *scratch, void *argument) {
  const Selection *job = argument;
  const Ranking ranking = {.type = LW_FLOAT32, .length = job->length, .stride = 1};
  Candidate *best = arena_array(scratch, Candidate, job->count);
  select_best(&ranking, job->scores, job->count, best);
  for (size_t i = 0; i < job->count; i++) job->indices[i] = (int32_t)best[i].index;
}

// `count` is from 1 to `length`.
EXPORT(topK) bool top_k(size_t length, const float *scores, size_t count, int32_t *indices) {
  return with_scratch(select_top, &(Selection){length, scores, .count = count, .indices = indices});
}

static void select_boxes(Arena *scratch, void *argument) {
  Selection *job = argument;
  Pick *picks = arena_array(scratch, Pick, job->suppression.limit);
  void *room = arena_allocate(scratch, job->length + 3, SUPPRESSION_SCRATCH_PER_BOX);
  job->count = suppress_boxes(&job->suppression, job->length, job->boxes, job->scores, picks, room);
  for (size_t i = 0; i < job->count; i++) job->indices[i] = picks[i].box;
}

// Returns how many indices it wrote, or -1.
EXPORT(suppress)
int32_t suppress(size_t length, const float *boxes, const float *scores, size_t limit,
                 float score_threshold, float overlap_threshold, bool centered, int32_t *indices) {
  const Suppression suppression = {limit, score_threshold, overlap_threshold, .centered = centered};
  Selection job = {length, scores, boxes, suppression, .indices = indices};
  return with_scratch(select_boxes, &job) ? (int32_t)job.count : -1;
}
