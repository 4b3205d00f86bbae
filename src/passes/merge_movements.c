// Sinking leaves some transposes twice over, some next to other copies, and some after a resize
// that has multiplied their work.
#include "ops/batched_product.h"
#include "ops/movement.h"
#include "ops/resample.h"
#include "passes/match.h"
#include "passes/passes.h"

// What is known of each tensor that was there before the pass.
typedef struct Notes {
  Node *transpose;     // The first that reads it.
  Tensor *replacement; // An earlier tensor with the same elements.
  bool feeds_product;
} Notes;

static bool is_product(const Node *node) {
  return node && node->op == &op_batched_product;
}

static void share_transposes(Graph *graph, Notes *notes) {
  for (Node *node = graph->first; node; node = node->next) {
    for (int i = 0; i < node->input_count; i++) {
      if (!node->inputs[i]) continue;
      Tensor *replacement = notes[node->inputs[i]->id].replacement;
      if (replacement) node_set_input(graph, node, i, replacement);
      notes[node->inputs[i]->id].feeds_product |= is_product(node);
    }
    if (node->op != &op_transpose) continue;
    Node **first = &notes[node->inputs[0]->id].transpose;
    if (!*first)
      *first = node;
    else if (shape_equal(order_of(*first), order_of(node)))
      notes[node->outputs[0]->id].replacement = (*first)->outputs[0];
  }
}

static void transpose_before_enlarging(Graph *graph, Node *node) {
  const Node *resample = sole_use_of(node->inputs[0], &op_resample);
  if (!resample || tensor_count(resample->inputs[0]) >= tensor_count(node->inputs[0])) return;
  ResampleParams params = resample_permuted(resample->params, order_of(node));
  graph_insert_before(graph, node);
  Tensor *small = emit_transpose(graph, resample->inputs[0], *order_of(node));
  graph->cursor = NULL;
  node->origin = resample->origin;
  node_replace(graph, node, &op_resample, &params, TENSORS(small));
}

// ---- Copies in a row ----

// Returns false for a node that is not one copy.
static bool as_walk(const Node *node, WalkParams *walk) {
  if (node->op == &op_walk) {
    *walk = *(const WalkParams *)node->params;
    return true;
  }
  if (node->op != &op_transpose && node->op != &op_strided_slice) return false;
  const Shape *input = &node->inputs[0]->shape;
  *walk = (WalkParams){.shape = node->outputs[0]->shape, .loops = node->outputs[0]->shape};
  for (int axis = 0; axis < input->rank; axis++) {
    int source = node->op == &op_transpose ? order_of(node)->dims[axis] : axis;
    walk->strides[axis] = (int32_t)shape_product(input, source + 1, input->rank);
    if (node->op == &op_transpose) continue;
    const SliceParams *slice = node->params;
    walk->first += slice->start[axis] * walk->strides[axis];
    walk->strides[axis] *= slice->step[axis];
  }
  return true;
}

// Drops the loops that run once, and joins those that carry on where the next inner one ends.
static void simplify(WalkParams *walk) {
  int rank = 0;
  for (int axis = 0; axis < walk->loops.rank; axis++) {
    int32_t count = walk->loops.dims[axis], stride = walk->strides[axis];
    if (count == 1) continue;
    if (rank && walk->strides[rank - 1] == (int64_t)stride * count)
      count *= walk->loops.dims[--rank];
    walk->loops.dims[rank] = count;
    walk->strides[rank++] = stride;
  }
  walk->loops.rank = rank;
}

// A position in what the first of two walks wrote is a number, with one digit for each of that
// walk's loops. The second walk can read through the first if none of its steps carries.
typedef struct Digit {
  int32_t unit, base;
  int32_t stride;      // In the first walk's input.
  int64_t least, most; // What the second walk reaches.
} Digit;

// Adds one loop of the second walk to `merged`, innermost first, cut where it passes to a new
// digit.
static bool add_loop(WalkParams *merged, Digit *digits, int digit_count, int32_t count,
                     int32_t stride) {
  Digit *digit = digits;
  while (count > 1) {
    int32_t distance = stride < 0 ? -stride : stride, part = count, step = 0;
    if (stride) {
      while (digit < digits + digit_count && distance >= digit->unit * digit->base) digit++;
      if (digit == digits + digit_count || distance % digit->unit) return false;
      step = stride / digit->unit;
      int32_t room = digit->base / (distance / digit->unit);
      if (room > 1 && room < count && count % room == 0) part = room;
      *(step < 0 ? &digit->least : &digit->most) += (int64_t)step * (part - 1);
      if (digit->least < 0 || digit->most >= digit->base) return false;
    }
    if (merged->loops.rank == MAX_RANK) return false;
    merged->strides[merged->loops.rank] = step ? step * digit->stride : 0;
    merged->loops.dims[merged->loops.rank++] = part;
    count /= part;
    if (count > 1) stride *= part;
  }
  return true;
}

// Makes `second` read what `first` reads, if one nest of loops can.
static bool read_through(WalkParams *second, const WalkParams *first) {
  WalkParams inside_out = {0};
  Digit digits[MAX_RANK];
  int32_t start = first->first, unit = 1;
  for (int i = 0; i < first->loops.rank; i++) {
    int axis = first->loops.rank - 1 - i;
    int32_t base = first->loops.dims[axis], value = second->first / unit % base;
    digits[i] = (Digit){unit, base, first->strides[axis], value, value};
    start += value * first->strides[axis];
    unit *= base;
  }
  for (int axis = second->loops.rank - 1; axis >= 0; axis--)
    if (!add_loop(&inside_out, digits, first->loops.rank, second->loops.dims[axis],
                  second->strides[axis]))
      return false;

  int rank = second->loops.rank = inside_out.loops.rank;
  second->first = start;
  for (int axis = 0; axis < rank; axis++) {
    second->loops.dims[axis] = inside_out.loops.dims[rank - 1 - axis];
    second->strides[axis] = inside_out.strides[rank - 1 - axis];
  }
  return true;
}

// A slice that can be a view costs nothing, and a matrix product takes a transpose in its stride.
static bool is_free(const Node *node, const Notes *notes) {
  size_t first;
  if (node->op == &op_transpose)
    return is_product(node->inputs[0]->producer) || notes[node->outputs[0]->id].feeds_product;
  return node->op == &op_strided_slice && node->op->locate_part(node, 0, 0, &first);
}

static void merge_with_earlier_copy(Graph *graph, Node *node, const Notes *notes) {
  WalkParams first, second;
  if (!as_walk(node, &second) || tensor_count(node->outputs[0]) == 0) return;
  const Node *reshape = sole_use_of(node->inputs[0], &op_reshape);
  const Tensor *between = reshape ? reshape->inputs[0] : node->inputs[0];
  const Node *earlier = between->producer;
  if (!earlier || between->uses > 1 || !as_walk(earlier, &first) || is_free(node, notes) ||
      is_free(earlier, notes))
    return;
  simplify(&first);
  simplify(&second);
  if (read_through(&second, &first))
    node_replace(graph, node, &op_walk, &second, TENSORS(earlier->inputs[0]));
}

void merge_movements(Graph *graph) {
  size_t count = (size_t)graph->tensor_count;
  Notes *notes = arena_array(graph->arena, Notes, count);
  share_transposes(graph, notes);
  for (Node *node = graph->first; node; node = node->next)
    merge_with_earlier_copy(graph, node, notes);
  arena_release(graph->arena, notes, count * sizeof *notes);

  for (Node *node = graph->first; node; node = node->next)
    if (node->op == &op_transpose) transpose_before_enlarging(graph, node);
}
