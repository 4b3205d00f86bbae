// Reductions, rankings, softmax and losses.
#include "ops/reduction.h"

#include <math.h>

#include "import/onnx/call.h"
#include "ops/indexing.h"
#include "ops/reshaping.h"
#include "ops/typing.h"

static ReduceParams read_reduction(Call *call, Reduction reduction) {
  return (ReduceParams){reduction, .keep_dims = int_attribute(call, "keepdims", 1),
                        .empty_means_all = !flag_attribute(call, "noop_with_empty_axes")};
}

static Tensor *reduce_with(Call *call, ReduceParams params, Tensor *x) {
  return emit(call->graph, &op_reduce, &params, x, ints_attribute_or_input(call, "axes", 1));
}

static Tensor *sum_of(Call *call, Tensor *x) {
  return reduce_with(call, read_reduction(call, REDUCE_SUM), x);
}

static Tensor *reduce(Call *call) {
  return reduce_with(call, read_reduction(call, call->variant), call->inputs[0]);
}

static Tensor *sum_of_function(Call *call) {
  return sum_of(call, emit_unary(call->graph, call->variant, call->inputs[0]));
}

static Tensor *l2_norm(Call *call) {
  Graph *graph = call->graph;
  Tensor *squares = sum_of_function(call); // They may be integers, which have no square root.
  return emit_cast_like(graph, emit_unary(graph, FN_SQRT, emit(graph, &op_as_real, NULL, squares)),
                        squares);
}

static Tensor *log_sum(Call *call) {
  Graph *graph = call->graph;
  Tensor *sum = sum_of(call, call->inputs[0]);
  return emit_cast_like(graph, emit_unary(graph, FN_LOG, emit(graph, &op_as_real, NULL, sum)), sum);
}

// The maximum, unless it is infinite, is taken out first so that nothing overflows.
static Tensor *log_sum_exp(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = emit(graph, &op_as_real, NULL, call->inputs[0]);
  ReduceParams params = read_reduction(call, REDUCE_MAXIMUM);
  params.keep_dims = true;
  Tensor *peak = reduce_with(call, params, x);
  Tensor *is_infinite =
      emit_with_number(graph, FN_EQUAL, emit_unary(graph, FN_ABS, peak), INFINITY);
  peak = emit_select(graph, is_infinite, emit_number_like(graph, 0, x), peak);
  Tensor *sum = sum_of(call, emit_unary(graph, FN_EXP, emit_subtract(graph, x, peak)));
  Tensor *result = emit_add(graph, emit_unary(graph, FN_LOG, sum), sum_of(call, peak));
  return emit_cast_like(graph, result, call->inputs[0]);
}

static Tensor *arg_extreme(Call *call) {
  ArgExtremeParams params = {int_attribute(call, "axis", 0), call->variant == REDUCE_MINIMUM,
                             int_attribute(call, "keepdims", 1),
                             flag_attribute(call, "select_last_index")};
  return apply(call, &op_arg_extreme, &params);
}

static Tensor *top_k(Call *call) {
  if (!call->inputs[1])
    call->inputs[1] = constant_int(call->graph, required_int_attribute(call, "k"));
  call->input_count = 2;
  ignore_attributes(call, "sorted");
  TopKParams params = {int_attribute(call, "axis", -1), !int_attribute(call, "largest", 1)};
  return apply_for_outputs(call, &op_top_k, &params, 2);
}

static Tensor *cumulative(Call *call) {
  CumulativeParams params = {call->variant, flag_attribute(call, "exclusive"),
                             flag_attribute(call, "reverse")};
  return apply(call, &op_cumulative, &params);
}

// ---- Softmax ----

enum { SOFTMAX, LOG_SOFTMAX, HARDMAX };

static Tensor *softmax_along(Graph *graph, int variant, Tensor *x, int axis) {
  if (variant != HARDMAX)
    return emit(graph, &op_softmax, (&(SoftmaxParams){axis, variant == LOG_SOFTMAX}), x);
  Tensor *best = emit(graph, &op_arg_extreme, &(ArgExtremeParams){axis}, x);
  return emit(graph, &op_one_hot, &(OneHotParams){axis}, best, emit_length(graph, x, axis),
              emit_number_like(graph, 0, x), emit_number_like(graph, 1, x));
}

