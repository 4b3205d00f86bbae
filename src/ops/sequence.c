#include "ops/sequence.h"

#include <string.h>

#include "ops/compose.h"

// Sequences are prefixes of a store. One that ends where its store does can grow in place.
typedef struct Store {
  size_t count, capacity;
  const lw_tensor *items[];
} Store;

typedef struct Sequence {
  Store *store;
  size_t count;
} Sequence;

// A description is an int32 vector with the type and shape of what is about to be read.
typedef struct Description {
  int32_t type;
  Shape shape;
} Description;

Tensor *emit_sequence_empty(Graph *graph) {
  return constant_int(graph, 0);
}

static Sequence sequence_of(const Work *work) {
  const int64_t *handle = work->node->inputs[0]->data;
  return *handle ? *(const Sequence *)(uintptr_t)*handle : (Sequence){0};
}

static void give_sequence(const Work *work, Sequence sequence) {
  int64_t *handle = work->node->outputs[0]->data;
  *handle = (int64_t)(uintptr_t)arena_copy(work->run_arena, &sequence, sizeof sequence);
}

// The position in input `index`, which must be below `limit` and by default is just that.
static size_t position_of(const Work *work, int index, size_t count, size_t limit) {
  const Tensor *given = optional_input(work->node, index);
  if (given && (tensor_count(given) != 1 || !type_is_integer(given->type)))
    fail_invalid("a position in a sequence must be one integer");
  int64_t position = given ? integer_at(given->type, given->data, 0) : (int64_t)limit - 1;
  int64_t resolved = given && position < 0 ? position + (int64_t)count : position;
  if (resolved < 0 || resolved >= (int64_t)limit)
    fail(LW_INVALID_INPUT, "position %lld is outside a sequence of %zu", (long long)position,
         count);
  return (size_t)resolved;
}

static Sequence append(Arena *arena, Sequence sequence, const lw_tensor *item) {
  Store *store = sequence.store;
  if (!store || store->count != sequence.count || store->count == store->capacity) {
    size_t capacity = 2 * sequence.count + 4;
    store = arena_allocate(arena, sizeof(Store) / sizeof item + capacity, sizeof item);
    *store = (Store){sequence.count, capacity};
    if (sequence.count) memcpy(store->items, sequence.store->items, sequence.count * sizeof item);
  }
  store->items[store->count++] = item;
  return (Sequence){store, store->count};
}

// Puts `item`, if there is one, in the place of `removed` items at `position`.
static void splice(const Work *work, size_t position, size_t removed, const lw_tensor *item) {
  Sequence old = sequence_of(work), result = {old.store, position};
  if (item) result = append(work->run_arena, result, item);
  for (size_t i = position + removed; i < old.count; i++)
    result = append(work->run_arena, result, old.store->items[i]);
  give_sequence(work, result);
}

static void run_insert(const Work *work) {
  const Tensor *x = work->node->inputs[1];
  lw_tensor *item = arena_new(work->run_arena, lw_tensor);
  *item = (lw_tensor){x->type, x->shape, arena_copy(work->run_arena, x->data, tensor_bytes(x))};
  size_t count = sequence_of(work).count;
  splice(work, position_of(work, 2, count, count + 1), 0, item);
}

static void run_erase(const Work *work) {
  size_t count = sequence_of(work).count;
  splice(work, position_of(work, 1, count, count), 1, NULL);
}

static void run_length(const Work *work) {
  *(int64_t *)work->node->outputs[0]->data = (int64_t)sequence_of(work).count;
}

// ---- Reading ----

// What describing and reading take: (sequence, position?, description). With a position, they see
// that item alone.
typedef struct Items {
  const lw_tensor *const *items;
  size_t count;
} Items;

static Items items_of(const Work *work) {
  Sequence sequence = sequence_of(work);
  if (!optional_input(work->node, 1))
    return (Items){sequence.count ? sequence.store->items : NULL, sequence.count};
  size_t position = position_of(work, 1, sequence.count, sequence.count);
  return (Items){&sequence.store->items[position], 1};
}

static int join_axis(const JoinParams *params, const Shape *item) {
  return resolve_axis(params->axis, item->rank + params->stacks);
}

// An item's shape, with `length` along the axis that is joined.
static Shape with_length(const JoinParams *params, const Shape *item, int64_t length) {
  int axis = join_axis(params, item);
  Shape shape = *item;
  shape.rank = axis;
  shape_append(&shape, length);
  for (int i = axis + !params->stacks; i < item->rank; i++) shape_append(&shape, item->dims[i]);
  return shape;
}

