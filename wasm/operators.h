// Custom operators in the module: those written in JavaScript, and those linked in from C.
#pragma once

#include "lanewise.h"

// Called for each model before its import. A C file that is linked in may define it, to call
// lw_model_add_operator().
lw_status lw_register_operators(lw_model *model);

// For when the model that used them is gone.
void release_operator_names(void);
