#include "base/names.h"

#include <string.h>

#include "base/sizes.h"

enum { FIRST_CAPACITY = 16 };

// The name's slot, or the empty one where it belongs. The hash is FNV-1a.
static Named *probe(const Names *names, const char *name) {
  uint32_t hash = 2166136261u;
  for (const char *c = name; *c; c++) hash = (hash ^ (uint8_t)*c) * 16777619u;
  for (hash ^= hash >> 15;; hash++) {
    Named *slot = &names->slots[hash & (names->capacity - 1)];
    if (!slot->name || strcmp(slot->name, name) == 0) return slot;
  }
}

Named *names_find(const Names *names, const char *name) {
  Named *slot = names->count ? probe(names, name) : NULL;
  return slot && slot->name ? slot : NULL;
}

static void grow(Names *names, Arena *arena) {
  Names old = *names;
  names->capacity = MAX(FIRST_CAPACITY, 2 * old.capacity);
  names->slots = arena_array(arena, Named, names->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].name) *probe(names, old.slots[i].name) = old.slots[i];
  arena_release(arena, old.slots, old.capacity * sizeof(Named));
}

void names_set(Names *names, Arena *arena, const char *name, void *value) {
  if (2 * names->count >= names->capacity) grow(names, arena);
  Named *slot = probe(names, name);
  names->count += !slot->name;
  *slot = (Named){name, value};
}