static Description describe_joined(const JoinParams *params, Items list) {
  if (!list.count && !params->allows_empty) fail(LW_INVALID_INPUT, "the sequence is empty");
  if (!list.count)
    return (Description){params->empty_type, with_length(params, &params->empty_item_shape, 0)};
  const lw_tensor *first = list.items[0];
  Shape expected = with_length(params, &first->shape, 0);
  int64_t length = 0;
  for (size_t i = 0; i < list.count; i++) {
    const lw_tensor *item = list.items[i];
    Shape shape = with_length(params, &item->shape, 0);
    if (item->type != first->type || !shape_equal(&shape, &expected))
      fail(LW_INVALID_INPUT, "cannot join %s %s to %s %s", type_name(item->type),
           shape_text(&item->shape).text, type_name(first->type), shape_text(&first->shape).text);
    length += params->stacks ? 1 : item->shape.dims[join_axis(params, &item->shape)];
  }
  return (Description){first->type, with_length(params, &first->shape, length)};
}

static void run_describe(const Work *work) {
  Items list = items_of(work);
  Description description = optional_input(work->node, 1)
                                ? (Description){list.items[0]->type, list.items[0]->shape}
                                : describe_joined(work->node->params, list);
  // Plans are found by these values, so the unused ones must not vary.
  for (int i = description.shape.rank; i < MAX_RANK; i++) description.shape.dims[i] = 0;
  *(Description *)work->node->outputs[0]->data = description;
}

static void run_read(const Work *work) {
  Items list = items_of(work);
  const Tensor *output = work->node->outputs[0];
  const JoinParams *params = work->node->params;
  int axis = optional_input(work->node, 1) ? 0 : resolve_axis(params->axis, output->shape.rank);
  size_t rows = shape_product(&output->shape, 0, axis), row_bytes = tensor_bytes(output) / rows;
  char *column = output->data;
  for (size_t i = 0; i < list.count; i++) {
    const lw_tensor *item = list.items[i];
    size_t bytes = shape_count(&item->shape) * type_size(item->type) / rows;
    for (size_t row = 0; row < rows; row++)
      memcpy(column + row * row_bytes, (const char *)item->data + row * bytes, bytes);
    column += bytes;
  }
}

// ---- The operators ----

static const Op op_describe, op_read_items;

static void infer_handle(Node *node) {
  node->outputs[0]->type = LW_INT64;
  node->outputs[0]->shape = (Shape){0};
}

static void infer_describe(Node *node) {
  node->outputs[0]->type = LW_INT32;
  node->outputs[0]->shape = SHAPE(sizeof(Description) / sizeof(int32_t));
}

static void infer_read(Node *node) {
  const Description *description = node->inputs[2]->data;
  node->outputs[0]->type = description->type;
  node->outputs[0]->shape = description->shape;
}

static void run_sequence(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Op *op = work->node->op;
  if (op == &op_sequence_insert) run_insert(work);
  if (op == &op_sequence_erase) run_erase(work);
  if (op == &op_sequence_length) run_length(work);
  if (op == &op_describe) run_describe(work);
  if (op == &op_read_items) run_read(work);
}

static void prepare_sequence(Step *step, const Node *node) {
  (void)node;
  step_add_stage(step, run_sequence, 1, 200);
}

const Op op_sequence_insert = {"SequenceInsert",      0,
                               OP_NEVER_FOLD,         .required_inputs = 2,
                               .infer = infer_handle, .prepare = prepare_sequence};
const Op op_sequence_erase = {"SequenceErase",       0,
                              OP_NEVER_FOLD,         .required_inputs = 1,
                              .infer = infer_handle, .prepare = prepare_sequence};
const Op op_sequence_length = {"SequenceLength",      0,
                               OP_NEVER_FOLD,         .required_inputs = 1,
                               .infer = infer_handle, .prepare = prepare_sequence};
static const Op op_describe = {"SequenceDescribe",      sizeof(JoinParams),
                               OP_NEVER_FOLD,           .required_inputs = 1,
                               .infer = infer_describe, .prepare = prepare_sequence};
static const Op op_read_items = {"SequenceRead",
                                 sizeof(JoinParams),
                                 OP_NEVER_FOLD,
                                 .required_inputs = 1,
                                 .known_inputs = INPUT_BIT(2),
                                 .infer = infer_read,
                                 .prepare = prepare_sequence};

// ---- Splitting ----

static int split_axis(const Node *node) {
  const SequenceSplitParams *params = node->params;
  return resolve_axis(params->axis, node->inputs[0]->shape.rank);
}

