// Operands are taken from left to right, each pair as transposes and one matrix product.
#include "ops/einsum.h"

#include <string.h>

#include "ops/compose.h"
#include "ops/linear.h"
#include "ops/reduction.h"

// An ellipsis's axes come first, aligned at their end, and then the letters in ASCII order: sorted
// labels are the order of an implicit result.
enum { FIRST_LETTER = MAX_RANK, LETTERS = 26, LABEL_COUNT = FIRST_LETTER + 2 * LETTERS };
enum { ELLIPSIS = LABEL_COUNT };

typedef uint64_t LabelSet;

// A list of labels, one for each axis.
typedef Shape Labels;

typedef struct EinsumParams {
  const Labels *terms; // The operands' and then the result's, in the source graph's arena.
  bool has_result;
} EinsumParams;

typedef struct Operand {
  Tensor *tensor;
  Labels labels;
} Operand;

static LabelSet set_of(const Labels *labels) {
  LabelSet set = 0;
  for (int i = 0; i < labels->rank; i++) set |= (LabelSet)1 << labels->dims[i];
  return set;
}

static int axis_of(const Labels *labels, int label) {
  for (int i = 0; i < labels->rank; i++)
    if (labels->dims[i] == label) return i;
  return -1;
}

// Appends those of `from` that are in `set`.
static void append_some(Labels *to, const Labels *from, LabelSet set) {
  for (int i = 0; i < from->rank; i++)
    if (set >> from->dims[i] & 1) shape_append(to, from->dims[i]);
}

static Labels some_of(const Labels *from, LabelSet set) {
  Labels labels = {0};
  append_some(&labels, from, set);
  return labels;
}

static Labels expand_ellipsis(const Labels *term, int axes) {
  Labels labels = {0};
  for (int i = 0; i < term->rank; i++) {
    if (term->dims[i] != ELLIPSIS) shape_append(&labels, term->dims[i]);
    for (int axis = 0; term->dims[i] == ELLIPSIS && axis < axes; axis++)
      shape_append(&labels, FIRST_LETTER - axes + axis);
  }
  return labels;
}

// The state of one lowering.
typedef struct Summation {
  Graph *graph;
  int32_t lengths[LABEL_COUNT];
} Summation;

static Shape shape_of(const Summation *summation, const Labels *labels) {
  Shape shape = {0};
  for (int i = 0; i < labels->rank; i++) shape_append(&shape, summation->lengths[labels->dims[i]]);
  return shape;
}

static int32_t count_of(const Summation *summation, const Labels *from, LabelSet set) {
  Labels labels = some_of(from, set);
  Shape shape = shape_of(summation, &labels);
  return (int32_t)shape_count(&shape);
}

// Transposes to the order of `wanted`, which has the same labels.
static Tensor *arrange(Graph *graph, const Operand *operand, const Labels *wanted) {
  Shape order = {0};
  for (int i = 0; i < wanted->rank; i++)
    shape_append(&order, axis_of(&operand->labels, wanted->dims[i]));
  return emit_transpose(graph, operand->tensor, order);
}

// Keeps the diagonal of two axes, as the last axis.
static void take_diagonal(const Summation *summation, Operand *operand, int first, int second) {
  Graph *graph = summation->graph;
  Labels rest = {0};
  Shape order = {0};
  for (int i = 0; i < operand->labels.rank; i++) {
    if (i == first || i == second) continue;
    shape_append(&order, i);
    shape_append(&rest, operand->labels.dims[i]);
  }
  shape_append(&order, first);
  shape_append(&order, second);
  int64_t length = operand->tensor->shape.dims[first];
  Shape flat = shape_of(summation, &rest);
  shape_append(&flat, length * length);
  Tensor *square = emit_reshape(graph, emit_transpose(graph, operand->tensor, order), flat);
  shape_append(&rest, operand->labels.dims[first]);
  *operand = (Operand){emit(graph, &op_slice, NULL, square, CONSTANT_INTS(graph, 0),
                            CONSTANT_INTS(graph, INT32_MAX), CONSTANT_INTS(graph, -1),
                            CONSTANT_INTS(graph, length + 1)),
                       rest};
}

// Leaves distinct labels that are in `needed`. Axes of length 1 go too, which is how they
// broadcast.
static Operand simplify(const Summation *summation, Operand given, LabelSet needed) {
  Graph *graph = summation->graph;
  Operand operand = {0};
  for (int i = 0; i < given.labels.rank; i++)
    if (given.tensor->shape.dims[i] != 1) shape_append(&operand.labels, given.labels.dims[i]);
  operand.tensor = emit_reshape(graph, given.tensor, shape_of(summation, &operand.labels));
  for (int i = 0; i < operand.labels.rank; i++) {
    int first = axis_of(&operand.labels, operand.labels.dims[i]);
    if (first == i) continue;
    take_diagonal(summation, &operand, first, i);
    i = 0;
  }
  ReduceParams sum = {REDUCE_SUM};
  for (int i = 0; i < operand.labels.rank; i++)
    if (!(needed >> operand.labels.dims[i] & 1)) sum.mask |= 1u << i;
  if (!sum.mask) return operand;
  return (Operand){emit(graph, &op_reduce, &sum, operand.tensor), some_of(&operand.labels, needed)};
}

