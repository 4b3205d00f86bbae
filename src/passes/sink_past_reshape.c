// A reshape regroups runs of axes: [2,3,20] to [6,4,5] turns (2,3) into (6) and (20) into (4,5).
// A transpose that moves each run as a whole can just as well come after it.
//
// A channel shuffle or a pixel shuffle also reorders the axes within a run. Then the transpose is
// cut in two: one part brings each run together, and the other, which a convolution will undo, is
// sunk.
#include "passes/sinking.h"

// Input axes from `begin` up to `end` become output axes from `new_begin` up to `new_end`.
typedef struct Run {
  int begin, end, new_begin, new_end;
  int32_t first_source_axis;
} Run;

// Lists the runs in the order in which they start in the source. Neither shape is empty.
static int find_runs(Run runs[MAX_RANK], const Shape *from, const Shape *to, const Shape *order) {
  int count = 0;
  for (int axis = 0, new_axis = 0; axis < from->rank;) {
    if (from->dims[axis] == 1) {
      axis++;
      continue;
    }
    Run run = {.begin = axis, .new_begin = new_axis, .first_source_axis = MAX_RANK};
    int32_t product = 1, new_product = 1;
    do {
      if (from->dims[axis] > 1)
        run.first_source_axis = MIN(run.first_source_axis, order->dims[axis]);
      product *= from->dims[axis++];
      while (new_product < product) new_product *= to->dims[new_axis++];
    } while (product != new_product);
    run.end = axis;
    run.new_end = new_axis;

    int place = count++;
    for (; place && runs[place - 1].first_source_axis > run.first_source_axis; place--)
      runs[place] = runs[place - 1];
    runs[place] = run;
  }
  return count;
}

// Appends the axes from `begin` up to `end` whose length is 1, or else those whose length is not.
static void list_axes(Shape *list, const Shape *shape, int begin, int end, bool of_length_1) {
  for (int axis = begin; axis < end; axis++)
    if ((shape->dims[axis] == 1) == of_length_1) shape_append(list, axis);
}

bool sink_past_reshape(Graph *graph, Node *reshape, const Node *transpose) {
  TransposeParams pending = *(const TransposeParams *)transpose->params;
  Tensor *source = transpose->inputs[0];
  const Shape *from = &reshape->inputs[0]->shape, *to = &reshape->outputs[0]->shape;
  Run runs[MAX_RANK];
  int count = find_runs(runs, from, to, &pending.order);

  // The axes before and after the reshape, with the runs in the source's order. Axes of length 1 go
  // first, which keeps the channels last.
  Shape axes = {0}, new_axes = {0};
  list_axes(&axes, from, 0, from->rank, true);
  list_axes(&new_axes, to, 0, to->rank, true);
  for (const Run *run = runs; run < runs + count; run++) {
    list_axes(&axes, from, run->begin, run->end, false);
    list_axes(&new_axes, to, run->new_begin, run->new_end, false);
  }
  if (!transpose_moves_elements(to, &new_axes)) return false;

  Shape within_runs = shape_permuted(&pending.order, &axes);
  if (transpose_moves_elements(&source->shape, &within_runs)) {
    if (!pending.leaves_channels_last) return false;
    source = emit_transpose(graph, source, within_runs);
  }
  pending.order = inverse_order(&new_axes);
  source = emit_reshape(graph, source, shape_permuted(to, &new_axes));
  reshape->outputs[0] = emit_final_transpose(graph, source, pending);
  return true;
}
