#include "base/arena.h"

#include <string.h>

#include "base/sizes.h"
#include "check.h"

TEST(allocations_are_zeroed_aligned_and_apart) {
  enum { COUNT = 200 };
  Arena arena = {0};
  uint8_t *allocations[COUNT];
  size_t sizes[COUNT];
  for (int i = 0; i < COUNT; i++) {
    sizes[i] = (size_t)random_int(1, i % 10 ? 100 : 100000);
    allocations[i] = arena_array(&arena, uint8_t, sizes[i]);
    CHECK_EQUAL((uintptr_t)allocations[i] % 16, 0);
    for (size_t j = 0; j < sizes[i]; j++) CHECK_EQUAL(allocations[i][j], 0);
    memset(allocations[i], i + 1, sizes[i]);
  }
  for (int i = 0; i < COUNT; i++)
    for (size_t j = 0; j < sizes[i]; j++) CHECK_EQUAL(allocations[i][j], i + 1);
  arena_clear(&arena);
}

TEST(growing_arrays_keep_their_items) {
  Arena arena = {0};
  int32_t *items = NULL, count = 0;
  for (int32_t i = 0; i < 50000; i++) *arena_push(&arena, items, count) = i;
  for (int32_t i = 0; i < count; i++) CHECK_EQUAL(items[i], i);
  arena_clear(&arena);
}

static void allocate_too_much(void *arena) {
  arena_allocate(arena, MAX_BYTES, 4);
}

TEST(an_overflowing_size_is_out_of_memory) {
  Arena arena = {0};
  Failure failure;
  CHECK(!attempt(&failure, allocate_too_much, &arena));
  CHECK_EQUAL(failure.status, LW_OUT_OF_MEMORY);
}
