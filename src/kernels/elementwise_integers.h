// The vector kernels for bool, int32 and int64.
#pragma once

#include "kernels/elementwise.h"

// NULL if there is no vector kernel for this function and type.
ElementKernel *integer_element_kernel(Function function, Type type);
