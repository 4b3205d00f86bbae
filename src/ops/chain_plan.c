// Plans and runs a chain. Axes that every operand crosses evenly are merged, and the innermost two
// that remain are cut into tiles. An operand whose tile is dense is read where it lies. Any other
// is expanded into a buffer, which stays good for as long as its tiles start at the same address:
// a scalar or a vector of channels is expanded once, however large the output.
#include "kernels/tile.h"
#include "ops/chain.h"

enum {
  TILE_ELEMENTS = 1024,
  // Rows this long are worth a tile each, if that saves copying them.
  LONG_ROW = 64,
  // One more than the rank, for when the last axis has length 1 and its rows lie apart.
  MAX_AXES = MAX_RANK + 1,
  COLUMNS = 0,
  ROWS = 1,
};

// How the output or an operand lies in memory.
typedef struct Stream {
  const Tensor *tensor;
  size_t scratch_offset;
  size_t size;              // Of an element.
  size_t strides[MAX_AXES]; // In bytes, from the innermost axis outwards.
  bool is_buffered;
  uint8_t slot;
} Stream;

typedef struct Instruction {
  Link link;
  uint8_t inputs[MAX_LINK_INPUTS], slot;
} Instruction;

// A slot is a pointer to one tile of elements: into a tensor, or to the buffer of the same number.
typedef struct Plan {
  Stream *streams; // The output first.
  Instruction *instructions;
  int32_t stream_count, instruction_count, axis_count;
  size_t dims[MAX_AXES], tile[MAX_AXES];
  size_t buffers, buffer_bytes;
} Plan;

// ---- Running ----

static char *tile_address(const Work *work, const Stream *stream, const size_t *position) {
  const Plan *plan = work->state;
  char *address = stream->tensor ? stream->tensor->data : work->scratch + stream->scratch_offset;
  for (int axis = 0; axis < plan->axis_count; axis++)
    address += position[axis] * stream->strides[axis];
  return address;
}

static void expand(const Stream *stream, char *buffer, const char *source, size_t rows,
                   size_t columns) {
  size_t row_bytes = columns * stream->size;
  if (stream->strides[COLUMNS])
    gather_tile(buffer, source, rows, row_bytes, stream->strides[ROWS]);
  else
    spread_tile(buffer, source, rows, row_bytes, stream->strides[ROWS], stream->size);
}

static void run_tiles(const Work *work, size_t begin, size_t end) {
  const Plan *plan = work->state;
  const Stream *output = &plan->streams[0];
  char *buffers = work->thread_scratch + plan->buffers;
  char *slots[MAX_LINKS];
  struct {
    const char *source;
    size_t count;
  } expanded[MAX_LINKS];

  size_t position[MAX_AXES] = {0}, rest = begin;
  for (int axis = 0; axis < plan->axis_count; axis++) {
    size_t tiles = divide_up(plan->dims[axis], plan->tile[axis]);
    position[axis] = rest % tiles * plan->tile[axis];
    rest /= tiles;
  }

  for (size_t item = begin; item < end; item++) {
    size_t columns = MIN(plan->tile[COLUMNS], plan->dims[COLUMNS] - position[COLUMNS]);
    size_t rows = MIN(plan->tile[ROWS], plan->dims[ROWS] - position[ROWS]);
    size_t count = rows * columns;

    for (int i = 1; i < plan->stream_count; i++) {
      const Stream *stream = &plan->streams[i];
      char *source = tile_address(work, stream, position);
      char *buffer = buffers + stream->slot * plan->buffer_bytes;
      slots[stream->slot] = stream->is_buffered ? buffer : source;
      if (stream->is_buffered &&
          (item == begin || expanded[i].source != source || expanded[i].count < count)) {
        expand(stream, buffer, source, rows, columns);
        expanded[i].source = source;
        expanded[i].count = count;
      }
    }

    char *destination = tile_address(work, output, position), *result = NULL;
    for (int i = 0; i < plan->instruction_count; i++) {
      const Instruction *instruction = &plan->instructions[i];
      const void *inputs[MAX_LINK_INPUTS];
      for (int k = 0; k < instruction->link.input_count; k++)
        inputs[k] = slots[instruction->inputs[k]];
      bool is_direct = i == plan->instruction_count - 1 && !output->is_buffered;
      result = is_direct ? destination : buffers + instruction->slot * plan->buffer_bytes;
      slots[instruction->slot] = result;
      instruction->link.kernel(count, result, inputs, &instruction->link.params);
    }
    if (output->is_buffered)
      scatter_tile(destination, result, rows, columns * output->size, output->strides[ROWS]);

    for (int axis = 0; axis < plan->axis_count; axis++) {
      if ((position[axis] += plan->tile[axis]) < plan->dims[axis]) break;
      position[axis] = 0;
    }
  }
}

// ---- Planning ----

static void describe_stream(Stream *stream, Type type, Operand operand) {
  const Shape *shape = operand.shape;
  *stream = (Stream){operand.tensor, operand.scratch_offset, type_size(type)};
  bool is_strided = operand.tensor && shape == &operand.tensor->shape;
  size_t stride = stream->strides[0] = stream->size;
  for (int axis = 1; axis <= shape->rank; axis++) {
    size_t dim = (size_t)shape->dims[shape->rank - axis];
    stream->strides[axis] = dim == 1 ? 0 : stride;
    stride *= axis == 1 && is_strided ? operand.tensor->row_stride : dim;
  }
}

