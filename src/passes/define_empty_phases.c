// PyTorch exports the phase of a spectrum as atan(imaginary / real). For a bin that should be
// empty, whether that is 0 / 0 or a ratio of rounding errors depends on the transform's algorithm,
// and models such as vocoders count on a number. They get 0, as they did from atan2 in training.
#include "graph/constant.h"
#include "ops/elementwise.h"
#include "ops/fourier.h"
#include "ops/indexing.h"
#include "passes/match.h"
#include "passes/passes.h"

enum { MOST_MOVEMENTS = 8 };

static bool only_moves(const Op *op) {
  return op == &op_reshape || op == &op_transpose || op == &op_strided_slice || op == &op_split ||
         op == &op_gather;
}

static bool is_from_spectrum(const Tensor *part) {
  const Node *node = part->producer;
  for (int i = 0; i < MOST_MOVEMENTS && node && only_moves(node->op); i++)
    node = node->inputs[0]->producer;
  return node && node->op == &op_fourier;
}

void define_empty_phases(Graph *graph) {
  for (Node *node = graph->first; node; node = node->next) {
    Tensor *ratio = node->op == &op_elementwise ? operand_of(node->outputs[0], FN_ATAN, 0) : NULL;
    Tensor *imaginary = operand_of(ratio, FN_DIVIDE, 0), *real = operand_of(ratio, FN_DIVIDE, 1);
    if (!imaginary || !is_from_spectrum(imaginary) || !is_from_spectrum(real)) continue;
    graph_insert_before(graph, node);
    Tensor *zero = constant_float(graph, 0);
    Tensor *is_real = emit_binary(graph, FN_EQUAL, imaginary, zero);
    Tensor *is_empty =
        emit_binary(graph, FN_AND, is_real, emit_binary(graph, FN_EQUAL, real, zero));
    node_set_input(graph, node, 0, emit_select(graph, is_empty, imaginary, ratio));
  }
  graph->cursor = NULL;
}
