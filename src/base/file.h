// Bounds-checked reads from a file that stays outside our memory. Small reads go through a cache.
#pragma once

#include "base/arena.h"
#include "lanewise.h"

typedef struct File {
  const char *name; // As the model spells it; NULL for the model itself.
  lw_file source;
  struct FilePage *pages;
} File;

// Gives the file a cache, which lives in `arena`.
void file_enable_cache(File *file, Arena *arena);

// Fails unless the range lies inside the file.
void file_check_range(const File *file, uint64_t offset, uint64_t bytes);

void file_read(File *file, uint64_t offset, void *destination, size_t bytes);

// A copy with a terminating zero.
char *file_read_text(File *file, Arena *arena, uint64_t offset, uint64_t bytes);
