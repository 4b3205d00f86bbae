// Copies a channels-last tensor into a larger dense one, so that windows need no edge cases.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Border {
  size_t inner[3], outer[3], before[3]; // Depth, height and width; `outer` may also crop the end.
  size_t pixel_bytes, pixel_stride;     // Of the input.
} Border;

// Does rows `begin` to `end - 1` of the output, counted over every image and depth. The border of
// image i is the byte fills[i * fill_step].
void border_rows(const Border *border, char *output, const char *input, const uint8_t *fills,
                 size_t fill_step, size_t begin, size_t end);
