// Operators that users register.
#pragma once

#include "graph/op.h"
#include "graph/program.h"

typedef struct CustomParams {
  const Program *program;
  const char *domain, *name;      // With the first input's type, these pick the registration.
  const lw_attribute *attributes; // Like the names, in the source graph's arena.
  int32_t attribute_count;
} CustomParams;

// Any inputs and outputs.
extern const Op op_custom;

enum { ANY_TYPE = -1 };

// The registration that serves this name and type of first input, or NULL. An importer that does
// not know the type passes ANY_TYPE.
const lw_operator *custom_find(const Program *program, const char *domain, const char *name,
                               int type);
