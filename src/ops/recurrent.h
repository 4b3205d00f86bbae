// One direction of a recurrent layer, in float32. The products of the input do not depend on the
// state, so the importer emits them, with their bias, as one MatMul over all steps.
#pragma once

#include "graph/op.h"
#include "kernels/elementwise.h"

// Each has its gates side by side in this order, `units` elements a gate.
typedef enum Cell {
  CELL_PLAIN, // One gate.
  CELL_GRU,   // Update, reset, candidate.
  CELL_LSTM,  // Input, output, forget, candidate.
} Cell;

// One of an LSTM's gates may be 1 less another. It keeps its place, and its values are ignored.
typedef enum Coupling { COUPLING_NONE, COUPLING_DERIVES_FORGET, COUPLING_DERIVES_INPUT } Coupling;

typedef struct RecurrentParams {
  Cell cell;
  ElementwiseParams activations[3]; // Of the gates, of the candidate, and of an LSTM's cell state.
  bool reverse;
  Coupling coupling;
  float gate_clip, cell_clip, projection_clip; // Bounds on magnitudes; 0 for none.
  float norm_epsilon;
} RecurrentParams;

// All after the weights are optional. `width` is `units` unless there is a projection.
enum RecurrentInputs {
  RECURRENT_PRODUCTS,   // [steps, batch, gates * units]
  RECURRENT_WEIGHTS,    // [gates * units, width]
  RECURRENT_STATE,      // [batch, width]; zeros if absent.
  RECURRENT_CELL_STATE, // [batch, units]; zeros if absent.
  RECURRENT_LENGTHS,    // [batch], integers. Outputs are zeros past a length, and all if it is 0.
  // [units, units]. With these apart from the other weights, a GRU's reset gate scales the state;
  // otherwise it scales the candidate's recurrent product.
  RECURRENT_CANDIDATE_WEIGHTS,
  RECURRENT_CANDIDATE_BIAS,  // [units]: a GRU adds it to the candidate's recurrent product.
  RECURRENT_PEEPHOLES,       // [3 * units]: an LSTM's input, output and forget gates.
  RECURRENT_NORM_SCALE,      // [4 * units]: an LSTM normalizes each gate, then scales it
  RECURRENT_NORM_BIAS,       // [4 * units]  and adds this.
  RECURRENT_PROJECTION,      // [width, units], for an LSTM.
  RECURRENT_PROJECTION_BIAS, // [width]
  RECURRENT_INPUT_COUNT
};

// -> (every step's state [steps, batch, width], the last state, the last cell state). There are
// always three outputs.
extern const Op op_recurrent;
