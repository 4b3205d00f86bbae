// The elementwise kernels that go one element at a time: most functions of 64-bit types, and
// float32 remainders.
#pragma once

#include "kernels/elementwise.h"

// For float32, float64, int64 and uint64; otherwise as element_kernel().
ElementKernel *scalar_element_kernel(Function function, Type type);