// Before opset 13, all axes from `axis` on count as one.
static Tensor *softmax(Call *call) {
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0];
  bool flattens = call->opset < 13;
  int axis = int_attribute(call, "axis", flattens ? 1 : -1);
  if (!flattens || axis == -1) return softmax_along(graph, call->variant, x, axis);
  Tensor *rows = emit(graph, &op_merge_trailing, &(AxisParams){axis}, x);
  return emit_reshape_to(graph, softmax_along(graph, call->variant, rows, -1),
                         emit_shape_of(graph, x));
}

// ---- Losses ----

static Tensor *total_of(Graph *graph, Tensor *x) {
  return emit(graph, &op_reduce, (&(ReduceParams){REDUCE_SUM, .empty_means_all = true}), x);
}

static Tensor *negative_log_likelihood(Call *call) {
  enum { MEAN, SUM, NONE };
  Graph *graph = call->graph;
  Tensor *x = call->inputs[0], *labels = emit_cast(graph, call->inputs[1], LW_INT64);
  const Attribute *ignore = find_attribute(call, "ignore_index", ATTRIBUTE_INT);
  Tensor *counts = emit_binary(graph, FN_NOT_EQUAL, labels,
                               constant_int(graph, ignore ? ignore->ints[0] : INT64_MIN));
  labels = emit_select(graph, counts, labels, constant_int(graph, 0));
  Tensor *weights = emit_cast_like(graph, counts, x);
  if (call->inputs[2])
    weights = emit_multiply(graph, weights, emit_gather(graph, call->inputs[2], labels, 0));

  Tensor *picked =
      emit(graph, &op_gather_elements, &(GatherParams){1}, x, emit_unsqueeze(graph, labels, 1));
  Tensor *losses =
      emit_select(graph, counts, emit_unary(graph, FN_NEGATE, emit_squeeze(graph, picked, 1)),
                  emit_number_like(graph, 0, x));
  losses = emit_multiply(graph, losses, weights);
  int reduction = choice_attribute(call, "reduction", "mean sum none");
  if (reduction == NONE) return losses;
  Tensor *total = total_of(graph, losses);
  return reduction == SUM ? total : emit_divide(graph, total, total_of(graph, weights));
}

static Tensor *softmax_cross_entropy(Call *call) {
  call->inputs[0] = call->outputs[1] = softmax_along(call->graph, LOG_SOFTMAX, call->inputs[0], 1);
  return negative_log_likelihood(call);
}

const OperatorRow onnx_reduction_rows[] = {
    {"ArgMax", arg_extreme, 1, 1, REDUCE_MAXIMUM},
    {"ArgMin", arg_extreme, 1, 1, REDUCE_MINIMUM},
    {"CumProd", cumulative, 2, 2, REDUCE_PRODUCT},
    {"CumSum", cumulative, 2, 2, REDUCE_SUM},
    {"Hardmax", softmax, 1, 1, HARDMAX},
    {"LogSoftmax", softmax, 1, 1, LOG_SOFTMAX},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood, 2, 3},
    {"ReduceL1", sum_of_function, 1, 2, FN_ABS},
    {"ReduceL2", l2_norm, 1, 2, FN_SQUARE},
    {"ReduceLogSum", log_sum, 1, 2},
    {"ReduceLogSumExp", log_sum_exp, 1, 2},
    {"ReduceMax", reduce, 1, 2, REDUCE_MAXIMUM},
    {"ReduceMean", reduce, 1, 2, REDUCE_MEAN},
    {"ReduceMin", reduce, 1, 2, REDUCE_MINIMUM},
    {"ReduceProd", reduce, 1, 2, REDUCE_PRODUCT},
    {"ReduceSum", reduce, 1, 2, REDUCE_SUM},
    {"ReduceSumSquare", sum_of_function, 1, 2, FN_SQUARE},
    {"Softmax", softmax, 1, 1, SOFTMAX},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy, 2, 3},
    {"TopK", top_k, 1, 2},
    {0},
};
