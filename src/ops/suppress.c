#include "ops/detection.h"

#include <math.h>
#include <string.h>

#include "kernels/suppression.h"
#include "ops/compose.h"

enum { BOXES, SCORES, LIMIT, OVERLAP_THRESHOLD, SCORE_THRESHOLD, SIGMA };
enum { ROWS, ROW_SCORES, ROW_COUNT };

static bool lower_suppress(Graph *graph, Node *node) {
  for (int i = 0; i < node->input_count; i++) {
    Tensor *input = node->inputs[i];
    if (!input || i == LIMIT || input->type == LW_FLOAT32) continue;
    node->inputs[i] = emit_cast(graph, input, LW_FLOAT32);
  }
  return false;
}

static size_t picks_per_list(const Node *node) {
  const Tensor *limit = optional_input(node, LIMIT);
  int64_t wanted = limit && tensor_count(limit) ? constant_int_at(limit, 0) : 0;
  return (size_t)MAX(0, MIN(wanted, node->inputs[BOXES]->shape.dims[1]));
}

static void infer_suppress(Node *node) {
  const int32_t *boxes = dims_of_rank(node->inputs[BOXES], 3, "the boxes");
  const int32_t *scores = dims_of_rank(node->inputs[SCORES], 3, "the scores");
  require(boxes[2] == 4 && boxes[0] == scores[0] && boxes[1] == scores[2],
          "each box needs four numbers, and a score for each class");
  int32_t capacity = (int32_t)((size_t)scores[0] * (size_t)scores[1] * picks_per_list(node));
  node->outputs[ROWS]->type = node->outputs[ROW_COUNT]->type = LW_INT64;
  node->outputs[ROW_SCORES]->type = LW_FLOAT32;
  node->outputs[ROWS]->shape = SHAPE(capacity, 3);
  node->outputs[ROW_SCORES]->shape = SHAPE(capacity);
  node->outputs[ROW_COUNT]->shape = SHAPE(1);
}

// There is a list of picks for each image and class.
typedef struct Lists {
  size_t count, limit;
  size_t picks_offset, lengths_offset;
} Lists;

static float number_input(const Node *node, int index, float otherwise) {
  const Tensor *input = optional_input(node, index);
  return input && tensor_count(input) ? *(const float *)input->data : otherwise;
}

static void pick_boxes(const Work *work, size_t begin, size_t end) {
  const Node *node = work->node;
  const Lists *lists = work->state;
  const SuppressionParams *params = node->params;
  Suppression options = {
      .limit = lists->limit,
      .score_threshold = number_input(node, SCORE_THRESHOLD, -INFINITY),
      .overlap_threshold = number_input(node, OVERLAP_THRESHOLD, 0),
      .sigma = number_input(node, SIGMA, 0),
      .centered = params->centered,
      .drops_at_ties = params->drops_at_ties,
  };
  const int32_t *dims = node->inputs[SCORES]->shape.dims;
  size_t classes = (size_t)dims[1], count = (size_t)dims[2];
  const float *boxes = node->inputs[BOXES]->data, *scores = node->inputs[SCORES]->data;
  Pick *picks = (Pick *)(work->scratch + lists->picks_offset);
  size_t *lengths = (size_t *)(work->scratch + lists->lengths_offset);
  for (size_t list = begin; list < end; list++)
    lengths[list] =
        suppress_boxes(&options, count, boxes + list / classes * count * 4, scores + list * count,
                       picks + list * lists->limit, work->thread_scratch);
}

static void join_lists(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Lists *lists = work->state;
  Tensor *const *outputs = work->node->outputs;
  size_t classes = (size_t)work->node->inputs[SCORES]->shape.dims[1], used = 0;
  const Pick *picks = (const Pick *)(work->scratch + lists->picks_offset);
  const size_t *lengths = (const size_t *)(work->scratch + lists->lengths_offset);
  int64_t *rows = memset(outputs[ROWS]->data, 0, tensor_bytes(outputs[ROWS]));
  float *scores = memset(outputs[ROW_SCORES]->data, 0, tensor_bytes(outputs[ROW_SCORES]));
  for (size_t list = 0; list < lists->count; list++, picks += lists->limit) {
    for (size_t i = 0; i < lengths[list]; i++) {
      *rows++ = (int64_t)(list / classes);
      *rows++ = (int64_t)(list % classes);
      *rows++ = picks[i].box;
      scores[used++] = picks[i].score;
    }
  }
  *(int64_t *)outputs[ROW_COUNT]->data = (int64_t)used;
}

static void prepare_suppress(Step *step, const Node *node) {
  const Shape *scores = &node->inputs[SCORES]->shape;
  size_t boxes = (size_t)shape_last(scores);
  Lists *lists = step_state(step, Lists);
  lists->limit = picks_per_list(node);
  lists->count = lists->limit ? shape_rows(scores) : 0;
  lists->picks_offset = step_request_scratch(step, lists->count * lists->limit, sizeof(Pick));
  lists->lengths_offset = step_request_scratch(step, lists->count, sizeof(size_t));
  step_request_thread_scratch(step, boxes + 3, SUPPRESSION_SCRATCH_PER_BOX);
  if (lists->count) step_add_stage(step, pick_boxes, lists->count, 10.0 * (double)boxes);
  step_add_stage(step, join_lists, 1, (double)(lists->count * lists->limit));
}

const Op op_suppress = {
    .name = "NonMaxSuppression",
    .params_size = sizeof(SuppressionParams),
    .flags = OP_NEVER_FOLD, // Its time depends on the data, so no budget can allow for it.
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(LIMIT),
    .lower = lower_suppress,
    .infer = infer_suppress,
    .prepare = prepare_suppress,
};

Tensor *emit_suppress(Graph *graph, const SuppressionParams *params, Tensor *const *inputs,
                      int input_count) {
  Tensor **results = emit_node(graph, &op_suppress, params, inputs, input_count, 3);
  return emit(graph, &op_slice, NULL, results[ROWS], CONSTANT_INTS(graph, 0), results[ROW_COUNT]);
}
