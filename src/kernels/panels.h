// The packed form of a weight matrix of `depth` rows and `columns` columns.
//
// A panel is eight columns, stored row after row, so that a tile reads it in one sweep. In the
// integer formats each 32-bit lane holds one column's next four or eight rows, the first in the low
// bits: that is the operand of a dot instruction. Integers are stored signed. What pads the last
// panel and the last lane is zero.
#pragma once

#include "base/sizes.h"
#include "base/types.h"
#include "kernels/simd.h"

enum { PANEL_COLUMNS = 8, PANEL_ROW_BYTES = 32 };

typedef struct Panels {
  Type type; // float32, float16, bfloat16, int8 or int4.
  size_t columns, depth;
  size_t panel_bytes;
  char *data;

  // float16: stored 1024 times too large, so that none is denormal and a few shifts widen them.
  bool is_raised;

  // Integer formats: real = scale * (stored - zero_point), each indexed [panel][block][8].
  size_t block_depth, block_count;
  float *scales;
  int8_t *zero_points; // NULL if all are zero.
  int32_t *sums;       // Of (stored - zero_point) down each column, for int8 in one block.

  // float32 that pairs.h has balanced: real = scale * stored, with a scale for each column.
  const float *row_sizes; // The mean magnitude of each stored row.
  const float *pair_sums; // For each column, minus the sum of its pairs' products.
} Panels;

static inline size_t panel_count(size_t columns) {
  return divide_up(columns, PANEL_COLUMNS);
}

// How many of the matrix's rows share a lane.
static inline size_t rows_per_lane(Type type) {
  return type == LW_INT4 ? 8 : type == LW_INT8 ? 4 : 1;
}

// Four columns' zero points, at an index into Panels.zero_points.
static inline v128_t load_zero_points(const Panels *panels, size_t index) {
  if (!panels->zero_points) return wasm_i32x4_splat(0);
  return wasm_i32x4_extend_low_i16x8(wasm_i16x8_load8x8(panels->zero_points + index));
}

// A step through the matrix.
typedef struct MatrixStep {
  size_t column, row;
} MatrixStep;

// Stores `count` consecutive elements of `source`, the first at `start` and each next one `step`
// further. Unsigned integers are moved down by half their range.
void panels_store_line(const Panels *panels, const void *source, bool is_unsigned, size_t count,
                       MatrixStep start, MatrixStep step);

void panels_compute_sums(const Panels *panels);

// Raises float16 panels, unless one of their numbers would overflow.
void panels_raise(Panels *panels);

// Whether panels_multiply_row() takes them.
static inline bool panels_serve_rows(const Panels *panels) {
  return type_is_float(panels->type) ? panels->is_raised || panels->type == LW_BFLOAT16
                                     : panels->depth % rows_per_lane(panels->type) == 0;
}

// Writes the real values of `count` panels as float32 panels.
void panels_expand(const Panels *panels, size_t first, size_t count, float *output);

// One float32 row times `count` narrow panels, without expanding them. The scratch is aligned, and
// twice as large as the row.
void panels_multiply_row(const Panels *panels, size_t first, size_t count, const float *row,
                         float *output, void *scratch);

// Writes the real values of one column.
void panels_read_column(const Panels *panels, size_t column, float *output);

// Packs a float32 matrix whose element (row, column) is at row * stride.row + column *
// stride.column.
void panels_from_strided(float *output, const float *source, size_t depth, size_t columns,
                         MatrixStep stride);
