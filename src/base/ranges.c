#include "base/ranges.h"

#include "base/sizes.h"

static Range remove_hole(Ranges *ranges, int index) {
  Range hole = ranges->holes[index];
  ranges->holes[index] = ranges->holes[--ranges->hole_count];
  return hole;
}

static int smallest_hole(const Ranges *ranges, size_t least_bytes) {
  int best = -1;
  for (int i = 0; i < ranges->hole_count; i++) {
    size_t bytes = ranges->holes[i].bytes;
    if (bytes >= least_bytes && (best < 0 || bytes < ranges->holes[best].bytes)) best = i;
  }
  return best;
}

Range ranges_take(Ranges *ranges, size_t bytes) {
  if (bytes == 0) return (Range){0};
  int best = smallest_hole(ranges, bytes);
  if (best >= 0) {
    Range hole = remove_hole(ranges, best);
    ranges_give_back(ranges, (Range){hole.offset + bytes, hole.bytes - bytes});
    return (Range){hole.offset, bytes};
  }
  size_t offset = ranges->end;
  for (int i = 0; i < ranges->hole_count; i++)
    if (ranges->holes[i].offset + ranges->holes[i].bytes == ranges->end)
      offset = remove_hole(ranges, i).offset;
  ranges->end = checked_add(offset, bytes);
  return (Range){offset, bytes};
}

void ranges_give_back(Ranges *ranges, Range range) {
  if (range.bytes == 0) return;
  for (int i = ranges->hole_count - 1; i >= 0; i--) {
    Range hole = ranges->holes[i];
    if (hole.offset + hole.bytes != range.offset && range.offset + range.bytes != hole.offset)
      continue;
    range = (Range){MIN(hole.offset, range.offset), hole.bytes + range.bytes};
    remove_hole(ranges, i);
  }
  if (ranges->hole_count == MOST_HOLES) remove_hole(ranges, smallest_hole(ranges, 0));
  ranges->holes[ranges->hole_count++] = range;
}
