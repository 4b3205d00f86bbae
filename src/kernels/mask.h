// What an additive attention mask lets a kernel skip.
#pragma once

#include <stddef.h>

// How many leading keys must be scored for these rows of the mask: a multiple of eight, or all of
// them. The rest would get a weight of exactly zero. `stride` is in bytes.
size_t mask_visible_keys(const char *mask, size_t rows, size_t stride, size_t keys);
