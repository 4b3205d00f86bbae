// Memory that is freed all at once. A zeroed Arena is empty and ready. Allocation fails by
// unwinding, never by returning NULL, and OVERREAD_BYTES past any allocation are readable.
#pragma once

#include <stddef.h>

typedef struct Arena {
  struct ArenaBlock *blocks;
  char *next;
  size_t remaining;
  size_t bytes; // Held from the system.
} Arena;

// Zeroed, and aligned for vectors.
void *arena_allocate(Arena *arena, size_t count, size_t size);

#define arena_array(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))
#define arena_new(arena, Type) arena_array(arena, Type, 1)

void *arena_copy(Arena *arena, const void *source, size_t bytes);
char *arena_copy_text(Arena *arena, const char *text);

// Gives a large allocation back early; a small one stays until the arena is cleared.
void arena_release(Arena *arena, void *allocation, size_t bytes);

// Returns `items`, moved if need be so that it has room for item number `count`. For arrays that
// start as NULL and grow by one: their capacity follows from their count.
void *arena_grow(Arena *arena, void *items, size_t count, size_t size);

// Appends a zeroed item to such an array, and returns it.
#define arena_push(arena, items, count)                                                            \
  ((items) = arena_grow(arena, items, (size_t)(count), sizeof *(items)), &(items)[(count)++])

void arena_clear(Arena *arena);

// One allocation that is resized and kept. A zeroed Buffer is empty.
typedef struct Buffer {
  void *data;
  size_t capacity;
} Buffer;

// Makes room for `bytes`. The contents are lost if it has to grow.
void buffer_reserve(Buffer *buffer, size_t bytes);
void buffer_free(Buffer *buffer);