// The length of every part but the last, or 0 if each is listed.
static int64_t even_size(const Node *node) {
  const Tensor *sizes = optional_input(node, 1);
  if (sizes && sizes->shape.rank) return 0;
  int32_t size = sizes ? checked_dim(constant_int_at(sizes, 0)) : 1;
  require(size, "the parts cannot have length 0");
  return size;
}

static int64_t part_count(const Node *node) {
  int64_t length = node->inputs[0]->shape.dims[split_axis(node)], size = even_size(node), sum = 0;
  if (size) return (length + size - 1) / size;
  size_t count = tensor_count(node->inputs[1]);
  for (size_t i = 0; i < count; i++) sum += checked_dim(constant_int_at(node->inputs[1], i));
  require(sum == length, "the sizes add up to %lld, not %lld", (long long)sum, (long long)length);
  return (int64_t)count;
}

static int64_t part_size(const Node *node, int64_t part) {
  int64_t size = even_size(node);
  return size ? size : constant_int_at(node->inputs[1], (size_t)part);
}

static Tensor *cut_part(Graph *graph, const Node *node, int64_t start, int64_t size) {
  const SequenceSplitParams *params = node->params;
  Tensor *part = emit_slice(graph, node->inputs[0], params->axis, start, start + size);
  return params->keep_dims || optional_input(node, 1) ? part
                                                      : emit_squeeze(graph, part, params->axis);
}

static bool lower_split(Graph *graph, Node *node) {
  enum { MOST_PARTS = 1 << 16 }; // Each becomes nodes.
  int64_t count = part_count(node);
  if (count > MOST_PARTS) fail_unsupported("a tensor is split into at most %d parts", MOST_PARTS);
  Tensor *sequence = emit_sequence_empty(graph);
  for (int64_t i = 0, start = 0; i < count; start += part_size(node, i++))
    sequence = emit(graph, &op_sequence_insert, NULL, sequence,
                    cut_part(graph, node, start, part_size(node, i)));
  return lowered_to(node, sequence);
}

const Op op_sequence_split = {
    "SequenceSplit",      sizeof(SequenceSplitParams),  OP_NEVER_FOLD,
    .required_inputs = 1, .known_inputs = INPUT_BIT(1), .lower = lower_split};

static bool lower_split_part(Graph *graph, Node *node) {
  int64_t count = part_count(node), position = constant_int_at(node->inputs[2], 0);
  require(position >= -count && position < count, "position %lld is outside a sequence of %lld",
          (long long)position, (long long)count);
  if (position < 0) position += count;
  int64_t size = even_size(node), start = position * size;
  for (int64_t i = 0; !size && i < position; i++) start += part_size(node, i);
  return lowered_to(node, cut_part(graph, node, start, part_size(node, position)));
}

// (x, sizes?, position): one part, with no sequence made.
static const Op op_split_part = {"SplitPart", sizeof(SequenceSplitParams), .required_inputs = 1,
                                 .known_inputs = INPUT_BIT(1) | INPUT_BIT(2),
                                 .lower = lower_split_part};

static Tensor *read_items(Graph *graph, Tensor *sequence, Tensor *position,
                          const JoinParams *params) {
  Tensor *description = emit(graph, &op_describe, params, sequence, position);
  return emit(graph, &op_read_items, params, sequence, position, description);
}

Tensor *emit_sequence_at(Graph *graph, Tensor *sequence, Tensor *position) {
  const Node *split = produced_by(sequence, &op_sequence_split);
  if (!split || !position->is_constant)
    return read_items(graph, sequence, position, &(JoinParams){0});
  return emit(graph, &op_split_part, split->params, split->inputs[0], optional_input(split, 1),
              position);
}

static Node *appended_by(const Tensor *sequence) {
  Node *insert = produced_by(sequence, &op_sequence_insert);
  return insert && !optional_input(insert, 2) ? insert : NULL;
}

// A sequence built in plain sight, by appending to an empty one, is joined with no sequence made.
Tensor *emit_sequence_join(Graph *graph, Tensor *sequence, const JoinParams *params) {
  int count = 0;
  const Tensor *start = sequence;
  for (const Node *insert; (insert = appended_by(start)); start = insert->inputs[0]) count++;
  if (!count || !start->is_constant) return read_items(graph, sequence, NULL, params);
  Tensor **parts = arena_array(graph->arena, Tensor *, count);
  for (int i = count - 1; i >= 0; i--, sequence = sequence->producer->inputs[0]) {
    Tensor *item = sequence->producer->inputs[1];
    parts[i] = params->stacks ? emit_unsqueeze(graph, item, params->axis) : item;
  }
  return emit_node(graph, &op_concat, &(AxisParams){params->axis}, parts, count, 1)[0];
}
