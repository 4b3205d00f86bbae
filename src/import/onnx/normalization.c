// Normalizations, with the fused ones of ONNX Runtime.
#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/reduction.h"
#include "ops/reshaping.h"

enum { CENTERED, ROOT_MEAN_SQUARE };

static const uint32_t all_but_channels = ~(1u << 1);

static float epsilon_of(Call *call, float fallback) {
  ignore_attributes(call, "stash_type"); // Statistics never have less than float32's precision.
  return float_attribute(call, "epsilon", fallback);
}

typedef struct Moments {
  Tensor *mean, *variance;
} Moments;

// Over `axes` and those in `mask`, which are kept.
static Moments moments_of(Graph *graph, Tensor *x, Tensor *axes, uint32_t mask, bool keeps_mean) {
  ReduceParams params = {REDUCE_MEAN, .keep_dims = true, .mask = mask};
  Tensor *mean = emit(graph, &op_reduce, &params, x, axes);
  Tensor *squares = emit_unary(graph, FN_SQUARE, keeps_mean ? x : emit_subtract(graph, x, mean));
  return (Moments){mean, emit(graph, &op_reduce, &params, squares, axes)};
}

static Tensor *deviation_of(Graph *graph, Tensor *variance, float epsilon) {
  return emit_unary(graph, FN_SQRT, emit_with_number(graph, FN_ADD, variance, epsilon));
}

static Tensor *running_average(Call *call, Tensor *old, Tensor *current) {
  Graph *graph = call->graph;
  float momentum = float_attribute(call, "momentum", 0.9f);
  return emit_add(
      graph, emit_with_number(graph, FN_MULTIPLY, old, momentum),
      emit_with_number(graph, FN_MULTIPLY, emit_cast_like(graph, current, old), 1 - momentum));
}

static Tensor *batch_normalization(Call *call) {
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs, *x = inputs[0], *mean = inputs[3], *variance = inputs[4];
  ignore_attributes(call, "momentum");
  if (flag_attribute(call, "training_mode")) {
    Moments moments = moments_of(graph, x, NULL, all_but_channels, false);
    mean = emit_as_vector(graph, moments.mean);
    variance = emit_as_vector(graph, moments.variance);
    call->outputs[1] = running_average(call, inputs[3], mean);
    call->outputs[2] = running_average(call, inputs[4], variance);
  }
  Tensor *scale =
      emit_divide(graph, inputs[1], deviation_of(graph, variance, epsilon_of(call, 1e-5f)));
  Tensor *shift = emit_subtract(graph, inputs[2], emit_multiply(graph, mean, scale));
  bool is_by_channel = int_attribute(call, "spatial", 1);
  if (is_by_channel) x = to_channels_last(graph, x);
  Tensor *y = emit_add(graph, emit_multiply(graph, x, scale), shift);
  return is_by_channel ? to_channels_first(graph, y) : y;
}

static Tensor *instance_normalization(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  return emit(graph, &op_normalize, (&(NormalizeParams){2, -1, epsilon_of(call, 1e-5f)}), x,
              emit_along_axis(graph, call->inputs[1], x, 1),
              emit_along_axis(graph, call->inputs[2], x, 1));
}

// The scale and bias have an element for each channel, or before opset 21 for each group.
static Tensor *group_normalization(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  int groups = required_int_attribute(call, "num_groups");
  require(groups > 0, "num_groups must be positive");
  Tensor *planes = emit_regroup(graph, x, SHAPE(0, 0, -1));
  Tensor *shape = emit_join(graph, CONSTANT_INTS(graph, 0, groups, -1),
                            emit_slice(graph, emit_shape_of(graph, planes), 0, 2, 3), 0);
  Tensor *y = emit(graph, &op_normalize, (&(NormalizeParams){2, 3, epsilon_of(call, 1e-5f)}),
                   emit(graph, &op_reshape, &(ReshapeParams){.zero_copies = true}, x, shape),
                   emit_reshape(graph, call->inputs[1], SHAPE(groups, -1, 1)),
                   emit_reshape(graph, call->inputs[2], SHAPE(groups, -1, 1)));
  return emit_reshape_to(graph, y, emit_shape_of(graph, x));
}

// The further outputs are the mean, where it is removed, and the reciprocal of the deviation.
static Tensor *layer_normalization(Call *call) {
  Graph *graph = call->graph;
  int axis = int_attribute(call, "axis", -1);
  require(axis >= -MAX_RANK && axis < MAX_RANK, "axis %d is out of range", axis);
  NormalizeParams params = {axis, -1, epsilon_of(call, 1e-5f), call->variant == ROOT_MEAN_SQUARE};
  if (call->output_count > 1) {
    Tensor *axes =
        emit_with_number(graph, FN_ADD, emit_iota(graph, constant_int(graph, -axis)), axis);
    Moments moments =
        moments_of(graph, call->inputs[0], axes, axis < 0 ? 0 : ~0u << axis, params.keeps_mean);
    call->outputs[1] = moments.mean;
    call->outputs[params.keeps_mean ? 1 : 2] =
        emit_unary(graph, FN_RECIPROCAL, deviation_of(graph, moments.variance, params.epsilon));
  }
  return apply(call, &op_normalize, &params);
}

