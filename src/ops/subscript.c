#include "ops/subscript.h"

#include <string.h>

#include "ops/compose.h"

// The arguments of op_slice.
typedef struct Ranges {
  int64_t begins[MAX_RANK], ends[MAX_RANK], steps[MAX_RANK];
  int count;
} Ranges;

static void add_range(Ranges *ranges, int64_t begin, int64_t end, int64_t step) {
  ranges->begins[ranges->count] = begin;
  ranges->ends[ranges->count] = end;
  ranges->steps[ranges->count++] = step;
}

static Tensor *emit_ranges(Graph *graph, Tensor *x, const Ranges *ranges) {
  if (ranges->count == 0) return x;
  return emit(graph, &op_slice, NULL, x, constant_ints(graph, ranges->begins, ranges->count),
              constant_ints(graph, ranges->ends, ranges->count), NULL,
              constant_ints(graph, ranges->steps, ranges->count));
}

// ---- Subscripts ----

enum { X, BEGINS, ENDS, STEPS };

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
  return MAX(low, MIN(value, high));
}

// Far enough from the limits of int64 to calculate with.
static int64_t entry_at(const Node *node, int list, int item) {
  return clamp(constant_int_at(node->inputs[list], (size_t)item), INT32_MIN, INT32_MAX);
}

// Going backwards, positions run from length - 1 down to -1.
static int64_t resolve_position(int64_t position, int64_t length, bool backwards) {
  return clamp(position < 0 ? position + length : position, -backwards, length - backwards);
}

// Adds the range that a begin:end:step item stands for, and returns its length.
static int64_t add_item(Ranges *ranges, const Node *node, int item, int64_t length) {
  const SubscriptParams *params = node->params;
  int64_t step = entry_at(node, STEPS, item);
  require(step != 0, "a step must not be 0");
  bool backwards = step < 0;
  int64_t begin = entry_at(node, BEGINS, item), end = entry_at(node, ENDS, item);
  if (params->open_begins >> item & 1) begin = backwards ? INT64_MAX : 0;
  begin = resolve_position(begin, length, backwards);
  if (params->open_ends >> item & 1)
    end = backwards ? -1 : length;
  else if (params->ends_are_offsets)
    end = clamp(begin + end, -backwards, length - backwards);
  else
    end = resolve_position(end, length, backwards);
  int64_t count = MAX(0, (end - begin + step + (backwards ? 1 : -1)) / step);
  if (count == 0)
    add_range(ranges, 0, 0, 1);
  else
    add_range(ranges, begin, end < 0 ? INT32_MIN : end, step);
  return count;
}

static void keep_axes(Ranges *ranges, Shape *result, const Shape *input, int until) {
  while (ranges->count < until) {
    shape_append(result, input->dims[ranges->count]);
    add_range(ranges, 0, INT32_MAX, 1);
  }
}

static bool lower_subscript(Graph *graph, Node *node) {
  const SubscriptParams *params = node->params;
  const Shape *input = &node->inputs[X]->shape;
  size_t items = tensor_count(node->inputs[BEGINS]);
  require(items <= 2 * MAX_RANK, "the subscript has too many items");
  uint32_t takes_axis = ((1u << items) - 1) & ~(params->ellipses | params->new_axes);
  Ranges ranges = {0};
  Shape result = {0};
  for (int item = 0; item < (int)items; item++) {
    if (params->ellipses >> item & 1) {
      keep_axes(&ranges, &result, input, input->rank - __builtin_popcount(takes_axis >> item));
    } else if (params->new_axes >> item & 1) {
      shape_append(&result, 1);
    } else {
      require(ranges.count < input->rank, "the subscript has too many items");
      int64_t length = input->dims[ranges.count];
      if (params->single_indices >> item & 1) {
        int64_t index = params->open_begins >> item & 1 ? 0 : entry_at(node, BEGINS, item);
        require(index >= -length && index < length, "index %lld is out of range", (long long)index);
        add_range(&ranges, index, index == -1 ? length : index + 1, 1);
      } else {
        shape_append(&result, add_item(&ranges, node, item, length));
      }
    }
  }
  keep_axes(&ranges, &result, input, input->rank);
  return lowered_to(node,
                    emit_reshape(graph, emit_ranges(graph, node->inputs[X], &ranges), result));
}

