#include "operators.h"

#include <stdlib.h>

#include "boundary.h"

// Returns false if the JavaScript function threw. The call's context is the operator's number.
IMPORT(callOperator) bool host_call_operator(const lw_call *call, bool is_inferring);

_Static_assert(offsetof(lw_call, inputs) == 16 && sizeof(lw_call) == 28,
               "js/operators.ts knows the layout of lw_call");

typedef struct Name {
  struct Name *next;
  char text[];
} Name;

static Name *names;

__attribute__((weak)) lw_status lw_register_operators(lw_model *model) {
  (void)model;
  return LW_OK;
}

static const char *infer(const lw_call *call) {
  return host_call_operator(call, true) ? NULL : "its infer() failed";
}

static const char *run(const lw_call *call) {
  return host_call_operator(call, false) ? NULL : "its run() failed";
}

// Zeroed room for a string that lasts as long as the model, or NULL.
EXPORT(allocateName) char *js_allocate_name(size_t length) {
  Name *name = calloc(1, sizeof(Name) + length + 1);
  if (!name) return NULL;
  name->next = names;
  names = name;
  return name->text;
}

void release_operator_names(void) {
  for (Name *next; names; names = next) {
    next = names->next;
    free(names);
  }
}

EXPORT(addOperator)
lw_status js_add_operator(const char *domain, const char *name, uint32_t types, void *number) {
  return lw_model_add_operator(current_model,
                               &(lw_operator){domain, name, types, infer, run, number});
}
