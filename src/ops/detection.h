// Choosing among the boxes that a detector proposes.
#pragma once

#include "graph/op.h"

typedef struct SuppressionParams {
  bool centered;      // Boxes are a centre and a size; otherwise two opposite corners.
  bool drops_at_ties; // An overlap equal to the threshold suppresses a box too.
} SuppressionParams;

// Non-maximum suppression, for each image and class apart. The inputs are
//   boxes [images, boxes, 4], scores [images, classes, boxes],
//   and with one element each: limit? (for each class; 0 if absent), overlap_threshold? (0),
//   score_threshold? (which a score must exceed), sigma? (above 0 for soft suppression).
// The outputs are int64 [capacity, 3] rows of (image, class, box), their scores [capacity], and the
// int64 count [1] of rows in use. The rest are zeros.
extern const Op op_suppress;

// The rows in use alone. Their number depends on data, so this is for source graphs only.
Tensor *emit_suppress(Graph *graph, const SuppressionParams *params, Tensor *const *inputs,
                      int input_count);

// The end of a single-shot detector, from corners [1, boxes, 4] and scores [1, boxes, classes] to
// the best boxes [1, n, 4], their classes and scores [1, n], and how many were found [1], all
// float32. n is max_detections * classes_per_detection, and unused places hold zeros.
typedef struct DetectionParams {
  int32_t class_count; // Scores before the last this many are for the background.
  int32_t max_detections, classes_per_detection;
  int32_t detections_per_class; // If 0, boxes of all classes suppress each other.
  float score_threshold, overlap_threshold;
} DetectionParams;
extern const Op op_detections;
