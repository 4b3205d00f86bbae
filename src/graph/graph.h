// Tensors, nodes and the graph that holds them in running order.
//
// A model has one *source* graph, which importers build and where only constants have types and
// shapes. For each set of input shapes it is traced into a *concrete* graph, where every tensor has
// both. The same emit() builds either: into a source graph it only records the node; into a
// concrete one it lowers, infers and folds on the spot, so the result's shape can be read at once.
#pragma once

#include "base/arena.h"
#include "base/failure.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/types.h"
#include "graph/shape.h"

typedef struct Graph Graph;
typedef struct Node Node;
typedef struct Op Op;
typedef struct Tensor Tensor;

// Memory laid out as if one axis were longer than it is. A length of 0 means that none is.
typedef struct Room {
  int32_t axis, length;
} Room;

struct Tensor {
  Type type;
  Shape shape;

  // In a concrete graph, a constant's elements. Any other tensor's are placed anew for each run, so
  // stages read this pointer when they run and prepare never keeps it.
  void *data;

  // Elements from one row of the last axis to the next. Set before prepare, and more than the last
  // dimension only for operators that accept strided tensors.
  size_t row_stride;

  // Set before prepare if this lies inside another tensor, so that nothing needs copying. After
  // prepare it is the outermost one.
  Tensor *whole;
  size_t view_offset; // In bytes.

  Room room; // Only a key-value cache has any; region_of() honours it.

  bool is_constant;
  bool is_output; // Read after the graph has run. It counts as a use.
  int32_t id;     // From 0, within its graph.

  Node *producer; // NULL for constants, inputs and variables.

  // As of graph_prune(), and kept right by the edits in edit.h.
  int32_t uses;

  struct Storage *storage; // Of a constant of the source graph, or a traced copy of one.
};

// Where a node came from in the file, for messages and profiles. Neither string is NULL.
typedef struct Origin {
  const char *name;
  const char *op;
} Origin;

struct Node {
  const Op *op;
  void *params;
  Tensor **inputs; // An absent optional input is NULL.
  Tensor **outputs;
  int32_t input_count, output_count;
  const Origin *origin; // NULL for what an importer adds round the file's nodes.
  Node *previous, *next;
};

struct Graph {
  Arena *arena;
  Node *first, *last;
  Node *cursor; // New nodes go before this one, or at the end if it is NULL.
  int32_t tensor_count;
  const Origin *origin; // Given to new nodes.

  // The rest is for concrete graphs.
  bool is_concrete;
  size_t fold_budget; // Bytes of constants that folding may still make.
  double fold_cycles; // And cycles that it may still spend, for nothing can abort it.
  Arena *model_arena; // For what outlives this graph, such as packed weights.

  // Offered each inferred node before it is added, and like Op.lower may replace it.
  bool (*rewrite)(Graph *graph, Node *node);
};

// A tensor with no producer: a graph's input.
Tensor *graph_tensor(Graph *graph);

// Applies an operator and returns its outputs. `params` and `inputs` are copied, and NULL params
// are zeros.
Tensor **emit_node(Graph *graph, const Op *op, const void *params, Tensor *const *inputs,
                   int input_count, int output_count);

// A list of tensors as the two arguments `inputs, input_count`.
#define TENSORS(...)                                                                               \
  (Tensor *[]){__VA_ARGS__}, (int)(sizeof((Tensor *[]){__VA_ARGS__}) / sizeof(Tensor *))

// For operators with one output: emit(graph, &op_softmax, &(SoftmaxParams){.axis = -1}, x).
#define emit(graph, op, params, ...) (emit_node(graph, op, params, TENSORS(__VA_ARGS__), 1)[0])

// NULL if the input is absent or past the last.
static inline Tensor *optional_input(const Node *node, int index) {
  return index < node->input_count ? node->inputs[index] : NULL;
}

// The node that made `tensor`, if there is one and it applies `op`.
static inline Node *produced_by(const Tensor *tensor, const Op *op) {
  return tensor && tensor->producer && tensor->producer->op == op ? tensor->producer : NULL;
}

static inline size_t tensor_count(const Tensor *tensor) {
  return shape_count(&tensor->shape);
}

// These fail if a tensor would be too large.
size_t stored_bytes(Type type, const Shape *shape);
size_t tensor_bytes(const Tensor *tensor);
uint64_t total_bytes(Tensor *const *tensors, int count); // Some may be absent.

static inline bool tensor_is_dense(const Tensor *tensor) {
  return tensor->row_stride == (size_t)shape_last(&tensor->shape);
}

// Refuses the node by name unless the tensor has this type.
void require_type(const Tensor *tensor, Type type);

// Adds the node's name, operator and input shapes to a failure's message.
void failure_describe_node(Failure *failure, const Node *node);
