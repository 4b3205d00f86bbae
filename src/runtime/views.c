#include "runtime/views.h"

#include "graph/op.h"

// What the nodes round a tensor allow. One that is joined twice cannot lie in both places.
enum { NEEDS_DENSE = 1, SEEN_IN_JOIN = 2, JOINED_TWICE = 4, AVOIDS_SKEW = 8 };

// Rows that are a multiple of this apart fall into a few of the cache's sets, and evict each other.
enum { CLASHING_ROW_BYTES = 512 };

static void note_needs(const Node *node, uint8_t *needs) {
  uint16_t flags = node->op->flags;
  for (int i = 0; i < node->input_count; i++) {
    if (!node->inputs[i]) continue;
    uint8_t *need = &needs[node->inputs[i]->id];
    bool is_exception = i < 32 && (node->op->dense_inputs & INPUT_BIT(i));
    if (!(flags & OP_STRIDED_INPUTS) || is_exception) *need |= NEEDS_DENSE;
    if (!(flags & OP_LIKES_SKEW)) *need |= AVOIDS_SKEW;
    if (flags & OP_JOINS) *need |= *need & SEEN_IN_JOIN ? JOINED_TWICE : SEEN_IN_JOIN;
  }
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i]) needs[node->inputs[i]->id] &= (uint8_t)~SEEN_IN_JOIN;
  for (int i = 0; i < node->output_count; i++)
    if (!(flags & OP_STRIDED_OUTPUT)) needs[node->outputs[i]->id] |= NEEDS_DENSE;
}

static bool is_movable(const Tensor *tensor) {
  return tensor && tensor->producer && !tensor->whole && !tensor->is_output &&
         tensor_count(tensor) > 0;
}

static void place_in_rows(Tensor *part, Tensor *whole, size_t first, const uint8_t *needs) {
  size_t row_stride = shape_rows(&part->shape) == 1 ? part->row_stride : whole->row_stride;
  if (row_stride != part->row_stride && (needs[part->id] & NEEDS_DENSE)) return;
  size_t columns = (size_t)shape_last(&whole->shape);
  part->whole = whole;
  part->view_offset =
      (first / columns * whole->row_stride + first % columns) * type_size(part->type);
  part->row_stride = row_stride;
}

static void place_alias(Tensor *part, Tensor *whole, const uint8_t *needs) {
  if (!is_movable(part)) return;
  if (tensor_is_dense(whole))
    part->whole = whole;
  else if (shape_last(&part->shape) == shape_last(&whole->shape))
    place_in_rows(part, whole, 0, needs);
}

static void place_parts(const Node *node, Tensor *const *parts, int count, Tensor *whole,
                        const uint8_t *needs) {
  bool joins = node->op->flags & OP_JOINS;
  size_t earlier = 0, first;
  for (int i = 0; i < count; i++) {
    Tensor *part = parts[i];
    if (!part) continue;
    if (is_movable(part) && !(joins && (needs[part->id] & JOINED_TWICE)) &&
        node->op->locate_part(node, i, earlier, &first))
      place_in_rows(part, whole, first, needs);
    earlier += tensor_count(part);
  }
}

static void skew_rows(Tensor *tensor, const uint8_t *needs) {
  size_t size = type_size(tensor->type);
  if (is_movable(tensor) && !needs[tensor->id] && shape_rows(&tensor->shape) > 1 &&
      tensor->row_stride * size % CLASHING_ROW_BYTES == 0)
    tensor->row_stride += CACHE_LINE_BYTES / size;
}

void choose_views(Graph *graph) {
  uint8_t *needs = arena_array(graph->arena, uint8_t, (size_t)graph->tensor_count);
  for (const Node *node = graph->first; node; node = node->next) note_needs(node, needs);

  // Backwards, producers are made to write where their results must end up.
  for (const Node *node = graph->last; node; node = node->previous) {
    Tensor *output = node->outputs[0];
    if (node->op->flags & OP_JOINS)
      place_parts(node, node->inputs, node->input_count, output, needs);
    else if ((node->op->flags & OP_ALIAS) && (output->whole || output->is_output))
      place_alias(node->inputs[0], output, needs);
  }

  // Forwards, consumers are made to read their inputs where those already are.
  for (const Node *node = graph->first; node; node = node->next) {
    if (node->op->flags & OP_ALIAS)
      place_alias(node->outputs[0], node->inputs[0], needs);
    else if (node->op->locate_part && !(node->op->flags & OP_JOINS))
      place_parts(node, node->outputs, node->output_count, node->inputs[0], needs);
    else if (node->op->flags & OP_LIKES_SKEW)
      skew_rows(node->outputs[0], needs);
  }
}

bool is_settled_by_view(const Node *node) {
  return (node->op->flags & OP_ALIAS) && (is_view_of(node->outputs[0], node->inputs[0]) ||
                                          is_view_of(node->inputs[0], node->outputs[0]));
}