const Op op_subscript = {
    .name = "Subscript",
    .params_size = sizeof(SubscriptParams),
    .required_inputs = 4,
    .known_inputs = INPUT_BIT(BEGINS) | INPUT_BIT(ENDS) | INPUT_BIT(STEPS),
    .lower = lower_subscript,
};

// ---- Blocks ----

static bool lower_crop(Graph *graph, Node *node) {
  enum { SIZES = 2 };
  const Shape *input = &node->inputs[X]->shape;
  Ranges ranges = {0};
  for (int axis = 0; axis < input->rank; axis++) {
    int64_t begin = entry_at(node, BEGINS, axis), size = entry_at(node, SIZES, axis);
    int64_t end = size == -1 ? input->dims[axis] : begin + size;
    require(begin >= 0 && begin <= end && end <= input->dims[axis],
            "the slice reaches outside axis %d", axis);
    add_range(&ranges, begin, end, 1);
  }
  return lowered_to(node, emit_ranges(graph, node->inputs[X], &ranges));
}

const Op op_crop = {"Crop", .required_inputs = 3, .known_inputs = INPUT_BIT(1) | INPUT_BIT(2),
                    .lower = lower_crop};

enum { UPDATE = 1, UPDATE_BEGINS };

static bool lower_update_slice(Graph *graph, Node *node) {
  (void)graph;
  const Tensor *x = node->inputs[X], *begins = node->inputs[UPDATE_BEGINS];
  Tensor *update = node->inputs[UPDATE];
  require_type(update, x->type);
  require(update->shape.rank == x->shape.rank && tensor_count(begins) == (size_t)x->shape.rank &&
              type_is_integer(begins->type),
          "the update and the list of begins must have an entry for each axis");
  for (int axis = 0; axis < x->shape.rank; axis++)
    require(update->shape.dims[axis] <= x->shape.dims[axis], "the update is larger than the input");
  if (tensor_count(update) == 0) return lowered_to(node, node->inputs[X]);
  return shape_equal(&update->shape, &x->shape) && lowered_to(node, update);
}

static void infer_update_slice(Node *node) {
  node->outputs[0]->type = node->inputs[X]->type;
  node->outputs[0]->shape = node->inputs[X]->shape;
}

static void run_update_slice(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Node *node = work->node;
  const Tensor *x = node->inputs[X], *update = node->inputs[UPDATE];
  const Tensor *begins = node->inputs[UPDATE_BEGINS];
  const int32_t *whole = x->shape.dims, *block = update->shape.dims;

  // Before anything is written, as the output may be taking the place of the begins.
  size_t size = type_size(x->type), start = 0;
  for (int axis = 0; axis < x->shape.rank; axis++)
    start = start * (size_t)whole[axis] +
            (size_t)clamp(integer_at(begins->type, begins->data, (size_t)axis), 0,
                          whole[axis] - block[axis]);
  char *output = node->outputs[0]->data;
  if (output != x->data) memcpy(output, x->data, tensor_bytes(x));

  // From the last axis that the block does not fill, its elements are consecutive.
  int last = x->shape.rank - 1;
  while (block[last] == whole[last]) last--;
  size_t run_bytes = shape_product(&update->shape, last, x->shape.rank) * size;
  size_t whole_run = shape_product(&x->shape, last, x->shape.rank);
  for (size_t run = 0, runs = shape_product(&update->shape, 0, last); run < runs; run++) {
    size_t position = start, rest = run, stride = whole_run;
    for (int axis = last - 1; axis >= 0; axis--) {
      position += rest % (size_t)block[axis] * stride;
      rest /= (size_t)block[axis];
      stride *= (size_t)whole[axis];
    }
    memcpy(output + position * size, (const char *)update->data + run * run_bytes, run_bytes);
  }
}

static void prepare_update_slice(Step *step, const Node *node) {
  step_add_stage(step, run_update_slice, 1, (double)tensor_count(node->inputs[X]));
}

const Op op_update_slice = {
    .name = "UpdateSlice",
    .flags = OP_IN_PLACE,
    .required_inputs = 3,
    .lower = lower_update_slice,
    .infer = infer_update_slice,
    .prepare = prepare_update_slice,
};
