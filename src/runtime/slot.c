#include "runtime/slot.h"

void *slot_assign(Slot *slot, Type type, const Shape *shape) {
  slot->is_set = false;
  for (int axis = 0; axis < shape->rank; axis++) checked_dim(shape->dims[axis]);
  buffer_reserve(&slot->buffer, checked_multiply(shape_count(shape), type_size(type)));
  slot->value = (lw_tensor){type, *shape, slot->buffer.data};
  slot->is_set = true;
  slot->is_known = false;
  return slot->value.data;
}

void slot_swap_buffers(Buffer *a, Buffer *b) {
  Buffer first = *a;
  *a = *b;
  *b = first;
}
