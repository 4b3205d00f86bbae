// What crosses between the module and js/instance.ts. An instance holds one model at a time, so no
// export takes a handle.
#pragma once

#include "lanewise.h"

#define EXPORT(name) __attribute__((export_name(#name)))
#define IMPORT(name) __attribute__((import_module("host"), import_name(#name)))

// JavaScript reads and writes tensors as eleven 32-bit words.
_Static_assert(offsetof(lw_tensor, shape) == 4 && offsetof(lw_tensor, data) == 40 &&
                   sizeof(lw_tensor) == 44,
               "js/heap.ts knows the layout of lw_tensor");

extern lw_model *current_model;
