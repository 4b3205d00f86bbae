// Hands out offsets in a region that does not exist yet, reusing what has been given back.
#pragma once

#include <stddef.h>

// With more holes than this the smallest is forgotten, which keeps every call constant in time.
enum { MOST_HOLES = 48 };

typedef struct Range {
  size_t offset, bytes;
} Range;

// `end` is the region's size so far. It may start above zero.
typedef struct Ranges {
  size_t end;
  int hole_count;
  Range holes[MOST_HOLES];
} Ranges;

// Takes the smallest hole that fits, or else extends the region.
Range ranges_take(Ranges *ranges, size_t bytes);
void ranges_give_back(Ranges *ranges, Range range);
