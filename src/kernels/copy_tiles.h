// The routines that copy_plan() chooses from, with the strides that each needs. "Packed" means a
// stride of one element.
#pragma once

#include "kernels/copy.h"

// The side of the square that is transposed in registers. Bytes use half of each vector, because
// sixteen vectors and their temporaries would spill.
static inline size_t square_side(size_t size) {
  return size == 4 ? 4 : 8;
}

// Columns packed on both sides.
TileCopier copy_tile_runs;

// Columns packed in the destination, and all the same element of the source.
TileCopier copy_tile_fills;

// Columns packed in the destination and rows in the source; 1-, 2- or 4-byte elements; at least
// square_side() of each.
TileCopier copy_tile_transposed;

// 2 to MAX_COPY_WAYS columns; a vector or more of rows, packed in the source; a dense destination.
TileCopier copy_tile_interleaved;

// A vector or more of columns, packed in the destination and 2 to MAX_COPY_WAYS elements apart in
// the source; rows packed in the source.
TileCopier copy_tile_deinterleaved;

// Any strides.
TileCopier copy_tile_elements;
