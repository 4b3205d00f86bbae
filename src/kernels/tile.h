// Copies between tensors and the small dense tiles that elementwise kernels work on.
#pragma once

#include <stddef.h>

// Filling a tile may write up to this many bytes past its end.
enum { TILE_SLACK_BYTES = 16 };

// Each row of the tile is `row_bytes` from the source, whose rows are `stride` bytes apart.
void gather_tile(char *tile, const char *source, size_t rows, size_t row_bytes, size_t stride);

// Each row of the tile repeats one element, of `size` bytes; those are `stride` bytes apart.
void spread_tile(char *tile, const char *source, size_t rows, size_t row_bytes, size_t stride,
                 size_t size);

// The reverse of gather_tile(). It writes nothing between the destination's rows.
void scatter_tile(char *destination, const char *tile, size_t rows, size_t row_bytes,
                  size_t stride);
