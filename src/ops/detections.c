// The end of a single-shot detector, composed of suppression, top-k and gathers.
#include <math.h>

#include "ops/compose.h"
#include "ops/detection.h"
#include "ops/indexing.h"
#include "ops/reduction.h"

// Lists of one length, whose first `count` entries are in use.
typedef struct Found {
  Tensor *boxes, *classes, *scores;
  Tensor *count;
} Found;

static Found suppress(Graph *graph, const DetectionParams *params, Tensor *corners, Tensor *scores,
                      int32_t limit) {
  // Here a score that equals the threshold passes.
  Tensor *threshold = constant_float(graph, nextafterf(params->score_threshold, -INFINITY));
  Tensor *by_class = emit_transpose(graph, scores, SHAPE(0, 2, 1));
  Tensor **results = emit_node(graph, &op_suppress, &(SuppressionParams){0},
                               TENSORS(corners, by_class, constant_int(graph, limit),
                                       constant_float(graph, params->overlap_threshold), threshold),
                               3);
  Tensor *boxes = emit_pick(graph, results[0], 1, 2);
  return (Found){boxes, emit_pick(graph, results[0], 1, 1), results[1], results[2]};
}

// Replaces the entries of `list`, along its first axis, from `count` on.
static Tensor *fill_unused(Graph *graph, Tensor *list, Tensor *count, float filler) {
  Tensor *positions = emit_iota(graph, constant_int(graph, list->shape.dims[0]));
  Tensor *is_used = emit_binary(graph, FN_LESS, positions, count);
  while (is_used->shape.rank < list->shape.rank) is_used = emit_unsqueeze(graph, is_used, -1);
  return emit_select(graph, is_used, list, constant_float(graph, filler));
}

static Tensor **best_of(Graph *graph, Tensor *scores, int32_t count) {
  Tensor *k = CONSTANT_INTS(graph, MIN(count, shape_last(&scores->shape)));
  return emit_node(graph, &op_top_k, &(TopKParams){.axis = -1}, TENSORS(scores, k), 2);
}

// Each class has its own suppression, and the best of all that are left win.
static Found find_by_class(Graph *graph, const DetectionParams *params, Tensor *corners,
                           Tensor *scores) {
  Found all = suppress(graph, params, corners, scores, params->detections_per_class);
  Tensor **best =
      best_of(graph, fill_unused(graph, all.scores, all.count, -INFINITY), params->max_detections);
  Tensor *boxes = emit_gather(graph, all.boxes, best[1], 0);
  Tensor *classes = emit_gather(graph, all.classes, best[1], 0);
  return (Found){boxes, classes, best[0],
                 emit_with_number(graph, FN_MINIMUM, all.count, params->max_detections)};
}

// Boxes compete with the score of their best class. Each winner then gets a row of classes.
static Found find_by_box(Graph *graph, const DetectionParams *params, Tensor *corners,
                         Tensor *scores) {
  Found found = suppress(graph, params, corners, emit_reduce(graph, REDUCE_MAXIMUM, scores, 2),
                         params->max_detections);
  Tensor *rows = emit_gather(graph, emit_squeeze(graph, scores, 0), found.boxes, 0);
  Tensor **best = best_of(graph, rows, params->classes_per_detection);
  Tensor *boxes = emit(graph, &op_expand, NULL, emit_unsqueeze(graph, found.boxes, 1),
                       constant_dims(graph, &best[0]->shape));
  return (Found){boxes, best[1], best[0], found.count};
}

// Zeroes what is unused, and pads the rest to fill `shape`.
static Tensor *finish(Graph *graph, Tensor *list, Tensor *count, Shape shape) {
  list = fill_unused(graph, emit_cast(graph, list, LW_FLOAT32), count, 0);
  int64_t missing = (int64_t)(shape_count(&shape) - tensor_count(list));
  list = emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, emit_reshape(graph, list, SHAPE(-1)),
              CONSTANT_INTS(graph, 0, missing));
  return emit_reshape(graph, list, shape);
}

static bool lower_detections(Graph *graph, Node *node) {
  const DetectionParams *params = node->params;
  Tensor *corners = node->inputs[0], *scores = node->inputs[1];
  const int32_t *dims = dims_of_rank(scores, 3, "the scores");
  if (dims[0] != 1) fail_unsupported("detection takes one image at a time");
  require(dims[2] >= params->class_count, "there are scores for fewer than %d classes",
          params->class_count);
  scores = emit_slice(graph, scores, 2, dims[2] - params->class_count, dims[2]);
  Found found = params->detections_per_class ? find_by_class(graph, params, corners, scores)
                                             : find_by_box(graph, params, corners, scores);
  int32_t length = checked_dim((int64_t)params->max_detections * params->classes_per_detection);
  Tensor *boxes = emit_gather(graph, emit_squeeze(graph, corners, 0), found.boxes, 0);
  node->outputs[0] = finish(graph, boxes, found.count, SHAPE(1, length, 4));
  node->outputs[1] = finish(graph, found.classes, found.count, SHAPE(1, length));
  node->outputs[2] = finish(graph, found.scores, found.count, SHAPE(1, length));
  node->outputs[3] = emit_cast(graph, found.count, LW_FLOAT32);
  return true;
}

const Op op_detections = {"Detections", sizeof(DetectionParams), .required_inputs = 2,
                          .lower = lower_detections};
