// Reading and writing at listed positions.
#pragma once

#include "base/types.h"

// Turns `count` tuples of `width` int32 or int64 indices into row-major positions in an array of
// shape `dims`. Negative indices count from the end. Returns false, with the index in `bad`, at the
// first that is out of range.
bool resolve_indices(size_t count, int32_t *positions, Type type, const void *indices, size_t width,
                     const int32_t *dims, int64_t *bad);

// positions[i] = positions[i] * scale + first + i * step
void spread_positions(size_t count, int32_t *positions, size_t scale, size_t first, size_t step);

// Returns how many bytes of `mask` are not zero, and lists them unless `positions` is NULL.
size_t list_true(size_t count, const uint8_t *mask, int64_t *positions);

// Units of `bytes` bytes, which lie the given strides apart.
typedef struct Units {
  size_t bytes, to_stride, from_stride;
} Units;

// to[i] = from[positions[i]]
void gather_units(const Units *units, size_t count, char *to, const char *from,
                  const int32_t *positions);

// Lines of `length` units, each gathered through the same positions.
typedef struct Lines {
  Units units;
  const int32_t *positions;
  size_t length, to_stride, from_stride;
  size_t run_begin, run_end; // A stretch that is one copy. It is empty if units have gaps.
} Lines;

// Line i is gathered from line line_positions[i].
void gather_lines(const Lines *lines, size_t count, char *to, const char *from,
                  const int32_t *line_positions);

// to[positions[i]] = from[i], in order.
void scatter_units(const Units *units, size_t count, char *to, const char *from,
                   const int32_t *positions);

// For callers that copy many short rows: memcpy costs a call out of WebAssembly.
void copy_bytes(char *to, const char *from, size_t bytes);
