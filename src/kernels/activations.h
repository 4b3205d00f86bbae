// The float32 activations that are built on the exponential.
#pragma once

#include "kernels/elementwise.h"

ElementKernel activate_sigmoid, activate_swish, activate_tanh, activate_gelu, activate_gelu_tanh;
