// The part of panels.c that serves bfloat16 and raised float16.
#pragma once

#include "kernels/panels.h"

#define HALF_RAISE 1024.0f

void half_panels_expand(const Panels *panels, size_t first, size_t count, float *output);
void half_panel_multiply(const Panels *panels, size_t panel, const float *row, float *output);
