// The structure of an ONNX file. Tensors and types stay in the file, as spans.
#pragma once

#include "base/names.h"
#include "import/onnx/protobuf.h"

// The most graphs and function calls inside one another.
enum { MAX_NESTING = 48 };

typedef struct OnnxGraph OnnxGraph;

// The values are the file's.
typedef enum AttributeKind {
  ATTRIBUTE_FLOAT = 1,
  ATTRIBUTE_INT = 2,
  ATTRIBUTE_STRING = 3,
  ATTRIBUTE_TENSOR = 4,
  ATTRIBUTE_GRAPH = 5,
  ATTRIBUTE_FLOATS = 6,
  ATTRIBUTE_INTS = 7,
  ATTRIBUTE_STRINGS = 8,
  ATTRIBUTE_TENSORS = 9,
  ATTRIBUTE_SPARSE_TENSOR = 11,
  ATTRIBUTE_TYPE = 13,
} AttributeKind;

// A single value is a list of one.
typedef struct Attribute {
  const char *name;
  const char *reference; // In a function: the caller's attribute that this one stands for.
  AttributeKind kind;
  int32_t count;
  union {
    void *values;
    float *floats;
    int64_t *ints;
    const char **strings;
    Span *tensors;
    OnnxGraph *graph;
  };
  struct Scope *scope; // Where a graph looks up outer names.
  bool was_read;
} Attribute;

// An absent input or output has the empty name.
typedef struct NameList {
  const char **names;
  int32_t count;
} NameList;

typedef struct OnnxNode {
  const char *name;
  const char *domain, *type; // The default domain is "".
  const char *full_name;     // "domain:type", or the bare type in the default domain.
  const char *overload;
  NameList inputs, outputs;
  Attribute *attributes;
  int32_t attribute_count;
  uint64_t bytes; // In the file, documentation aside.
} OnnxNode;

typedef struct SpanList {
  Span *spans;
  int32_t count;
} SpanList;

struct OnnxGraph {
  OnnxNode *nodes;
  int32_t node_count;
  NameList inputs, outputs;
  SpanList input_types, output_types; // Not for a function's body.
  SpanList initializers, sparse_initializers;

  const OnnxNode **order; // The nodes, each after those that it depends on.
  NameList outer_names;   // What it reads from the graphs around it.
};

typedef struct OnnxFunction {
  OnnxNode signature; // Its operator, and the defaults of its attributes.
  OnnxGraph body;
  int64_t opset;
  bool was_surveyed;
} OnnxFunction;

typedef struct OnnxModel {
  OnnxGraph graph;
  int64_t opset; // Of the default domain.
  Names functions;
  SpanList metadata;
} OnnxModel;

void onnx_parse_model(OnnxModel *model, File *file, Arena *arena);

// Fills in `order` and `outer_names`, which its subgraphs must already have.
void onnx_order_nodes(OnnxGraph *graph, Arena *arena);

// The model's own function that a node calls, or NULL.
OnnxFunction *onnx_find_function(const OnnxModel *model, const OnnxNode *node, Arena *arena);

// The two halves of a StringStringEntryProto.
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

// A string field of a message; empty if it is absent.
char *onnx_text(Span message, uint32_t number, Arena *arena);
