#include "kernels/copy.h"

#include <stdbool.h>

#include "base/sizes.h"
#include "kernels/copy_tiles.h"
#include "kernels/simd.h"

// A tile stays in the first-level cache, and is a small enough share of work for one thread.
enum { TILE_BYTES = 8192, TRANSPOSE_TILE_SIDE = 32, FEW_ROWS = 8 };

// The loops that remain to be given a role, outermost first.
typedef struct Nest {
  CopyAxis axes[MAX_COPY_AXES];
  int rank;
} Nest;

static void merge_axes(Nest *nest, const CopyAxis *axes, int rank) {
  nest->rank = 0;
  for (const CopyAxis *axis = axes; axis < axes + rank; axis++) {
    if (axis->count == 1) continue;
    CopyAxis *outer = nest->rank ? &nest->axes[nest->rank - 1] : NULL;
    int64_t count = (int64_t)axis->count;
    if (outer && outer->from == axis->from * count && outer->to == axis->to * count)
      *outer = (CopyAxis){outer->count * axis->count, axis->from, axis->to};
    else
      nest->axes[nest->rank++] = *axis;
  }
}

// Past the outermost loop, there are loops that run once.
static CopyAxis take_axis(Nest *nest, int index, ptrdiff_t size) {
  if (index < 0) return (CopyAxis){1, size, size};
  CopyAxis taken = nest->axes[index];
  for (nest->rank--; index < nest->rank; index++) nest->axes[index] = nest->axes[index + 1];
  return taken;
}

static int find_packed_in_source(const Nest *nest, ptrdiff_t size) {
  int index = nest->rank - 1;
  while (index >= 0 && nest->axes[index].from != size) index--;
  return index;
}

static void plan_interleaving(Copy *copy) {
  size_t size = copy->element_size, ways = copy->columns.count;
  for (size_t byte = 0; byte < ways * VECTOR_BYTES; byte++) {
    size_t element = byte / size;
    copy->shuffles[byte / VECTOR_BYTES][byte % VECTOR_BYTES] =
        (uint8_t)(element % ways * VECTOR_BYTES + element / ways * size + byte % size);
  }
  copy->copy_tile = copy_tile_interleaved;
}

static void plan_deinterleaving(Copy *copy) {
  size_t size = copy->element_size;
  for (size_t byte = 0; byte < VECTOR_BYTES; byte++)
    copy->shuffles[0][byte] = (uint8_t)(byte / size * (size_t)copy->columns.from + byte % size);
  copy->copy_tile = copy_tile_deinterleaved;
}

// The innermost loop, unless it is too short to be worth a call and the next one is longer.
static int find_plain_rows(const Nest *nest) {
  int innermost = nest->rank - 1;
  if (innermost < 1 || nest->axes[innermost].count >= FEW_ROWS) return innermost;
  return innermost - (nest->axes[innermost - 1].count > nest->axes[innermost].count);
}

// Chooses the routine for these columns, and returns the index of the loop to use as rows.
static int choose_routine(Copy *copy, const Nest *nest) {
  size_t size = copy->element_size, side = square_side(size);
  ptrdiff_t packed = (ptrdiff_t)size;
  CopyAxis columns = copy->columns;
  int plain = find_plain_rows(nest), across = find_packed_in_source(nest, packed);
  CopyAxis rows = across < 0 ? (CopyAxis){0} : nest->axes[across];

  copy->copy_tile = copy_tile_elements;
  if (columns.to != packed) return plain;
  if (columns.from == packed) {
    copy->copy_tile = copy_tile_runs;
    return plain;
  }
  if (size < 8 && rows.count >= side && columns.count >= side && columns.from != 0) {
    copy->copy_tile = copy_tile_transposed;
    return across;
  }
  if (columns.count <= MAX_COPY_WAYS && rows.count * size >= VECTOR_BYTES &&
      (size_t)rows.to == columns.count * size) {
    plan_interleaving(copy);
    return across;
  }
  if (columns.from == 0) {
    copy->copy_tile = copy_tile_fills;
    return plain;
  }
  if (columns.from > packed && columns.from <= MAX_COPY_WAYS * packed &&
      columns.from % packed == 0 && columns.count * size >= VECTOR_BYTES) {
    plan_deinterleaving(copy);
    return across;
  }
  return across < 0 ? plain : across;
}

