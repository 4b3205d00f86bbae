#pragma once

#include "graph/op.h"

// (x, regions), channels-last: the maximum of each bin of each region, or 0 if the bin is empty. A
// region is (image, left, top, right, bottom), both corners included.
typedef struct RoiPoolParams {
  int32_t height, width;
  float spatial_scale;
} RoiPoolParams;
extern const Op op_roi_pool;
