#include "base/file.h"

#include <string.h>

#include "base/failure.h"
#include "base/sizes.h"

enum { PAGE_BYTES = 2048, PAGE_COUNT = 32 };

typedef struct FilePage {
  uint64_t end; // Of the range held; 0 while empty.
  char bytes[PAGE_BYTES];
} FilePage;

static const char *display_name(const File *file) {
  return file->name ? file->name : "the model file";
}

void file_enable_cache(File *file, Arena *arena) {
  file->pages = arena_array(arena, FilePage, PAGE_COUNT);
}

void file_check_range(const File *file, uint64_t offset, uint64_t bytes) {
  uint64_t size = file->source.size;
  require(offset <= size && bytes <= size - offset,
          "%s is truncated or corrupt: it has %llu bytes, but refers to %llu at offset %llu",
          display_name(file), (unsigned long long)size, (unsigned long long)bytes,
          (unsigned long long)offset);
}

static void read_source(File *file, uint64_t offset, void *destination, size_t bytes) {
  if (!file->source.read(file->source.context, offset, destination, bytes))
    fail(LW_LOAD_FAILED, "could not read %s", display_name(file));
}

void file_read(File *file, uint64_t offset, void *destination, size_t bytes) {
  file_check_range(file, offset, bytes);
  if (bytes == 0) return;
  size_t within = offset % PAGE_BYTES;
  if (!file->pages || bytes > PAGE_BYTES - within) {
    read_source(file, offset, destination, bytes);
    return;
  }
  FilePage *page = &file->pages[offset / PAGE_BYTES % PAGE_COUNT];
  uint64_t start = offset - within;
  uint64_t end = MIN(start + PAGE_BYTES, file->source.size);
  if (page->end != end) {
    read_source(file, start, page->bytes, (size_t)(end - start));
    page->end = end;
  }
  memcpy(destination, page->bytes + within, bytes);
}

char *file_read_text(File *file, Arena *arena, uint64_t offset, uint64_t bytes) {
  file_check_range(file, offset, bytes);
  size_t length = (size_t)MIN(bytes, MAX_BYTES);
  char *text = arena_allocate(arena, length + 1, 1);
  file_read(file, offset, text, length);
  return text;
}
