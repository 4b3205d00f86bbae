// What the parts of the ONNX importer share: the walk over graphs, and the reading of tensors.
#pragma once

#include "graph/program.h"
#include "import/onnx/model.h"

// All but a plain tensor are handles of ops/sequence.h; an optional is a sequence of one or none.
typedef enum ValueKind {
  VALUE_TENSOR = 0,
  VALUE_SEQUENCE = 1,
  VALUE_OPTIONAL = 2, // Added to either of the others.
} ValueKind;

// What the importer knows about a tensor of the source graph.
typedef struct Facts {
  ValueKind kind;
  Tensor *stored; // What this was widened from, if that may have half precision.
} Facts;

typedef struct Importer {
  Program *program;
  Graph *graph;
  File *file;
  Arena *temporary;
  OnnxModel model;
  Names operators, external_files;
  Facts *facts; // By tensor id.
  int32_t fact_count;
  int32_t depth, translated_nodes;
  uint64_t translated_bytes;
} Importer;

// The names that a graph or a function's body can see.
typedef struct Scope {
  Importer *importer;
  struct Scope *outer;
  Names tensors;
  int opset;
  const struct Call *caller; // Inside a function: where attribute references lead.
} Scope;

// ---- graph.c ----

// Valid until the next call.
Facts *onnx_facts(Importer *importer, const Tensor *tensor);

// Half precision is computed in float32: a tensor of such a type is widened where it appears.
Tensor *onnx_widen(Importer *importer, Tensor *tensor, Type type);

// Undoes onnx_widen(), for the few operators to which the stored type matters.
Tensor *onnx_as_stored(Importer *importer, Tensor *tensor);

void onnx_bind(Scope *scope, const char *name, Tensor *tensor);
void onnx_bind_initializers(Scope *scope, const OnnxGraph *graph);

// Translates the nodes, and returns the graph's outputs.
Tensor **onnx_translate_nodes(Scope *scope, const OnnxGraph *graph);

// ---- survey.c ----

// Fills importer->operators, and fails with a list of all that the model uses and we lack.
void onnx_survey_operators(Importer *importer);

// ---- tensors.c ----

// Fails if we have no such element type.
Type onnx_type(int64_t code);

// A constant of the type in the file. `name` may be NULL.
Tensor *onnx_read_tensor(Importer *importer, Span message, const char **name);
Tensor *onnx_read_sparse_tensor(Importer *importer, Span message, const char **name);

// Whether this is a constant whose elements can be read during the import, as small ones can.
bool onnx_is_loaded(const Tensor *tensor);

// The same bytes as another type and shape.
Tensor *onnx_reinterpret(Graph *graph, const Tensor *constant, Type type, Shape shape);

// ---- ports.c ----

// Fills in the type and shape from a TypeProto. Returns false if that is not a tensor's.
bool onnx_read_port_type(Span message, lw_port *port, Arena *arena);
