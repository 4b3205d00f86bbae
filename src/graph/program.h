// What an importer makes of a file.
#pragma once

#include "graph/graph.h"

// The code of one signature: it runs from `start` to the next control_return(). Its tensors are in
// the order of the signature's ports. Signatures may share code and tensors.
typedef struct Entry {
  Node *start; // A placed label.
  Tensor **inputs;
  Tensor **outputs;
} Entry;

typedef struct Program {
  Graph graph; // The source graph.
  lw_model_info info;
  Entry *entries; // One for each of info.signatures.

  // Named by the importer, and opened by the host before any weight is read.
  File **external_files;
  int32_t external_count;

  // Registered before the import.
  lw_operator *operators;
  int32_t operator_count;
} Program;
