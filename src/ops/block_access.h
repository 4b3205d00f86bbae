// XLA's general forms of gather, scatter and pooling, composed of simpler operators.
#pragma once

#include "ops/indexing.h"
#include "ops/reduction.h"

// Blocks of x that start where the vectors in `indices` say. A tensor of blocks has the other axes
// of `indices`, and mixed in with them the axes of x that are not dropped.
typedef struct BlockAccessParams {
  int32_t vector_axis; // Of the indices; if it is their rank, each index is a vector of one.
  Shape indexed_axes;  // Of x, one for each element of a vector.
  Shape dropped_axes;  // Of x, along which a block has length 1.
  Shape inner_axes;    // Of the tensor of blocks, that run within a block.
  Shape block;         // For op_gather_blocks.
  ScatterMode mode;    // For op_scatter_blocks.
} BlockAccessParams;

// (x, indices) -> blocks. Starts are clamped so that each block fits.
extern const Op op_gather_blocks;

// (x, indices, blocks). A block that does not fit is skipped.
extern const Op op_scatter_blocks;

// (x): reduces a sliding window along every axis, without padding.
typedef struct ReduceWindowParams {
  Reduction reduction;
  Shape sizes, strides, dilations;
} ReduceWindowParams;
extern const Op op_reduce_window;
