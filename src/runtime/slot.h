// Storage for a value that outlives a plan: an input, an output, a variable, or a tensor that one
// segment of a run hands to the next.
#pragma once

#include "graph/graph.h"

typedef struct Slot {
  lw_tensor value;
  Buffer buffer;
  Buffer spare; // Takes the new value while the old one is still being read.
  Room room;
  bool is_set;
  bool is_known; // The value followed from shapes alone, so tracing may treat it as a constant.
  bool is_persistent;
  const Tensor *initial;          // Of a persistent slot that has one.
  const struct Plan *last_reader; // While tracing.
  struct Slot *next;              // In the list of all the model's slots.

  // What a persistent slot held before the unfinished run replaced it.
  bool has_saved;
  struct Saved {
    lw_tensor value;
    Buffer buffer;
    Room room;
    bool is_set;
  } saved;
} Slot;

// Sizes the slot, and returns where its elements go.
void *slot_assign(Slot *slot, Type type, const Shape *shape);

// Moves the value, if need be, into memory that has this room.
void slot_arrange(Slot *slot, Room room);

// Before a run that may yet fail replaces the value. Only a persistent slot's first one is kept.
void slot_save(Slot *slot);

// Once the run is over: frees the saved value, or else returns to it.
void slot_settle(Slot *slot, bool keeps_new_value);

// Makes the spare the slot's buffer, and the buffer its spare.
void slot_swap_buffers(Slot *slot);
