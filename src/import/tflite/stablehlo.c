// The StableHLO operators that converters leave where TFLite has no builtin of its own.
#include "import/tflite/operators.h"
#include "ops/arrangement.h"
#include "ops/block_access.h"
#include "ops/compose.h"

static Shape list_option(const Operation *operation, int slot) {
  FlatVector list = flat_vector(&operation->options, slot, sizeof(int64_t));
  return read_shape(&list);
}

// Windows may leave out a list of ones.
static Shape factors_option(const Operation *operation, int slot) {
  Shape factors = list_option(operation, slot);
  while (factors.rank < input_value(operation, 0)->shape.rank) shape_append(&factors, 1);
  return factors;
}

// How the subgraph that `slot` names combines two elements.
typedef struct Combiner {
  Function function;
  Reduction reduction;
  ScatterMode mode;
} Combiner;

// Whether a list of tensor indices is the subgraph's two inputs, in either order.
static bool names_both_inputs(const Subgraph *subgraph, const FlatVector *list) {
  int64_t a = flat_int_at(&subgraph->inputs, 0), b = flat_int_at(&subgraph->inputs, 1);
  int64_t first = flat_int_at(list, 0), second = flat_int_at(list, 1);
  return (first == a && second == b) || (first == b && second == a);
}

// The function of a subgraph that is one plain operator on its two inputs; otherwise
// FUNCTION_COUNT.
static Function sole_function(Importer *importer, const Subgraph *body) {
  enum { ACTIVATION };
  if (body->operators.count != 1) return FUNCTION_COUNT;
  FlatTable table = flat_table_at(&body->operators, 0),
            options = flat_table(&table, OPERATOR_OPTIONS);
  FlatVector inputs = flat_vector(&table, OPERATOR_INPUTS, FLAT_WORD);
  const OperatorRow *row = operator_row(importer, &table);
  bool is_plain =
      row->translate == tflite_binary ||
      (row->translate == tflite_arithmetic && flat_byte(&options, ACTIVATION) == FUSED_NONE);
  return is_plain && names_both_inputs(body, &inputs) ? row->variant : FUNCTION_COUNT;
}

// NULL for a subgraph that just returns the new element.
static const Combiner *combiner_option(const Operation *operation, int slot) {
  static const Combiner combiners[] = {
      {FN_ADD, REDUCE_SUM, SCATTER_ADD},
      {FN_MULTIPLY, REDUCE_PRODUCT, SCATTER_MULTIPLY},
      {FN_MINIMUM, REDUCE_MINIMUM, SCATTER_MINIMUM},
      {FN_MAXIMUM, REDUCE_MAXIMUM, SCATTER_MAXIMUM},
      {FN_AND, REDUCE_MINIMUM, SCATTER_MINIMUM},
      {FN_OR, REDUCE_MAXIMUM, SCATTER_MAXIMUM},
  };
  const Subgraph *body = subgraph_option(operation, slot);
  if (flat_int_at(&body->outputs, 0) == flat_int_at(&body->inputs, 1)) return NULL;
  Function function = sole_function(operation->importer, body);
  // The last two are for booleans alone.
  size_t count = COUNT_OF(combiners) - (input_value(operation, 0)->type == LW_BOOL ? 0 : 2);
  for (size_t i = 0; i < count; i++)
    if (combiners[i].function == function) return &combiners[i];
  fail_unsupported("elements can be combined only by a sum, product, minimum or maximum");
}

// `first` is the slot of the three lists of axes and the vector axis, which both forms have in a
// row.
static BlockAccessParams block_access_options(const Operation *operation, int first) {
  return (BlockAccessParams){
      .inner_axes = list_option(operation, first),
      .dropped_axes = list_option(operation, first + 1),
      .indexed_axes = list_option(operation, first + 2),
      .vector_axis = checked_dim((int64_t)flat_long(&operation->options, first + 3)),
  };
}

void tflite_gather_blocks(Operation *operation) {
  enum { AXES, SIZES = 4 };
  BlockAccessParams params = block_access_options(operation, AXES);
  params.block = list_option(operation, SIZES);
  map_directly(operation, &op_gather_blocks, &params);
}

void tflite_scatter_blocks(Operation *operation) {
  enum { AXES = 1, COMBINER = 6 };
  BlockAccessParams params = block_access_options(operation, AXES);
  const Combiner *combiner = combiner_option(operation, COMBINER);
  if (combiner) params.mode = combiner->mode;
  map_directly(operation, &op_scatter_blocks, &params);
}

// Spreads input 0 out by `factors` and pads it, both with input 1. `pads` is every begin and then
// every end.
static Tensor *spread(const Operation *operation, Tensor *factors, Tensor *pads) {
  Graph *graph = operation->graph;
  Tensor *x = operand(operation, 0), *filler = operand(operation, 1);
  x = emit(graph, &op_dilate, NULL, x, factors, filler);
  return emit(graph, &op_pad, &(PadParams){PAD_CONSTANT}, x, pads, filler);
}

static Tensor *signed_list_option(const Operation *operation, int slot) {
  FlatVector list = flat_vector(&operation->options, slot, sizeof(int64_t));
  return constant_in_file(operation->graph, LW_INT64, SHAPE(list.count), operation->importer->file,
                          list.position);
}

void tflite_interior_pad(Operation *operation) {
  enum { BEGINS, ENDS, GAPS };
  Graph *graph = operation->graph;
  Tensor *factors = emit_add(graph, signed_list_option(operation, GAPS), constant_int(graph, 1));
  Tensor *begins = signed_list_option(operation, BEGINS);
  Tensor *pads = emit_join(graph, begins, signed_list_option(operation, ENDS), 0);
  set_result(operation, 0, spread(operation, factors, pads));
}

void tflite_reduce_window(Operation *operation) {
  enum { SIZES, STRIDES, INPUT_DILATIONS, DILATIONS, PADS, COMBINER };
  Graph *graph = operation->graph;
  const Combiner *combiner = combiner_option(operation, COMBINER);
  require(combiner, "the subgraph must combine its inputs");
  ReduceWindowParams params = {combiner->reduction, list_option(operation, SIZES),
                               factors_option(operation, STRIDES),
                               factors_option(operation, DILATIONS)};
  Shape factors = factors_option(operation, INPUT_DILATIONS);
  Tensor *pads = signed_list_option(operation, PADS);
  pads = tensor_count(pads) ? pads_from_pairs(graph, pads)
                            : constant_ints(graph, NULL, 2 * factors.rank);
  Tensor *x = spread(operation, constant_dims(graph, &factors), pads);
  x = emit(graph, &op_reduce_window, &params, x);
  set_result(operation, 0, emit_binary(graph, combiner->function, x, operand(operation, 1)));
}
