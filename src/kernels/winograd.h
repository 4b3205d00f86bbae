// Float32 convolution with a stride of 1 in fewer multiplies. The output is cut into tiles; a block
// of tiles is transformed, multiplied point by point as ordinary matrices, and transformed back,
// all within the cache. Dilation splits the image into interleaved ones that have none. A filter
// that is too wide for a transform is cut into pieces a tile apart, so that each piece's
// transformed input is simply the next tile's.
#pragma once

#include "kernels/columns.h"
#include "kernels/winograd_transforms.h"

typedef struct WinogradAxis {
  int32_t input, output, size, dilation, pad;
  const Transform *transform;
  size_t tiles; // Of each interleaved image.
} WinogradAxis;

typedef struct Winograd {
  WinogradAxis y, x;
  size_t images, inputs, outputs;                      // The last two count channels.
  size_t input_stride, output_stride, residual_stride; // Bytes from pixel to pixel.
  size_t residual_columns;

  // From winograd_plan().
  size_t pieces, tiles, block_tiles, block_columns, items;
  double item_cycles;
  uint64_t weight_bytes, scratch_bytes;

  const Panels *weights; // A matrix for each point, with a row for each input of each piece.
  const char *zeros;     // As long as an input row.
  const char *input, *residual;
  char *output;
  Epilogue epilogue;
} Winograd;

// Picks the transforms, and returns false if direct convolution would be as quick.
bool winograd_plan(Winograd *conv);

// Fills `weight_bytes` zeroed bytes, which start with the matrices. `scratch` has room for one
// float32 panel.
void winograd_transform_weights(const Winograd *conv, const Panels *weights, float *scratch,
                                Panels *matrices);

void winograd_run(const Winograd *conv, size_t begin, size_t end, void *scratch);