static void choose_tile(Copy *copy) {
  size_t elements = TILE_BYTES / copy->element_size, widest = elements;
  // Where the source is read across its rows, a tile has to be tall to use all of each cache line.
  if (copy->rows.from == (ptrdiff_t)copy->element_size)
    widest /= MIN(copy->rows.count, TRANSPOSE_TILE_SIDE);
  copy->tile_columns = MIN(copy->columns.count, widest);
  copy->tile_rows = MIN(copy->rows.count, elements / copy->tile_columns);
}

static CopyAxis loop_over_tiles(CopyAxis axis, size_t tile) {
  size_t count = axis.count / tile;
  if (count == 1) return (CopyAxis){.count = 1};
  return (CopyAxis){count, axis.from * (ptrdiff_t)tile, axis.to * (ptrdiff_t)tile};
}

void copy_plan(Copy *copy, const CopyAxis *axes, int rank, size_t element_size) {
  Nest nest;
  merge_axes(&nest, axes, rank);
  ptrdiff_t size = (ptrdiff_t)element_size;
  copy->columns = take_axis(&nest, nest.rank - 1, size);

  // A run that is as long as a wider element moves as one.
  size_t run = copy->columns.count * element_size;
  if (copy->columns.from == size && copy->columns.to == size &&
      (run == 2 || run == 4 || run == 8)) {
    size = (ptrdiff_t)run;
    copy->columns = take_axis(&nest, nest.rank - 1, size);
  }
  copy->element_size = (size_t)size;
  copy->rows = take_axis(&nest, choose_routine(copy, &nest), size);
  choose_tile(copy);

  copy->loops[0] = loop_over_tiles(copy->columns, copy->tile_columns);
  copy->loops[1] = loop_over_tiles(copy->rows, copy->tile_rows);
  copy->items = copy->loops[0].count * copy->loops[1].count;
  for (copy->loop_count = 2; nest.rank; copy->loop_count++) {
    copy->loops[copy->loop_count] = nest.axes[--nest.rank];
    copy->items *= nest.axes[nest.rank].count;
  }
}

ALWAYS_INLINE size_t tile_length(size_t index, size_t tiles, size_t tile, size_t whole) {
  return index + 1 < tiles ? tile : whole - index * tile;
}

void copy_items(const Copy *copy, void *to, const void *from, size_t begin, size_t end) {
  const CopyAxis *loops = copy->loops;
  if (copy->items == 1) {
    copy->copy_tile(copy, to, from, copy->rows.count, copy->columns.count);
    return;
  }
  size_t index[MAX_COPY_AXES + 2], rest = begin;
  char *out = to;
  const char *in = from;
  for (int i = 0; i < copy->loop_count; rest /= loops[i++].count) {
    index[i] = rest % loops[i].count;
    out += (ptrdiff_t)index[i] * loops[i].to;
    in += (ptrdiff_t)index[i] * loops[i].from;
  }
  int first_moving = 0;
  while (loops[first_moving].count == 1) first_moving++;

  for (size_t item = begin;;) {
    copy->copy_tile(copy, out, in,
                    tile_length(index[1], loops[1].count, copy->tile_rows, copy->rows.count),
                    tile_length(index[0], loops[0].count, copy->tile_columns, copy->columns.count));
    if (++item == end) return;
    int i = first_moving;
    for (; index[i] + 1 == loops[i].count; index[i++] = 0) {
      out -= (ptrdiff_t)index[i] * loops[i].to;
      in -= (ptrdiff_t)index[i] * loops[i].from;
    }
    index[i]++;
    out += loops[i].to;
    in += loops[i].from;
  }
}
