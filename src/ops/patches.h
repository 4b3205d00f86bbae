// Rare image operators, built from scatters and samplers. They take channels-first tensors.
#pragma once

#include "graph/op.h"
#include "ops/window.h"

// (columns [batch, channels * window cells, places], image_size, window_size), Window: adds each
// column to the patch of the image that it stands for.
extern const Op op_fold_patches;

// (x, filter, offsets, mask?), Window, in two dimensions: a convolution whose every tap is moved by
// an offset, sampled bilinearly, and weighed by the mask.
extern const Op op_deformable_conv;

// (transforms [batch, n, n + 1], shape): where each cell of a tensor of that shape comes from, for
// op_grid_sample.
typedef struct AffineGridParams {
  bool align_corners;
} AffineGridParams;
extern const Op op_affine_grid;
