#include "kernels/panels_half.h"

#include "kernels/convert.h"
#include "kernels/vector_math.h"

void panels_raise(Panels *panels) {
  enum { BATCH = 256, FLOAT16_OF_64 = 0x5400 };
  uint16_t *halves = (uint16_t *)panels->data;
  size_t total = panel_count(panels->columns) * panels->depth * PANEL_COLUMNS;
  v128_t largest = zero_lanes(), magnitude = wasm_i16x8_splat(0x7fff);
  for (size_t i = 0; i < total; i += PANEL_COLUMNS)
    largest = wasm_i16x8_max(largest, wasm_v128_and(wasm_v128_load(halves + i), magnitude));
  if (wasm_v128_any_true(wasm_i16x8_ge(largest, wasm_i16x8_splat(FLOAT16_OF_64)))) return;

  float floats[BATCH + OVERREAD_BYTES / sizeof(float)] = {0};
  for (size_t done = 0; done < total; done += BATCH) {
    size_t count = MIN(BATCH, total - done);
    convert_elements(count, LW_FLOAT32, floats, LW_FLOAT16, halves + done);
    for (size_t i = 0; i < count; i += FLOAT_LANES)
      wasm_v128_store(floats + i, wasm_f32x4_mul(wasm_v128_load(floats + i), LANES(HALF_RAISE)));
    convert_elements(count, LW_FLOAT16, halves + done, LW_FLOAT32, floats);
  }
  panels->is_raised = true;
}

typedef struct Widener {
  bool is_float16;
  v128_t bits, factor;
} Widener;

// A float16's fields, moved to their float32 places, are its value times 2^-112.
ALWAYS_INLINE Widener widener_for(const Panels *panels) {
  return (Widener){panels->type == LW_FLOAT16, LANES(-0x1.ffcp-96f), LANES(0x1p112f / HALF_RAISE)};
}

ALWAYS_INLINE void widen_row(const Widener *widener, const char *row, v128_t floats[2]) {
  v128_t halves = wasm_v128_load(row);
  floats[0] = wasm_i16x8_shuffle(zero_lanes(), halves, 0, 8, 1, 9, 2, 10, 3, 11);
  floats[1] = wasm_i16x8_shuffle(zero_lanes(), halves, 4, 12, 5, 13, 6, 14, 7, 15);
  UNROLL for (int i = 0; i < 2; i++) if (widener->is_float16) floats[i] =
      wasm_f32x4_mul(wasm_v128_and(wasm_i32x4_shr(floats[i], 3), widener->bits), widener->factor);
}

void half_panels_expand(const Panels *panels, size_t first, size_t count, float *output) {
  const Widener widener = widener_for(panels);
  const char *row = panels->data + first * panels->panel_bytes,
             *end = row + count * panels->panel_bytes;
  for (; row != end; row += VECTOR_BYTES, output += PANEL_COLUMNS) {
    v128_t floats[2];
    widen_row(&widener, row, floats);
    UNROLL for (int i = 0; i < 2; i++) wasm_v128_store(output + i * FLOAT_LANES, floats[i]);
  }
}

void half_panel_multiply(const Panels *panels, size_t panel, const float *row, float *output) {
  const Widener widener = widener_for(panels);
  const char *weights = panels->data + panel * panels->panel_bytes;
  v128_t sums[2] = {zero_lanes(), zero_lanes()};
  for (const float *end = row + panels->depth; row != end; row++, weights += VECTOR_BYTES) {
    v128_t floats[2], input = wasm_v128_load32_splat(row);
    widen_row(&widener, weights, floats);
    UNROLL for (int i = 0; i < 2; i++) sums[i] = multiply_add(floats[i], input, sums[i]);
  }
  UNROLL for (int i = 0; i < 2; i++) wasm_v128_store(output + i * FLOAT_LANES, sums[i]);
}
