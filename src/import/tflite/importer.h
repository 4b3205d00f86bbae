// What the parts of the TFLite importer share.
#pragma once

#include "base/names.h"
#include "graph/constant.h"
#include "graph/program.h"
#include "import/tflite/flatbuffer.h"
#include "import/tflite/schema.h"
#include "ops/quantize.h"

typedef struct Importer Importer;
typedef struct Operation Operation;

// A variable that VAR_HANDLE names.
typedef struct Resource {
  Tensor *variable; // Made on first use.
} Resource;

// One of a subgraph's tensors.
typedef struct Value {
  FlatTable table;
  Type type;
  Shape shape; // As declared. Inputs resize, so only its rank can be relied on.

  // A complex number travels as one 64-bit element, so that moving data needs no special case.
  bool is_complex;
  bool is_resource;

  Tensor *scale, *zero_point; // Constants; NULL unless it is quantized.
  QuantizeParams quantization;

  // One of these holds its stored form, once it has been written.
  Tensor *tensor, *variable;
  Resource *resource;

  const Operation *producer;
  int32_t port; // Its place among the inputs or outputs of the signature being read, if it has one.
} Value;

typedef struct Subgraph {
  FlatVector tensors, inputs, outputs, operators;
  Value **values; // Each is read from the file on first use.
  bool is_being_inlined;

  Entry entry; // If a signature runs it.

  // If CALL_ONCE runs it: whether it only gives first values, or else the flag that guards it.
  bool gives_first_values;
  Tensor *has_yet_to_run;
} Subgraph;

typedef void Translator(Operation *operation);

enum OperatorFlags {
  // It only moves or picks elements, so it runs on stored integers if their quantization agrees.
  MOVES = 1 << 0,
  // It sees stored elements whatever their quantization.
  STORED = 1 << 1,
  // It does arithmetic on complex numbers, which it sees with a last axis of 2.
  COMPLEX = 1 << 2,
};

typedef struct OperatorRow {
  const char *name;
  Translator *translate; // NULL if we refuse the operator.
  uint8_t variant;       // For a translator that serves several operators.
  uint8_t flags;
} OperatorRow;

// One of a subgraph's operators, as its translator sees it.
struct Operation {
  Importer *importer;
  Graph *graph;
  Subgraph *subgraph;
  const OperatorRow *row;
  FlatTable table, options;
  Value **inputs; // An absent one is NULL.
  Value **outputs;
  int32_t input_count, output_count;
  bool is_registered; // Whether a user's operator takes the place of the row's translator.
  bool on_stored;     // Whether operand() and set_result() leave quantization alone.
};

struct Importer {
  Program *program;
  Graph *graph;
  File *file;
  Arena *temporary;

  FlatVector buffers, subgraph_tables;
  Tensor **buffer_constants; // The last constant made from each buffer.
  Subgraph **subgraphs;      // Each is read from the file on first use.

  OperatorRow *rows; // For each of the file's operator codes.
  int32_t row_count;

  bool states_ranks; // Older files cannot tell a scalar from a tensor of unknown rank.

  Names containers; // Each holds Names of Resources.

  int depth;      // Of inlined subgraphs.
  uint64_t steps; // Spent so far; see importer_spend().
};

// ---- model.c ----

// Call before work or memory that the file asks for. Parts of a file can refer to each other many
// times over, so this fails once the total is out of all proportion to the file's size.
void importer_spend(Importer *importer, uint64_t steps);

// ---- subgraph.c ----

Subgraph *subgraph_at(Importer *importer, int64_t index);

// Fills importer->rows, and fails with a list of every operator in use that we lack.
void resolve_operators(Importer *importer, const FlatVector *codes);

const OperatorRow *operator_row(Importer *importer, const FlatTable *table);

// The values that a list of tensor indices names.
Value **subgraph_values(Importer *importer, Subgraph *subgraph, const FlatVector *indices);

// Emits the subgraph's operators, its inputs taking their contents from `arguments`. Returns its
// outputs, which last until it is inlined again.
Value **subgraph_inline(Importer *importer, Subgraph *subgraph, Value *const *arguments,
                        int argument_count);

// ---- value.c ----

Value *value_at(Importer *importer, Subgraph *subgraph, int64_t index);

Shape read_shape(const FlatVector *dims);

// A range of the file.
typedef struct Extent {
  uint64_t offset, bytes;
} Extent;

// Bytes that are either in a vector, or after the FlatBuffer where two more slots say.
Extent read_extent(const FlatTable *table, int vector_slot, int offset_slot);
Extent buffer_extent(Importer *importer, int64_t index);

// Its elements as the file would keep them.
Tensor *value_stored(Graph *graph, const Value *value);
void value_store(Graph *graph, Value *value, Tensor *stored);

// Gives `target` the contents of `source`, whose type it must have.
void value_assign(Graph *graph, Value *target, const Value *source);

// Between stored elements and the numbers that they stand for, which for half precision are
// float32.
Tensor *value_to_real(Graph *graph, const Value *value, Tensor *stored);
Tensor *value_from_real(Graph *graph, const Value *value, Tensor *real);

// The scalar that is stored for 0.
Tensor *value_zero(Graph *graph, const Value *value);

// Whether both have one scale and one zero point, and the same ones.
bool quantization_agrees(const Value *a, const Value *b);

// ---- sparse.c ----

// The dense constant whose nonzero elements are in `extent`.
Tensor *read_sparse(Importer *importer, const Value *value, const FlatTable *sparsity,
                    Extent extent);
