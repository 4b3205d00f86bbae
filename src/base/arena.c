#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/failure.h"
#include "base/sizes.h"

enum { ALIGNMENT = 16, SHARED_BLOCK_BYTES = 32768, OWN_BLOCK_BYTES = 4096, FIRST_CAPACITY = 4 };

// Apart, allocations each have the sanitizer's guards, and a test can make any one of them fail.
#ifdef SEPARATE_ALLOCATIONS
enum { SHARES_BLOCKS = false };
#else
enum { SHARES_BLOCKS = true };
#endif

// Stands in the cache line before its contents.
typedef struct ArenaBlock {
  struct ArenaBlock *previous, *next;
  size_t bytes;
} ArenaBlock;

static void *system_allocate(size_t bytes) {
  void *memory =
      aligned_alloc(CACHE_LINE_BYTES, round_up(bytes + OVERREAD_BYTES, CACHE_LINE_BYTES));
  if (!memory) fail(LW_OUT_OF_MEMORY, "could not allocate %zu bytes", bytes);
  return memory;
}

static char *add_block(Arena *arena, size_t bytes) {
  ArenaBlock *block = system_allocate(CACHE_LINE_BYTES + bytes);
  *block = (ArenaBlock){.next = arena->blocks, .bytes = bytes};
  if (block->next) block->next->previous = block;
  arena->blocks = block;
  arena->bytes += bytes;
  return memset((char *)block + CACHE_LINE_BYTES, 0, bytes + OVERREAD_BYTES);
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
  size_t bytes = checked_multiply(count, size);
  if (bytes >= OWN_BLOCK_BYTES || !SHARES_BLOCKS) return add_block(arena, bytes);
  bytes = round_up(bytes, ALIGNMENT);
  if (bytes >= arena->remaining) {
    // Blocks start small, since a model may have thousands of plans of a few nodes each.
    size_t block_bytes = MIN(MAX(arena->bytes, OWN_BLOCK_BYTES), SHARED_BLOCK_BYTES);
    arena->next = add_block(arena, block_bytes);
    arena->remaining = block_bytes;
  }
  arena->next += bytes;
  arena->remaining -= bytes;
  return arena->next - bytes;
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
  void *copy = arena_allocate(arena, bytes, 1);
  return bytes ? memcpy(copy, source, bytes) : copy;
}

char *arena_copy_text(Arena *arena, const char *text) {
  return arena_copy(arena, text, strlen(text) + 1);
}

void arena_release(Arena *arena, void *allocation, size_t bytes) {
  if (bytes < OWN_BLOCK_BYTES) return;
  ArenaBlock *block = (ArenaBlock *)((char *)allocation - CACHE_LINE_BYTES);
  *(block->previous ? &block->previous->next : &arena->blocks) = block->next;
  if (block->next) block->next->previous = block->previous;
  arena->bytes -= block->bytes;
  free(block);
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t size) {
  if (count == 0) return arena_allocate(arena, FIRST_CAPACITY, size);
  bool is_full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
  if (!is_full) return items;
  void *larger = memcpy(arena_allocate(arena, 2 * count, size), items, count * size);
  arena_release(arena, items, count * size);
  return larger;
}

void arena_clear(Arena *arena) {
  for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
    next = block->next;
    free(block);
  }
  *arena = (Arena){0};
}

void buffer_reserve(Buffer *buffer, size_t bytes) {
  if (buffer->data && bytes <= buffer->capacity) return;
  // What grew once tends to grow again, and linear memory never gets its holes back.
  size_t capacity = buffer->data ? MAX(bytes, MIN(bytes + bytes / 4, MAX_BYTES)) : bytes;
  buffer_free(buffer);
  buffer->data = memset(system_allocate(capacity), 0, capacity + OVERREAD_BYTES);
  buffer->capacity = capacity;
}

void buffer_free(Buffer *buffer) {
  free(buffer->data);
  *buffer = (Buffer){0};
}