// Whether `axis` can join the last merged one. Columns must be adjacent elements, or one repeated.
static bool can_merge(const Plan *plan, int axis) {
  int last = plan->axis_count - 1;
  for (int i = 0; i < plan->stream_count; i++) {
    const size_t *strides = plan->streams[i].strides;
    bool fits = plan->dims[last] == 1 ? strides[axis] <= plan->streams[i].size
                                      : strides[axis] == strides[last] * plan->dims[last];
    if (!fits) return false;
  }
  return true;
}

// Streams start with a stride for each of the output's axes, after one for an axis of length 1.
static void merge_axes(Plan *plan, const Shape *shape) {
  plan->dims[0] = 1;
  plan->axis_count = 1;
  for (int axis = 1; axis <= shape->rank; axis++) {
    size_t dim = (size_t)shape->dims[shape->rank - axis];
    if (dim == 1) continue;
    if (!can_merge(plan, axis)) plan->dims[plan->axis_count++] = 1;
    int last = plan->axis_count - 1;
    if (plan->dims[last] == 1)
      for (int i = 0; i < plan->stream_count; i++)
        plan->streams[i].strides[last] = plan->streams[i].strides[axis];
    plan->dims[last] *= dim;
  }
  if (plan->axis_count == 1) plan->dims[plan->axis_count++] = 1;
}

static bool has_adjacent_rows(const Plan *plan, const Stream *stream) {
  return stream->strides[ROWS] == plan->dims[COLUMNS] * stream->size;
}

static size_t choose_tiles(Plan *plan) {
  size_t columns = plan->dims[COLUMNS], tiles = 1;
  for (int axis = 0; axis < plan->axis_count; axis++) plan->tile[axis] = 1;
  plan->tile[COLUMNS] = MIN(columns, (size_t)TILE_ELEMENTS);
  plan->tile[ROWS] = MIN(plan->dims[ROWS], TILE_ELEMENTS / plan->tile[COLUMNS]);
  for (int i = 0; i < plan->stream_count && columns >= LONG_ROW; i++) {
    const Stream *stream = &plan->streams[i];
    if (stream->strides[COLUMNS] && stream->strides[ROWS] && !has_adjacent_rows(plan, stream))
      plan->tile[ROWS] = 1;
  }
  for (int i = 0; i < plan->stream_count; i++) {
    Stream *stream = &plan->streams[i];
    stream->is_buffered =
        !stream->strides[COLUMNS] || (plan->tile[ROWS] > 1 && !has_adjacent_rows(plan, stream));
  }
  for (int axis = 0; axis < plan->axis_count; axis++)
    tiles *= divide_up(plan->dims[axis], plan->tile[axis]);
  return tiles;
}

// For each link, the last one that reads it, or 0 if it is not needed. Counts those that are.
static void find_last_readers(Plan *plan, const Chain *chain, uint8_t *last_readers) {
  last_readers[chain->count - 1] = MAX_LINKS;
  for (int i = chain->count - 1; i >= 0; i--) {
    const Link *link = &chain->links[i];
    if (!last_readers[i]) continue;
    ++*(link->kernel ? &plan->instruction_count : &plan->stream_count);
    for (int k = 0; k < link->input_count; k++) {
      uint8_t *last = &last_readers[link->inputs[k] - chain->links];
      if (!*last) *last = (uint8_t)i;
    }
  }
}

// Operands keep their slots. A result takes the first whose contents are no longer needed, so that
// the same few buffers stay in cache. Returns the number of slots.
static size_t assign_slots(Plan *plan, const Chain *chain, const uint8_t *last_readers) {
  uint8_t slot_of[MAX_LINKS], busy_until[MAX_LINKS];
  uint8_t operands = 0, slot_count = (uint8_t)(plan->stream_count - 1);
  Instruction *instruction = plan->instructions;
  for (int i = 0; i < chain->count; i++) {
    const Link *link = &chain->links[i];
    if (!last_readers[i]) continue;
    if (!link->kernel) {
      Stream *stream = &plan->streams[1 + operands];
      describe_stream(stream, link->type, link->operand);
      stream->slot = slot_of[i] = operands++;
      continue;
    }
    uint8_t slot = (uint8_t)(plan->stream_count - 1);
    while (slot < slot_count && busy_until[slot] >= i) slot++;
    slot_count += slot == slot_count;
    busy_until[slot] = last_readers[i];
    instruction->link = *link;
    for (int k = 0; k < link->input_count; k++)
      instruction->inputs[k] = slot_of[link->inputs[k] - chain->links];
    instruction++->slot = slot_of[i] = slot;
  }
  return slot_count;
}

void chain_add_stage(Chain *chain, const Tensor *output) {
  Step *step = chain->step;
  Plan *plan = arena_new(step->arena, Plan);

  uint8_t last_readers[MAX_LINKS] = {0};
  plan->stream_count = 1;
  find_last_readers(plan, chain, last_readers);
  plan->streams = arena_array(step->arena, Stream, (size_t)plan->stream_count);
  plan->instructions = arena_array(step->arena, Instruction, (size_t)plan->instruction_count);
  describe_stream(&plan->streams[0], output->type, (Operand){output, &output->shape});
  size_t slot_count = assign_slots(plan, chain, last_readers);
  merge_axes(plan, &output->shape);
  size_t tiles = choose_tiles(plan);

  size_t widest = 1, elements = plan->tile[COLUMNS] * plan->tile[ROWS];
  for (int i = 0; i < chain->count; i++) widest = MAX(widest, type_size(chain->links[i].type));
  plan->buffer_bytes = round_up(elements * widest + TILE_SLACK_BYTES, CACHE_LINE_BYTES);
  plan->buffers = step_request_thread_scratch(step, slot_count, plan->buffer_bytes);
  step_add_stage(step, run_tiles, tiles, (double)(elements / 2 + 30) * plan->instruction_count);
  step->stages[step->stage_count - 1].state = plan;
}
