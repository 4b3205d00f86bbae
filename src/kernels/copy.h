// The strided copy under every operator that rearranges elements.
//
// A copy is a nest of loops, each stepping through the source and the destination. Planning merges
// the loops that it can and gives two of them to a routine that suits their strides. An item is one
// call of that routine, on a tile of those two loops.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_COPY_AXES = 8, MAX_COPY_WAYS = 4 };

// Strides are in bytes. The source's may be zero or negative.
typedef struct CopyAxis {
  size_t count;
  ptrdiff_t from, to;
} CopyAxis;

typedef struct Copy Copy;
typedef void TileCopier(const Copy *copy, char *to, const char *from, size_t rows, size_t columns);

struct Copy {
  TileCopier *copy_tile;
  size_t element_size, items;
  CopyAxis rows, columns;
  size_t tile_rows, tile_columns; // The last tile each way also takes what is left over.

  // Innermost first: the tiles of a row, the rows of tiles, then the other loops.
  CopyAxis loops[MAX_COPY_AXES + 2];
  int loop_count;

  // For interleaving: where each byte of each vector written is, among the vectors read.
  uint8_t shuffles[MAX_COPY_WAYS][16];
};

// `axes` are in the destination's order, outermost first, and none is empty. Elements have 1, 2, 4
// or 8 bytes.
void copy_plan(Copy *copy, const CopyAxis *axes, int rank, size_t element_size);

// Writes only the destination's elements, and may read OVERREAD_BYTES past any of the source's.
void copy_items(const Copy *copy, void *to, const void *from, size_t begin, size_t end);
