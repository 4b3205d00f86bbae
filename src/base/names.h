// A hash table from names to pointers. A zeroed one is empty.
#pragma once

#include "base/arena.h"

typedef struct Named {
  const char *name;
  void *value;
} Named;

typedef struct Names {
  Named *slots;
  size_t count, capacity;
} Names;

// NULL if the name is not there.
Named *names_find(const Names *names, const char *name);

// Adds or replaces. The name is not copied.
void names_set(Names *names, Arena *arena, const char *name, void *value);
