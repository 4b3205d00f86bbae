// Conversions between element types. They write exactly `count` elements.
#pragma once

#include "base/types.h"

// Any pair of types but the 4-bit ones.
void convert_elements(size_t count, Type to, void *output, Type from, const void *input);

// output = (input - zero_point) * scale, from an 8-bit or 16-bit integer type.
void dequantize_elements(size_t count, float *output, Type from, const void *input, float scale,
                         int32_t zero_point);

// output = saturate(round(input / scale) + zero_point), to an 8-bit or 16-bit integer type.
void quantize_elements(size_t count, Type to, void *output, const float *input, float scale,
                       int32_t zero_point, bool ties_away);
