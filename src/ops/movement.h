// Operators that rearrange elements of any type. Axes may be negative, and lists of numbers are
// tensors of any integer type.
#pragma once

#include "graph/op.h"

// (x) -> the int64 vector of its dimensions.
extern const Op op_shape;

// (x, shape). One dimension may be -1. In a concrete graph the output's shape says it all.
typedef struct ReshapeParams {
  bool zero_copies; // A 0 stands for the input's dimension.
} ReshapeParams;
extern const Op op_reshape;

Tensor *emit_reshape(Graph *graph, Tensor *x, Shape shape);

// (x, axes?) drops axes of length 1, all of them if `axes` is absent; (x, axes) inserts them.
extern const Op op_squeeze, op_unsqueeze;

Tensor *emit_squeeze(Graph *graph, Tensor *x, int axis);
Tensor *emit_unsqueeze(Graph *graph, Tensor *x, int axis);

// (x, order?). Output axis i is input axis order.dims[i]. The input overrides the parameter, and an
// order of rank 0 reverses the axes. In a concrete graph only the parameter is left.
typedef struct TransposeParams {
  Shape order;
  bool leaves_channels_last; // From op_channels_first: a later transpose is likely to undo it.
} TransposeParams;
extern const Op op_transpose;

Tensor *emit_transpose(Graph *graph, Tensor *x, Shape order);

// (x): move axis 1 to the end, and back, whatever the rank.
extern const Op op_channels_last, op_channels_first;

// (x, starts, ends, axes?, steps?). Negative positions count from the end, and all are clamped.
extern const Op op_slice;

Tensor *emit_slice(Graph *graph, Tensor *x, int axis, int64_t start, int64_t end);

typedef struct AxisParams {
  int32_t axis;
} AxisParams;

// (x...), AxisParams.
extern const Op op_concat;

// (x, sizes?, axis?) -> parts. One size may be -1. The `axis` input overrides the parameter.
typedef struct SplitParams {
  int32_t axis;
  bool last_may_be_short; // Without sizes; otherwise the parts must be equal.
} SplitParams;
extern const Op op_split;

// (x, shape): broadcasts both ways.
extern const Op op_expand;

// (x, repeats)
extern const Op op_tile;

typedef enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP } PadMode;

// (x, pads, value?, axes?). `pads` is every begin and then every end; negative ones crop.
// In a concrete graph it is (x, value?), and `begin` and `end` hold the pads, none negative.
typedef struct PadParams {
  PadMode mode;
  bool is_resolved;
  int32_t begin[MAX_RANK], end[MAX_RANK];
} PadParams;
extern const Op op_pad;

// (x), channels-last with rank 4.
typedef struct BlockParams {
  int32_t block_size;
  bool channel_major; // ONNX's CRD order; otherwise DCR.
} BlockParams;
extern const Op op_depth_to_space, op_space_to_depth;

// (start, limit, delta), scalars of one type.
extern const Op op_range;

// ---- For concrete graphs only ----

// (x): what slices and broadcasts become. Position i of an output axis is position start + i * step
// of the input's. The positions must be in range.
typedef struct SliceParams {
  Shape shape;
  int32_t start[MAX_RANK], step[MAX_RANK];
} SliceParams;
extern const Op op_strided_slice;

SliceParams slice_of_everything(const Shape *shape);

// (x): what copies in a row become. It visits x's elements in a nest of loops with the lengths in
// `loops`, and lays them out as `shape`. The positions, counted in elements, must be in range.
typedef struct WalkParams {
  Shape shape, loops;
  int32_t first, strides[MAX_RANK];
} WalkParams;
extern const Op op_walk;

// Broadcasts both ways.
Tensor *emit_broadcast(Graph *graph, Tensor *x, Shape shape);

// Adds leading axes of length 1.
Tensor *emit_with_rank(Graph *graph, Tensor *x, int rank);

// 0 to rank - 1.
Shape identity_order(int rank);

Shape inverse_order(const Shape *order);

// Entry i is shape->dims[order->dims[i]].
Shape shape_permuted(const Shape *shape, const Shape *order);

// False if only axes of length 1 change places, so that a reshape does the same.
bool transpose_moves_elements(const Shape *shape, const Shape *order);
