// Non-maximum suppression, and the end of single-shot detectors.
#include "ops/detection.h"

#include <string.h>

#include "import/tflite/operators.h"
#include "ops/compose.h"

// The results are as long as the limit, even where there are fewer boxes than that.
static Tensor *pad_to_limit(Graph *graph, Tensor *list, Tensor *limit) {
  Tensor *extra =
      emit_subtract(graph, emit_cast(graph, limit, LW_INT64), emit_shape_of(graph, list));
  Tensor *pads = emit_join(graph, CONSTANT_INTS(graph, 0), extra, 0);
  return emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, list, pads);
}

void tflite_non_max_suppression(Operation *operation) {
  enum { BOXES, SCORES, LIMIT };
  Graph *graph = operation->graph;
  bool is_soft = operation->row->variant;
  require(operation->input_count == 5 + is_soft, "needs %d inputs", 5 + is_soft);
  Tensor **inputs = all_operands(operation);
  inputs[BOXES] = emit_unsqueeze(graph, inputs[BOXES], 0);
  inputs[SCORES] = emit_reshape(graph, inputs[SCORES], SHAPE(1, 1, -1));
  Tensor **results = emit_node(graph, &op_suppress, &(SuppressionParams){.drops_at_ties = true},
                               inputs, operation->input_count, 3);
  Tensor *boxes = emit_squeeze(graph, emit_slice(graph, results[0], 1, 2, 3), 1);
  set_index_result(operation, 0, pad_to_limit(graph, boxes, inputs[LIMIT]));
  if (is_soft) set_result(operation, 1, pad_to_limit(graph, results[1], inputs[LIMIT]));
  set_index_result(operation, 1 + is_soft, emit_squeeze(graph, results[2], 0));
}

static double number_option(const lw_attribute *options, const char *name, double otherwise) {
  const lw_attribute *entries = options->values;
  for (const lw_attribute *entry = entries; entry < entries + options->count; entry++) {
    if (strcmp(entry->name, name) != 0) continue;
    require(entry->kind <= LW_ATTRIBUTE_BOOL && !entry->is_list, "%s must be a number", name);
    return entry->kind == LW_ATTRIBUTE_INT     ? (double)*(const int64_t *)entry->values
           : entry->kind == LW_ATTRIBUTE_FLOAT ? *(const double *)entry->values
                                               : *(const bool *)entry->values;
  }
  return otherwise;
}

static int32_t count_option(const lw_attribute *options, const char *name, int32_t otherwise) {
  double count = number_option(options, name, otherwise);
  require(count >= 1 && count <= INT32_MAX, "%s must be positive", name);
  return (int32_t)count;
}

// Divides the pair of columns that starts at `column` by two of the options.
static Tensor *scaled_pair(Graph *graph, Tensor *encodings, int column, const lw_attribute *options,
                           const char *first, const char *second) {
  float scales[] = {(float)number_option(options, first, 0),
                    (float)number_option(options, second, 0)};
  require(scales[0] != 0 && scales[1] != 0, "%s and %s must be given", first, second);
  return emit_divide(graph, emit_slice(graph, encodings, -1, column, column + 2),
                     constant_new(graph, LW_FLOAT32, SHAPE(2), scales));
}

// Boxes come as (y, x, height, width), relative to anchors of the same form.
static Tensor *decode_corners(Graph *graph, Tensor *encodings, Tensor *anchors,
                              const lw_attribute *options) {
  Tensor *anchor_size = emit_slice(graph, anchors, -1, 2, 4);
  Tensor *shift = scaled_pair(graph, encodings, 0, options, "y_scale", "x_scale");
  shift = emit_multiply(graph, shift, anchor_size);
  Tensor *center = emit_add(graph, shift, emit_slice(graph, anchors, -1, 0, 2));
  Tensor *reach = scaled_pair(graph, encodings, 2, options, "h_scale", "w_scale");
  reach = emit_multiply(graph, emit_unary(graph, FN_EXP, reach), anchor_size);
  reach = emit_multiply(graph, reach, constant_float(graph, 0.5f));
  Tensor *low = emit_subtract(graph, center, reach);
  Tensor *high = emit_add(graph, center, reach);
  return emit_join(graph, low, high, -1);
}

void tflite_detection_postprocess(Operation *operation) {
  enum { ENCODINGS, SCORES, ANCHORS };
  enum { OUTPUT_COUNT = 4, DEFAULT_PER_CLASS = 100 };
  Graph *graph = operation->graph;
  lw_attribute options = map_options(operation);
  DetectionParams params = {
      .class_count = count_option(&options, "num_classes", 0),
      .max_detections = count_option(&options, "max_detections", 0),
      .classes_per_detection = count_option(&options, "max_classes_per_detection", 1),
      .score_threshold = (float)number_option(&options, "nms_score_threshold", 0),
      .overlap_threshold = (float)number_option(&options, "nms_iou_threshold", 0),
  };
  if (number_option(&options, "use_regular_nms", 0))
    params.detections_per_class = count_option(&options, "detections_per_class", DEFAULT_PER_CLASS);
  Tensor *encodings = operand(operation, ENCODINGS), *scores = operand(operation, SCORES);
  Tensor *corners = decode_corners(graph, encodings, operand(operation, ANCHORS), &options);
  Tensor **results =
      emit_node(graph, &op_detections, &params, TENSORS(corners, scores), OUTPUT_COUNT);
  for (int i = 0; i < OUTPUT_COUNT; i++) set_result(operation, i, results[i]);
}
