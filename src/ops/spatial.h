// Pooling and sampling. All but op_resize take and give channels-last tensors.
#pragma once

#include "graph/op.h"
#include "ops/window.h"

typedef struct PoolParams {
  Window window;
  bool counts_padding; // For the average.
} PoolParams;

// (x)
extern const Op op_max_pool, op_average_pool;

// (x) -> int64: where each maximum is, as a row-major index over the spatial axes alone.
extern const Op op_max_pool_positions;

typedef enum Interpolation {
  INTERPOLATE_NEAREST,
  INTERPOLATE_LINEAR,
  INTERPOLATE_CUBIC
} Interpolation;

typedef enum Coordinates {
  COORDINATES_HALF_PIXEL,
  COORDINATES_HALF_PIXEL_SYMMETRIC,
  COORDINATES_PYTORCH_HALF_PIXEL,
  COORDINATES_HALF_PIXEL_FOR_NEAREST,
  COORDINATES_ALIGN_CORNERS,
  COORDINATES_ASYMMETRIC,
  COORDINATES_CROP,
} Coordinates;

typedef enum Nearest { NEAREST_TIES_DOWN, NEAREST_TIES_UP, NEAREST_FLOOR, NEAREST_CEIL } Nearest;

typedef enum Aspect { ASPECT_STRETCH, ASPECT_NOT_LARGER, ASPECT_NOT_SMALLER } Aspect;

// (x, region?, scales?, sizes?, axes?), along any axes. An empty input counts as absent.
typedef struct ResizeParams {
  Interpolation interpolation;
  Coordinates coordinates;
  Nearest nearest;
  Aspect aspect;
  bool antialias, exclude_outside;
  float cubic_coefficient, extrapolation_value;
} ResizeParams;
extern const Op op_resize;

typedef enum Outside { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION } Outside;

// (x, grid)
typedef struct GridSampleParams {
  Interpolation interpolation;
  Outside outside;
  bool align_corners;
} GridSampleParams;
extern const Op op_grid_sample;

// (x, regions, batch_indices)
typedef struct RoiAlignParams {
  int32_t height, width, sampling_ratio;
  float spatial_scale;
  bool takes_maximum, half_pixel;
} RoiAlignParams;
extern const Op op_roi_align;
