// Memory for the exports that serve js/processing/. They run in an instance that holds no model.
#pragma once

#include <stdbool.h>

#include "base/arena.h"

// Calls `body` with an arena that lasts for the call. Returns false if memory ran out.
bool with_scratch(void (*body)(Arena *scratch, void *argument), void *argument);
