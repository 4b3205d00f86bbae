#include "kernels/suppression.h"

#include <math.h>

#include "base/sizes.h"
#include "kernels/elementwise_series.h"
#include "kernels/simd.h"

typedef struct Candidate {
  Pick pick;
  uint32_t compared; // With this many of the picks, which have already lowered its score.
} Candidate;

typedef struct Box {
  float low[2], high[2], area;
} Box;

// Four picked boxes, a lane each.
typedef struct BoxLanes {
  float low[2][FLOAT_LANES], high[2][FLOAT_LANES], area[FLOAT_LANES];
} BoxLanes;

_Static_assert(sizeof(Candidate) + sizeof(Box) == SUPPRESSION_SCRATCH_PER_BOX, "scratch size");

static bool is_better(Pick a, Pick b) {
  return a.score > b.score || (a.score == b.score && a.box < b.box);
}

// A heap, because suppression usually stops long before all candidates have been looked at.
static void sift_down(Candidate *heap, size_t count, size_t at) {
  Candidate moving = heap[at];
  for (size_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && is_better(heap[child + 1].pick, heap[child].pick);
    if (!is_better(heap[child].pick, moving.pick)) break;
    heap[at] = heap[child];
  }
  heap[at] = moving;
}

static Box read_box(const float numbers[4], bool centered) {
  Box box;
  for (int axis = 0; axis < 2; axis++) {
    float a = numbers[axis], b = numbers[axis + 2];
    box.low[axis] = centered ? a - b / 2 : MIN(a, b);
    box.high[axis] = centered ? a + b / 2 : MAX(a, b);
  }
  box.area = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
  return box;
}

static void put_box(BoxLanes *picked, size_t index, const Box *box) {
  BoxLanes *lanes = &picked[index / FLOAT_LANES];
  size_t lane = index % FLOAT_LANES;
  if (lane == 0) *lanes = (BoxLanes){0};
  for (int axis = 0; axis < 2; axis++) {
    lanes->low[axis][lane] = box->low[axis];
    lanes->high[axis][lane] = box->high[axis];
  }
  lanes->area[lane] = box->area;
}

ALWAYS_INLINE v128_t shared_length(const BoxLanes *lanes, const Box *box, int axis) {
  v128_t low = wasm_f32x4_pmax(wasm_v128_load(lanes->low[axis]), wasm_f32x4_splat(box->low[axis]));
  v128_t high =
      wasm_f32x4_pmin(wasm_v128_load(lanes->high[axis]), wasm_f32x4_splat(box->high[axis]));
  return wasm_f32x4_pmax(wasm_f32x4_sub(high, low), wasm_f32x4_splat(0));
}

// Intersection over union; 0 where there is no intersection.
ALWAYS_INLINE v128_t overlaps(const BoxLanes *lanes, const Box *box) {
  v128_t shared = wasm_f32x4_mul(shared_length(lanes, box, 0), shared_length(lanes, box, 1));
  v128_t areas = wasm_f32x4_add(wasm_v128_load(lanes->area), wasm_f32x4_splat(box->area));
  return wasm_v128_and(wasm_f32x4_div(shared, wasm_f32x4_sub(areas, shared)),
                       wasm_f32x4_gt(shared, wasm_f32x4_splat(0)));
}

// The candidate's score in the light of the picks that it has not met; NaN if they suppress it.
static float judge(const Suppression *options, const Candidate *candidate, const Box *box,
                   const BoxLanes *picked, size_t pick_count) {
  v128_t threshold = wasm_f32x4_splat(options->overlap_threshold);
  float score = candidate->pick.score;
  for (size_t at = candidate->compared / FLOAT_LANES * FLOAT_LANES; at < pick_count;
       at += FLOAT_LANES) {
    v128_t overlap = overlaps(&picked[at / FLOAT_LANES], box);
    if (wasm_v128_any_true(options->drops_at_ties ? wasm_f32x4_ge(overlap, threshold)
                                                  : wasm_f32x4_gt(overlap, threshold)))
      return NAN;
    if (!(options->sigma > 0)) continue;
    float lanes[FLOAT_LANES];
    wasm_v128_store(lanes, overlap);
    for (size_t i = MAX(at, candidate->compared); i < MIN(at + FLOAT_LANES, pick_count); i++)
      score *= (float)series_exp(-0.5f / options->sigma * lanes[i - at] * lanes[i - at]);
  }
  return score;
}

size_t suppress_boxes(const Suppression *options, size_t count, const float *boxes,
                      const float *scores, Pick *picks, void *scratch) {
  Candidate *heap = scratch;
  BoxLanes *picked = (BoxLanes *)(heap + count);
  size_t waiting = 0, pick_count = 0;
  for (size_t i = 0; i < count; i++)
    if (scores[i] > options->score_threshold)
      heap[waiting++] = (Candidate){{(int32_t)i, scores[i]}};
  for (size_t i = waiting / 2; i-- > 0;) sift_down(heap, waiting, i);

  while (waiting > 0 && pick_count < options->limit) {
    Candidate *best = &heap[0];
    Box box = read_box(boxes + 4 * (size_t)best->pick.box, options->centered);
    float score = judge(options, best, &box, picked, pick_count);
    bool is_picked = score == best->pick.score;
    if (is_picked) {
      put_box(picked, pick_count, &box);
      picks[pick_count++] = best->pick;
    }
    if (!is_picked && score > options->score_threshold)
      *best = (Candidate){{best->pick.box, score}, (uint32_t)pick_count};
    else
      *best = heap[--waiting];
    sift_down(heap, waiting, 0);
  }
  return pick_count;
}
