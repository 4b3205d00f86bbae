// The part of panels.c that multiplies a row by 4-bit weights with the relaxed dot.
#pragma once

#include "kernels/panels.h"

// As panels_multiply_row(). Only in the relaxed build.
void nibble_panels_multiply(const Panels *panels, size_t first, size_t count, const float *row,
                            float *output, void *scratch);