static Operand multiply(const Summation *summation, Operand a, Operand b, LabelSet needed) {
  Graph *graph = summation->graph;
  LabelSet in_a = set_of(&a.labels), in_b = set_of(&b.labels);
  LabelSet batch = in_a & in_b & needed, summed = in_a & in_b & ~needed;
  LabelSet rows = in_a & ~in_b, columns = in_b & ~in_a;
  Labels result = some_of(&a.labels, batch), b_order = result;
  append_some(&result, &a.labels, rows);
  Labels a_order = result;
  append_some(&a_order, &a.labels, summed);
  append_some(&b_order, &a.labels, summed);
  append_some(&b_order, &b.labels, columns);
  append_some(&result, &b.labels, columns);

  int32_t matrices = count_of(summation, &a.labels, batch),
          depth = count_of(summation, &a.labels, summed);
  int32_t width = count_of(summation, &b.labels, columns);
  Tensor *left = emit_reshape(graph, arrange(graph, &a, &a_order),
                              SHAPE(matrices, count_of(summation, &a.labels, rows), depth));
  Tensor *right = emit_reshape(graph, arrange(graph, &b, &b_order),
                               batch ? SHAPE(matrices, depth, width) : SHAPE(depth, width));
  Tensor *product = emit_matmul(graph, left, right, false);
  return (Operand){emit_reshape(graph, product, shape_of(summation, &result)), result};
}

static Operand label_operand(Summation *summation, Tensor *tensor, const Labels *term) {
  Operand operand = {tensor, expand_ellipsis(term, tensor->shape.rank - term->rank + 1)};
  require(operand.labels.rank == tensor->shape.rank, "the equation does not fit shape %s",
          shape_text(&tensor->shape).text);
  for (int i = 0; i < tensor->shape.rank; i++) {
    int32_t *length = &summation->lengths[operand.labels.dims[i]], dim = tensor->shape.dims[i];
    require(*length == 1 || dim == 1 || *length == dim, "one label has lengths %d and %d", *length,
            dim);
    if (dim != 1) *length = dim;
  }
  return operand;
}

static Labels result_labels(const Node *node, const Operand *operands) {
  const EinsumParams *params = node->params;
  LabelSet seen = 0, repeated = 0;
  for (int i = 0; i < node->input_count; i++) {
    for (int axis = 0; axis < operands[i].labels.rank; axis++) {
      LabelSet label = (LabelSet)1 << operands[i].labels.dims[axis];
      repeated |= seen & label;
      seen |= label;
    }
  }
  Labels result = {0};
  for (int label = 0; label < (params->has_result ? FIRST_LETTER : LABEL_COUNT); label++)
    if ((label < FIRST_LETTER ? seen : seen & ~repeated) >> label & 1) shape_append(&result, label);
  if (params->has_result) result = expand_ellipsis(&params->terms[node->input_count], result.rank);
  require(__builtin_popcountll(set_of(&result) & seen) == result.rank,
          "the result's labels must be distinct and occur in the operands");
  return result;
}

static bool lower_einsum(Graph *graph, Node *node) {
  const EinsumParams *params = node->params;
  int count = node->input_count;
  Summation summation = {graph};
  for (int label = 0; label < LABEL_COUNT; label++) summation.lengths[label] = 1;
  Operand *operands = arena_array(graph->arena, Operand, count);
  for (int i = 0; i < count; i++)
    operands[i] = label_operand(&summation, node->inputs[i], &params->terms[i]);
  Labels result = result_labels(node, operands);

  LabelSet *needed_after = arena_array(graph->arena, LabelSet, count);
  needed_after[count - 1] = set_of(&result);
  for (int i = count - 1; i > 0; i--)
    needed_after[i - 1] = needed_after[i] | set_of(&operands[i].labels);
  Operand total = simplify(&summation, operands[0], needed_after[0]);
  for (int i = 1; i < count; i++) {
    Operand next = simplify(&summation, operands[i], needed_after[i] | set_of(&total.labels));
    total =
        simplify(&summation, multiply(&summation, total, next, needed_after[i]), needed_after[i]);
  }
  Labels order = some_of(&result, set_of(&total.labels));
  return lowered_to(
      node, emit_reshape(graph, arrange(graph, &total, &order), shape_of(&summation, &result)));
}

static const Op op_einsum = {"Einsum", sizeof(EinsumParams), .required_inputs = 1,
                             .lower = lower_einsum};

Tensor *emit_einsum(Graph *graph, const char *equation, Tensor *const *inputs, int input_count) {
  Labels *terms = arena_array(graph->arena, Labels, input_count + 1);
  EinsumParams params = {terms};
  int term = 0;
  for (const char *c = equation; *c; c++) {
    if (*c >= 'A' && *c <= 'Z') {
      shape_append(&terms[term], FIRST_LETTER + *c - 'A');
    } else if (*c >= 'a' && *c <= 'z') {
      shape_append(&terms[term], FIRST_LETTER + LETTERS + *c - 'a');
    } else if (strncmp(c, "...", 3) == 0 && axis_of(&terms[term], ELLIPSIS) < 0) {
      shape_append(&terms[term], ELLIPSIS);
      c += 2;
    } else if (*c == ',' && term + 1 < input_count) {
      term++;
    } else if (strncmp(c, "->", 2) == 0 && term + 1 == input_count) {
      params.has_result = true;
      term++, c++;
    } else {
      require(*c == ' ', "'%s' is not an equation for %d operands", equation, input_count);
    }
  }
  require(term + 1 >= input_count, "'%s' is not an equation for %d operands", equation,
          input_count);
  return emit_node(graph, &op_einsum, &params, inputs, input_count, 1)[0];
}
