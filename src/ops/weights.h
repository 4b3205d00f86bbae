// Weights in the one form that kernels read: a matrix in panels, with a column for each output.
// A constant is packed once, straight from its file, and shared by every node that reads it so.
#pragma once

#include "graph/op.h"
#include "kernels/panels.h"

enum { WEIGHT_AXES = 4 };

// How a source's elements fall into the matrix: its axes, outermost first, with the columns and
// rows that one step along each moves by. Unused axes come first and have length 0.
typedef struct WeightLayout {
  struct WeightAxis {
    int32_t length, column_step, row_step;
  } axes[WEIGHT_AXES];
} WeightLayout;

// For a source [columns, rows], or else [rows, columns].
WeightLayout matrix_layout(const Shape *shape, bool columns_first);

typedef struct WeightSource {
  Tensor *values;
  WeightLayout layout;

  // Of integer values; each may be absent. Column c takes element c % count, or with blocks the
  // tensors have the values' two axes.
  Tensor *scale, *zero_point;
  int32_t block_size;

  // What weights_trace() found between the values and their user.
  bool is_transposed;
  int32_t quantized_axis; // Of the values; -1 if there is one scale.
} WeightSource;

typedef struct Weights {
  Panels panels;
  WeightLayout layout;
  const struct Storage *scale, *zero_point; // With the layout, these identify the form.
  struct Weights *next;                     // Another form of the same constant.

  Arena *arena; // For derived forms. NULL if the weights change from run to run.
  struct DerivedWeights *derived;
  size_t non_zeros; // 0 until counted. A count above half of all is not exact.
} Weights;

// For pack. Looks behind a dequantize, a cast from half precision and a matrix's transpose for a
// constant, and fills in all of `source` but its layout.
bool weights_trace(Graph *graph, Tensor *tensor, WeightSource *source);

// Whether the quantization, if any, runs along `column_axis` of the values, or in blocks down it.
bool weights_can_pack(const WeightSource *source, int column_axis);

// For pack: the traced source's packed form.
Weights *weights_pack(Graph *graph, const WeightSource *source);

// Traces and packs a matrix whose columns run along `column_axis`. NULL if that cannot be done.
Weights *weights_pack_matrix(Graph *graph, Tensor *matrix, int column_axis, WeightSource *source);

// After the node has stopped using the source: frees what nothing else uses.
void weights_release_source(Graph *graph, const WeightSource *source);

// For prepare: a source that is not constant is packed by a stage that this adds.
Weights *weights_prepare(Step *step, const WeightSource *source);

// A form of constant weights that is made on first use and then kept. `kind` tells forms apart.
// Returns true if the zeroed `*data` is new and has to be filled in.
bool weights_derive(Weights *weights, int kind, size_t bytes, void **data);

enum { DERIVED_FLOATS, DERIVED_SPARSE, DERIVED_TRANSFORMED };

// Whether float32 forms may be derived. A large model's narrow weights stay narrow.
bool weights_may_widen(const Weights *weights);

// The panels to multiply float32 inputs by.
Panels weights_for_floats(Weights *weights);
