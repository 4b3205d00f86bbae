#pragma once

#include "graph/op.h"

// (x): the determinants of the square matrices in the last two axes, in float64.
extern const Op op_determinant;
