#include "ops/moves.h"

enum { CYCLES_PER_TILE = 20, BYTES_PER_CYCLE = 8 };

// Kernels cross a narrower band one short row at a time, which costs more than copying it.
enum { LEAST_BAND_COLUMNS = 8 };

typedef struct Move {
  const Tensor *to, *from;
  size_t to_offset, from_offset;
  struct Move *next;
  Copy copy;
} Move;

static Region region_with_rows(const Tensor *tensor, const Shape *shape, size_t row_stride) {
  Region region = {.tensor = tensor};
  size_t stride = type_size(tensor->type);
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    region.strides[axis] = (ptrdiff_t)stride;
    stride *= axis == shape->rank - 1 ? row_stride : (size_t)shape->dims[axis];
  }
  return region;
}

Region region_of(const Tensor *tensor) {
  Shape shape = tensor->shape;
  if (tensor->room.length) shape.dims[tensor->room.axis] = tensor->room.length;
  return region_with_rows(tensor, &shape, tensor->row_stride);
}

Region region_as(const Tensor *tensor, const Shape *shape) {
  return region_with_rows(tensor, shape, (size_t)shape_last(shape));
}

Region region_filled(const Tensor *value) {
  static char zeros[OVERREAD_BYTES];
  static const Tensor zero = {.data = zeros};
  return (Region){.tensor = value ? value : &zero};
}

void moves_add(Step *step, Moves *moves, const Region *to, const Region *from, const Shape *box) {
  size_t size = type_size(to->tensor->type), bytes = size;
  CopyAxis axes[MAX_RANK];
  for (int axis = 0; axis < box->rank; axis++) {
    axes[axis] = (CopyAxis){(size_t)box->dims[axis], from->strides[axis], to->strides[axis]};
    bytes *= axes[axis].count;
  }
  if (!bytes) return;

  Move *move = arena_new(step->arena, Move);
  move->to = to->tensor;
  move->to_offset = to->offset;
  move->from = from->tensor;
  move->from_offset = from->offset;
  copy_plan(&move->copy, axes, box->rank, size);
  move->next = moves->first;
  moves->first = move;
  moves->items += move->copy.items;
  moves->bytes += bytes;
}

static void run_moves(const Work *work, size_t begin, size_t end) {
  const Moves *moves = work->state;
  size_t first = 0;
  for (const Move *move = moves->first; first < end; first += move->copy.items, move = move->next) {
    size_t low = MAX(begin, first), high = MIN(end, first + move->copy.items);
    if (low < high)
      copy_items(&move->copy, (char *)move->to->data + move->to_offset,
                 (const char *)move->from->data + move->from_offset, low - first, high - first);
  }
}

void moves_add_stage(Step *step, const Moves *moves) {
  if (!moves->items) return;
  size_t item_cycles = CYCLES_PER_TILE + moves->bytes / moves->items / BYTES_PER_CYCLE;
  step_add_stage(step, run_moves, moves->items, (double)item_cycles);
}

void prepare_move(Step *step, const Region *to, const Region *from, const Shape *box) {
  Moves *moves = step_state(step, Moves);
  moves_add(step, moves, to, from, box);
  moves_add_stage(step, moves);
}

bool locate_box(const Shape *whole, const Shape *part, const int32_t start[MAX_RANK],
                size_t *first_element) {
  bool has_many_rows = false;
  *first_element = 0;
  for (int axis = 0; axis < whole->rank; axis++) {
    bool is_cut = part->dims[axis] != whole->dims[axis];
    bool is_wide_band = axis == whole->rank - 1 && part->dims[axis] >= LEAST_BAND_COLUMNS;
    if (has_many_rows && is_cut && !is_wide_band) return false;
    has_many_rows |= part->dims[axis] > 1;
    *first_element = *first_element * (size_t)whole->dims[axis] + (size_t)start[axis];
  }
  return true;
}

bool locate_along_axis(const Tensor *whole, const Tensor *part, int axis, size_t earlier,
                       size_t *first_element) {
  int32_t start[MAX_RANK] = {0};
  start[axis] = (int32_t)(earlier / (tensor_count(whole) / (size_t)whole->shape.dims[axis]));
  return locate_box(&whole->shape, &part->shape, start, first_element);
}
