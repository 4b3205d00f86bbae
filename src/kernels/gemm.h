// The inner loops of every matrix product and dense convolution. product.h drives them.
#pragma once

#include "kernels/dot.h"
#include "kernels/finish.h"
#include "kernels/panels.h"

// Twelve sums, two weights and one input fill the fifteen vector registers that engines give on
// x86.
enum { TILE_ROWS = 6 };

// Rows of input times consecutive panels. A float sum does not depend on how the rows and columns
// are divided among calls, so long as each call has at least three rows.
typedef struct Gemm {
  const char *panels;
  size_t panel_bytes;
  size_t begin, end; // The columns to store, counted from the first panel. `begin` is below 8.

  // A float row is `run_count` runs of `run_length` elements, at these byte offsets from its
  // pointer: the rows of a convolution's window. An integer row is one run, of whole lanes.
  const uint32_t *run_offsets;
  size_t run_count, run_length;

  Finish finish;
} Gemm;

// For an engine that loads all of a step's inputs before it multiplies, and so spills a tall tile's
// sums. It changes no result.
void gemm_use_short_tiles(void);

void gemm_floats(const Gemm *gemm, const char *const *inputs, size_t rows, TileRows at);

// For a last panel of at most four columns, and runs of at least four elements. The scratch needs
// four floats for each element of a row, with each run rounded up to four.
void gemm_narrow_prepare(const Gemm *gemm, float *scratch);
void gemm_narrow(const Gemm *gemm, const float *prepared, const char *const *inputs, size_t rows,
                 TileRows at);

// Writes the sums of one row, to a whole panel. One of the strides must be at most 1.
void gemm_unpacked(const float *row, const float *matrix, size_t depth, size_t columns,
                   MatrixStep stride, float *sums);

// Inputs and weights are 16-bit. Each sum times its row's scale, plus the residual, is a float32.
void gemm_words(const Gemm *gemm, const char *const *inputs, size_t rows, TileRows at);

// Inputs are bytes, or for DOT_WIDE 16-bit numbers with each four in the order 0, 2, 1, 3.
void gemm_integers(const Gemm *gemm, DotScheme scheme, const char *const *inputs, size_t rows,
                   TileRows at);
