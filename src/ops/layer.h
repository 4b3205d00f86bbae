// A layer is the product of an input with weights, and all that has been fused into it. Every
// convolution, and every matrix product with one matrix of weights, becomes one.
#pragma once

#include "kernels/product.h"
#include "ops/weights.h"
#include "ops/window.h"

// All but the first may be absent.
enum LayerInput {
  LAYER_X, // float32; or 8-bit, with 8-bit weights.
  LAYER_X_SCALE,
  LAYER_X_ZERO_POINT, // Like the scale: one element, or one for each index of the first axis.
  LAYER_FILTER,       // Weights that were not packed at load.
  LAYER_FILTER_ZERO_POINT,
  LAYER_SCALE, // These three have one element, or one for each output channel.
  LAYER_BIAS,
  LAYER_SLOPE,
  LAYER_RESIDUAL, // Shaped like the output, but may have fewer channels, a multiple of four.
  LAYER_INPUTS
};

// See Epilogue for the order in which these apply.
typedef struct LayerParams {
  Weights *weights;    // NULL if they are an input...
  WeightLayout layout; // ...which is laid out like this.
  int32_t outputs, depth;

  // Without a window, the input's last axis is multiplied and the others are rows.
  int32_t window_rank;
  Window window;
  int32_t groups; // 0 if any number that fits the channels will do.

  bool takes_integers;
  float low, high;
  bool has_activation;
  ElementwiseParams activation;

  Type output_type;
  float output_scale;
  int32_t output_zero_point;
  bool ties_to_even;

  Shape shape; // Of the output, from infer. A fused reshape may regroup its rows.
} LayerParams;

extern const Op op_layer;

// The longest sum of products of 9-bit numbers that fits in 32 bits with a bias of 25.
enum { MOST_EXACT_DEPTH = 32767 };

// With no window and nothing fused.
LayerParams layer_params(size_t outputs, size_t depth);

// Channels of the input that each output channel reads.
int32_t layer_group_inputs(const LayerParams *params);

// Whether an inferred layer runs as a depthwise convolution, which takes no residual or slope.
bool layer_is_depthwise(const Node *node);

// For pack: makes a layer of a node (x, constant weights, x_zero_point?, zero_point?), if it can.
void pack_integer_layer(Graph *graph, Node *node, LayerParams *layer);

Tensor *emit_integer_layer(Graph *graph, LayerParams *layer, Tensor *x, Tensor *filter,
                           Tensor *x_zero_point, Tensor *filter_zero_point);

// ---- For the routines that run layers ----

// Call at run time: the tensors' data is not in place before.
Epilogue layer_epilogue(const Node *node);
InputQuantization layer_input_quantization(const Node *node);

void prepare_dense(Step *step, const Node *node, Weights *weights);
void prepare_depthwise(Step *step, const Node *node, Weights *weights);
bool prepare_winograd(Step *step, const Node *node, Weights *weights); // False if it declines.
