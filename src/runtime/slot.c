#include "runtime/slot.h"

#include <string.h>

void *slot_assign(Slot *slot, Type type, const Shape *shape) {
  slot->is_set = false;
  for (int axis = 0; axis < shape->rank; axis++) checked_dim(shape->dims[axis]);
  buffer_reserve(&slot->buffer, stored_bytes(type, shape));
  slot->value = (lw_tensor){type, *shape, slot->buffer.data};
  slot->is_set = true;
  slot->is_known = false;
  slot->room = (Room){0};
  return slot->value.data;
}

static void move_to(Slot *slot, Room room) {
  const Shape *shape = &slot->value.shape;
  int axis = room.length ? room.axis : slot->room.axis;
  size_t length = (size_t)shape->dims[axis], runs = shape_product(shape, 0, axis);
  size_t step = shape_product(shape, axis + 1, shape->rank) * type_size(slot->value.type);
  size_t from = (slot->room.length ? (size_t)slot->room.length : length) * step;
  size_t to = checked_multiply(room.length ? (size_t)room.length : length, step);
  buffer_reserve(&slot->spare, checked_multiply(runs, to));
  for (size_t run = 0; run < runs; run++)
    memcpy((char *)slot->spare.data + run * to, (char *)slot->buffer.data + run * from,
           length * step);
  slot_swap_buffers(slot);
  buffer_free(&slot->spare);
  slot->value.data = slot->buffer.data;
  slot->room = room;
}

void slot_arrange(Slot *slot, Room room) {
  if (slot->room.length && slot->room.axis != room.axis) move_to(slot, (Room){0});
  if (slot->room.length != room.length) move_to(slot, room);
}

void slot_save(Slot *slot) {
  if (!slot->is_persistent || slot->has_saved) return;
  slot->saved = (struct Saved){slot->value, slot->buffer, slot->room, slot->is_set};
  slot->has_saved = true;
  slot->buffer = (Buffer){0};
  slot->is_set = false;
}

void slot_settle(Slot *slot, bool keeps_new_value) {
  if (!slot->has_saved) return;
  slot->has_saved = false;
  buffer_free(keeps_new_value ? &slot->saved.buffer : &slot->buffer);
  if (keeps_new_value) return;
  slot->value = slot->saved.value;
  slot->buffer = slot->saved.buffer;
  slot->room = slot->saved.room;
  slot->is_set = slot->saved.is_set;
}

void slot_swap_buffers(Slot *slot) {
  Buffer old = slot->buffer;
  slot->buffer = slot->spare;
  slot->spare = old;
}
