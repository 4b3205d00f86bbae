// Unique sorts the slices into groups of equal ones. Its lists have room for every slice to be
// distinct, and are cut to the number of groups once that is known.
#include <math.h>
#include <stdlib.h>

#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

enum { FIRSTS, GROUPS, SIZES, GROUP_COUNT, OUTPUT_COUNT };

typedef struct GroupParams {
  int32_t axis;
  bool sorted;
} GroupParams;

// The input as [outer, length, inner], with 64-bit elements.
typedef struct Slices {
  const Tensor *tensor;
  size_t outer, length, inner;
} Slices;

typedef struct Slice {
  const Slices *all;
  size_t index;
} Slice;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// NaNs are equal to each other, and come last.
static int compare_elements(const Tensor *tensor, size_t a, size_t b) {
  const int64_t *signed_values = tensor->data;
  const uint64_t *unsigned_values = tensor->data;
  const double *reals = tensor->data;
  if (tensor->type == LW_INT64) return COMPARE(signed_values[a], signed_values[b]);
  if (tensor->type == LW_UINT64) return COMPARE(unsigned_values[a], unsigned_values[b]);
  return COMPARE(reals[a], reals[b]) + COMPARE(!isnan(reals[b]), !isnan(reals[a]));
}

static int compare_contents(const Slice *a, const Slice *b) {
  const Slices *all = a->all;
  int order = 0;
  for (size_t row = 0; row < all->outer && !order; row++)
    for (size_t i = 0; i < all->inner && !order; i++)
      order = compare_elements(all->tensor, (row * all->length + a->index) * all->inner + i,
                               (row * all->length + b->index) * all->inner + i);
  return order;
}

static int compare_slices(const void *left, const void *right) {
  const Slice *a = left, *b = right;
  int order = compare_contents(a, b);
  return order ? order : COMPARE(a->index, b->index);
}

static void run(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Slices *all = work->state;
  Tensor **outputs = work->node->outputs;
  int64_t *firsts = outputs[FIRSTS]->data, *groups = outputs[GROUPS]->data;
  int64_t *sizes = outputs[SIZES]->data, count = 0;
  Slice *order = (Slice *)work->scratch;
  for (size_t i = 0; i < all->length; i++) order[i] = (Slice){all, i};
  qsort(order, all->length, sizeof *order, compare_slices);

  // At first `groups` holds each slice's first equal, which either order below reaches earlier.
  for (size_t i = 0, first = 0; i < all->length; i++) {
    if (compare_contents(&order[first], &order[i])) first = i;
    groups[order[i].index] = (int64_t)order[first].index;
  }
  bool sorted = ((const GroupParams *)work->node->params)->sorted;
  for (size_t i = 0; i < all->length; i++) {
    size_t index = sorted ? order[i].index : i, first = (size_t)groups[index];
    if (first == index) {
      firsts[count] = (int64_t)index;
      sizes[count] = 0;
      groups[index] = count++;
    }
    groups[index] = groups[first];
    sizes[groups[index]]++;
  }
  *(int64_t *)outputs[GROUP_COUNT]->data = count;
}

static bool lower(Graph *graph, Node *node) {
  Type type = node->inputs[0]->type;
  if (type_size(type) < 8)
    node->inputs[0] =
        emit_cast(graph, node->inputs[0], type_is_float(type) ? LW_FLOAT64 : LW_INT64);
  return false;
}

static void infer(Node *node) {
  GroupParams *params = node->params;
  const Shape *input = &node->inputs[0]->shape;
  params->axis = resolve_axis(params->axis, input->rank);
  for (int i = 0; i < OUTPUT_COUNT; i++) {
    node->outputs[i]->type = LW_INT64;
    node->outputs[i]->shape = SHAPE(i == GROUP_COUNT ? 1 : input->dims[params->axis]);
  }
}

static void prepare(Step *step, const Node *node) {
  const Tensor *input = node->inputs[0];
  int axis = ((const GroupParams *)node->params)->axis;
  Slices *all = step_state(step, Slices);
  *all = (Slices){input, shape_product(&input->shape, 0, axis), (size_t)input->shape.dims[axis],
                  shape_product(&input->shape, axis + 1, input->shape.rank)};
  if (all->inner == 0) all->outer = 0;
  step_request_scratch(step, all->length, sizeof(Slice));
  step_add_stage(step, run, 1, 500.0 * (double)all->length);
}

static const Op op_group_slices = {
    .name = "Unique",
    .params_size = sizeof(GroupParams),
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};

void emit_unique(Graph *graph, Tensor *x, int axis, bool sorted, Tensor *results[4]) {
  GroupParams params = {axis, sorted};
  Tensor **lists = emit_node(graph, &op_group_slices, &params, TENSORS(x), OUTPUT_COUNT);
  Tensor *start = CONSTANT_INTS(graph, 0);
  results[1] = emit(graph, &op_slice, NULL, lists[FIRSTS], start, lists[GROUP_COUNT]);
  results[2] = lists[GROUPS];
  results[3] = emit(graph, &op_slice, NULL, lists[SIZES], start, lists[GROUP_COUNT]);
  results[0] = emit_gather(graph, x, results[1], axis);
}
