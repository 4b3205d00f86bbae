#include <math.h>

#include "check.h"
#include "kernels/suppression.h"

static float shared_length(const float *a, const float *b) {
  float low = fmaxf(fminf(a[0], a[2]), fminf(b[0], b[2]));
  return fmaxf(0, fminf(fmaxf(a[0], a[2]), fmaxf(b[0], b[2])) - low);
}

static float area(const float *box) {
  return fabsf((box[2] - box[0]) * (box[3] - box[1]));
}

static float overlap(const float *a, const float *b) {
  float shared = shared_length(a, b) * shared_length(a + 1, b + 1);
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

// Takes the best box, and updates every score at once.
static void check_picks(const Suppression *options, size_t count, const float *boxes, float *scores,
                        const Pick *picks, size_t pick_count) {
  size_t expected_count = 0;
  for (; expected_count < options->limit; expected_count++) {
    size_t best = count;
    for (size_t i = 0; i < count; i++)
      if (scores[i] > (best < count ? scores[best] : options->score_threshold)) best = i;
    if (best == count) break;
    CHECK(expected_count < pick_count);
    CHECK_EQUAL(picks[expected_count].box, (int64_t)best);
    CHECK_NEAR(picks[expected_count].score, scores[best], 1e-5);
    scores[best] = NAN;
    for (size_t i = 0; i < count; i++) {
      float shared = overlap(boxes + 4 * i, boxes + 4 * best);
      if (options->sigma > 0) scores[i] *= expf(-0.5f / options->sigma * shared * shared);
      if (shared > options->overlap_threshold) scores[i] = NAN;
    }
  }
  CHECK_EQUAL((int64_t)pick_count, (int64_t)expected_count);
}

TEST(agrees_with_a_plain_loop) {
  for (size_t count = 0; count <= 90; count++) {
    describe_case("%zu boxes", count);
    Suppression options = {(size_t)random_int(0, 99), 0.5f, random_float(0, 1), count % 2 * 0.4f};
    float *boxes = random_floats(4 * count, 0, 1), *scores = random_floats(count, 0, 9);
    // Ties, and a score that is no number.
    for (size_t i = 0; i < count && options.sigma == 0; i++)
      scores[i] = i == 7 ? NAN : floorf(scores[i]);
    Pick *picks = guarded((count < options.limit ? count : options.limit) * sizeof(Pick));
    void *scratch = guarded((count + 3) * SUPPRESSION_SCRATCH_PER_BOX);
    size_t pick_count = suppress_boxes(&options, count, boxes, scores, picks, scratch);
    check_picks(&options, count, boxes, scores, picks, pick_count);
    release_buffers();
  }
}

TEST(an_overlap_at_the_threshold_suppresses_only_if_asked) {
  const float boxes[] = {0, 0, 2, 2, 0, 0, 2, 1}, scores[] = {2, 1};
  Pick picks[2];
  void *scratch = guarded(5 * SUPPRESSION_SCRATCH_PER_BOX);
  for (int drops = 0; drops < 2; drops++) {
    Suppression options = {2, 0, 0.5f, .centered = true, .drops_at_ties = drops};
    CHECK_EQUAL((int64_t)suppress_boxes(&options, 2, boxes, scores, picks, scratch), 2 - drops);
  }
}