static Tensor *skip_normalization(Call *call) {
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs;
  bool keeps_mean = call->variant == ROOT_MEAN_SQUARE;
  Tensor *x = emit_add_optional(graph, inputs[0], inputs[keeps_mean ? 3 : 4]);
  Tensor *sum = call->outputs[3] = emit_add(graph, x, inputs[1]);
  return emit(graph, &op_normalize,
              (&(NormalizeParams){-1, -1, epsilon_of(call, 1e-12f), keeps_mean}), sum, inputs[2],
              keeps_mean ? NULL : inputs[3]);
}

static Tensor *embed_normalization(Call *call) {
  enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, SCALE, BIAS, MASK, POSITION_IDS };
  Graph *graph = call->graph;
  Tensor **inputs = call->inputs, *ids = inputs[IDS], *places = inputs[POSITION_IDS];
  require(ids && inputs[WORDS] && inputs[POSITIONS] && !inputs[SEGMENT_IDS] == !inputs[SEGMENTS],
          "ids or embeddings are missing");
  if (!places) places = emit_iota(graph, emit_length(graph, ids, 1));
  Tensor *sum = emit_add(graph, emit_gather(graph, inputs[WORDS], ids, 0),
                         emit_gather(graph, inputs[POSITIONS], places, 0));
  if (inputs[SEGMENTS])
    sum = emit_add(graph, sum, emit_gather(graph, inputs[SEGMENTS], inputs[SEGMENT_IDS], 0));
  call->outputs[2] = sum;

  ignore_attributes(call, "mask_index_type");
  Tensor *mask = inputs[MASK] ? inputs[MASK] : fill_like(graph, constant_int(graph, 0), ids);
  Tensor *ones = emit_cast(graph, emit_with_number(graph, FN_EQUAL, mask, 1), LW_INT32);
  call->outputs[1] = emit_squeeze(graph, emit_reduce(graph, REDUCE_SUM, ones, 1), 1);
  return emit(graph, &op_normalize, (&(NormalizeParams){-1, -1, epsilon_of(call, 1e-12f)}), sum,
              inputs[SCALE], inputs[BIAS]);
}

static Tensor *mean_variance_normalization(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0], *axes = ints_attribute(call, "axes");
  Moments moments = moments_of(graph, x, axes ? axes : CONSTANT_INTS(graph, 0, 2, 3), 0, false);
  Tensor *deviation = emit_unary(graph, FN_SQRT, moments.variance);
  return emit_divide(graph, emit_subtract(graph, x, moments.mean),
                     emit_with_number(graph, FN_ADD, deviation, 1e-9));
}

static Tensor *lp_normalization(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  int power = int_attribute(call, "p", 2);
  require(power == 1 || power == 2, "p must be 1 or 2");
  Tensor *norm =
      emit_reduce(graph, REDUCE_SUM, emit_unary(graph, power == 1 ? FN_ABS : FN_SQUARE, x),
                  int_attribute(call, "axis", -1));
  if (power == 2) norm = emit_unary(graph, FN_SQRT, norm);
  Tensor *is_zero = emit_with_number(graph, FN_EQUAL, norm, 0);
  return emit_divide(graph, x, emit_select(graph, is_zero, emit_number_like(graph, 1, x), norm));
}

static Tensor *local_response(Call *call) {
  Graph *graph = call->graph;
  int size = required_int_attribute(call, "size");
  require(size > 0, "the size must be positive");
  LocalResponseParams params = {(size - 1) / 2, size / 2, float_attribute(call, "bias", 1),
                                float_attribute(call, "alpha", 1e-4f) / (float)size,
                                float_attribute(call, "beta", 0.75f)};
  Tensor *x = to_channels_last(graph, call->inputs[0]);
  return to_channels_first(graph, emit(graph, &op_local_response, &params, x));
}

const OperatorRow onnx_normalization_rows[] = {
    {"BatchNormalization", batch_normalization, 5, 5},
    {"GroupNormalization", group_normalization, 3, 3},
    {"InstanceNormalization", instance_normalization, 3, 3},
    {"LRN", local_response, 1, 1},
    {"LayerNormalization", layer_normalization, 2, 3, CENTERED},
    {"LpNormalization", lp_normalization, 1, 1},
    {"MeanVarianceNormalization", mean_variance_normalization, 1, 1},
    {"RMSNormalization", layer_normalization, 2, 2, ROOT_MEAN_SQUARE},
    {"SimplifiedLayerNormalization", layer_normalization, 2, 2, ROOT_MEAN_SQUARE},
    {"com.microsoft:EmbedLayerNormalization", embed_normalization, 1, 9},
    {"com.microsoft:SkipLayerNormalization", skip_normalization, 3, 5, CENTERED},
    {"com.microsoft:SkipSimplifiedLayerNormalization", skip_normalization, 3, 4, ROOT_MEAN_SQUARE},
    {0},
};
