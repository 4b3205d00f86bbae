#include "kernels/mask.h"

#include "base/sizes.h"
#include "kernels/vector_math.h"

enum { GROUP_KEYS = 2 * FLOAT_LANES };

// Floats this low are so far apart that no score can make up the gap to a higher one.
#define HIDDEN (-1e30f)

size_t mask_visible_keys(const char *mask, size_t rows, size_t stride, size_t keys) {
  v128_t hidden = LANES(HIDDEN);
  size_t visible = 0;
  for (rows = stride ? rows : 1; rows > 0 && visible < keys; rows--, mask += stride) {
    const float *row = (const float *)mask;
    size_t end = keys;
    while (end >= FLOAT_LANES &&
           wasm_i32x4_all_true(wasm_f32x4_le(wasm_v128_load(row + end - FLOAT_LANES), hidden)))
      end -= FLOAT_LANES;
    while (end > 0 && row[end - 1] <= HIDDEN) end--;
    // A query that sees no key weighs them all alike.
    visible = end ? MAX(visible, round_up(end, GROUP_KEYS)) : keys;
  }
  return MIN(visible, keys);
}
