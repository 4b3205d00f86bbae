// One node being translated, and the tables that say how. To add an operator, write a Translation
// in its family's file and give it a row in the table at the end.
#pragma once

#include "import/onnx/importer.h"
#include "ops/compose.h"
#include "ops/window.h"

// This many of a call's inputs and outputs may be indexed whatever the node has.
enum { CALL_SLOTS = 16 };

typedef struct Call {
  Graph *graph;
  Importer *importer;
  Scope *scope;
  const OnnxNode *node;
  Tensor **inputs, **outputs; // Absent ones are NULL.
  int input_count, output_count;
  Attribute *attributes;
  int attribute_count;
  int opset;
  int variant; // From the operator's row.
} Call;

// Returns the first output, and stores any others in call->outputs. An attribute that it does not
// read, or a named output that it does not make, fails the load.
typedef Tensor *Translation(Call *call);

enum { ANY_COUNT = UINT8_MAX };

typedef struct OperatorRow {
  const char *name;
  Translation *translate;
  uint8_t required_inputs, max_inputs;
  uint8_t variant;    // Tells apart the operators that share a translation.
  bool takes_handles; // Its inputs need not be plain tensors.
} OperatorRow;

// Each ends with a zeroed row.
extern const OperatorRow onnx_elementwise_rows[], onnx_movement_rows[], onnx_indexing_rows[],
    onnx_generator_rows[], onnx_reduction_rows[], onnx_normalization_rows[], onnx_linear_rows[],
    onnx_spatial_rows[], onnx_quantized_rows[], onnx_low_bit_rows[], onnx_control_rows[],
    onnx_recurrent_rows[], onnx_attention_rows[], onnx_signal_rows[], onnx_ngram_rows[];

// Applies an operator to all of the node's inputs, for one output.
Tensor *apply(Call *call, const Op *op, const void *params);

// The same for several outputs.
Tensor *apply_for_outputs(Call *call, const Op *op, const void *params, int output_count);

// Translates the node as if it were another operator, with the same attributes and these inputs.
Tensor *translate_as(Call *call, const char *name, Tensor *const *inputs, int input_count);

bool wants_output(const Call *call, int index);

// Refuses the node by name if it has this input.
void refuse_input(const Call *call, int index, const char *name);

// ---- Attributes ----

// NULL if it is absent.
const Attribute *find_attribute(Call *call, const char *name, AttributeKind kind);
const Attribute *required_attribute(Call *call, const char *name, AttributeKind kind);

int32_t int_attribute(Call *call, const char *name, int32_t fallback);
int32_t required_int_attribute(Call *call, const char *name);
bool flag_attribute(Call *call, const char *name); // False if it is absent.
float float_attribute(Call *call, const char *name, float fallback);

// The position of a string among `choices`, which have spaces between them; 0 if it is absent.
int choice_attribute(Call *call, const char *name, const char *choices);

// The position of `word` among `choices`, or -1.
int find_choice(const char *choices, const char *word);

// A list of integers with at most one entry an axis. An absent list has rank 0.
Shape axis_list_attribute(Call *call, const char *name);

// A list of integers as a constant; NULL if it is absent.
Tensor *ints_attribute(Call *call, const char *name);

// For a list that was an attribute in early opsets and became an input.
Tensor *ints_attribute_or_input(Call *call, const char *name, int index);

// For attributes that cannot change our result. `names` has spaces between them.
void ignore_attributes(Call *call, const char *names);

// ---- Shared by several families ----

// Converts to an element type given by its ONNX code, rounding to half precision if need be.
Tensor *onnx_cast(Call *call, Tensor *x, int64_t code);

// Converts to the type that the attribute `dtype` names, or else to that of `like` if it is there.
Tensor *cast_to_dtype_or_like(Call *call, Tensor *x, Tensor *like);

// Strides, dilations, pads and kernel_shape.
Window read_window(Call *call);

Tensor *to_channels_last(Graph *graph, Tensor *x);
Tensor *to_channels_first(Graph *graph, Tensor *x);

// `value`, broadcast to the shape of `like`.
Tensor *fill_like(Graph *graph, Tensor *value, Tensor *like);

// The product of a list of integers, as a scalar.
Tensor *product_of(Graph *graph, Tensor *list);

// A convolution of a channels-last tensor, with the node's attributes.
Tensor *convolve(Call *call, const Op *op, Tensor *const *inputs, int input_count);

// Makes the node a use of a registered operator.
Tensor *translate_custom(Call *call);
