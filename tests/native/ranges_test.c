#include "base/ranges.h"
#include "base/sizes.h"
#include "check.h"

static bool overlap(Range a, Range b) {
  return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

TEST(live_ranges_never_overlap) {
  enum { RESERVED = 100, LIVE = 300 };
  Ranges ranges = {.end = RESERVED};
  Range live[LIVE] = {0};
  for (int turn = 0; turn < 20000; turn++) {
    Range *range = &live[random_int(0, LIVE - 1)];
    ranges_give_back(&ranges, *range);
    size_t bytes = random_int(0, 1) ? (size_t)random_int(1, 1000) : 0;
    *range = ranges_take(&ranges, bytes);
    CHECK(range->bytes == bytes && range->offset + bytes <= ranges.end);
    CHECK(bytes == 0 || range->offset >= RESERVED);
    for (const Range *other = live; other < live + LIVE; other++)
      CHECK(other == range || !overlap(*other, *range));
  }
}

TEST(a_chain_needs_room_for_three_links_at_most) {
  Ranges ranges = {0};
  Range previous = {0};
  for (int turn = 0; turn < 1000; turn++) {
    Range next = ranges_take(&ranges, (size_t)random_int(1, 1000));
    ranges_give_back(&ranges, previous);
    previous = next;
  }
  CHECK(ranges.end <= 3000);
}
