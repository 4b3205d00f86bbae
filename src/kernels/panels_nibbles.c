// Turning each weight into a float takes four instructions. Instead, each block of the row becomes
// 24-bit fixed point, as precise as the float32 of its largest element, and is split into three
// signed bytes. A nibble is a 7-bit operand, so the dot is exact on every processor.
#include "kernels/panels_nibbles.h"

#include "kernels/vector_math.h"

#if RELAXED_SIMD

enum { DIGITS = 3, LANE_ROWS = 8 };

#define FULL_SCALE (127 * 65536.0f)

// Writes a vector of the block's step and one of its sum, through which a NaN reaches the result.
// Then for each eight inputs, one for the even and one for the odd, with a digit of all four in
// each lane. Returns the end.
static v128_t *split_block(const float *row, size_t length, v128_t *output) {
  v128_t largest = zero_lanes(), sum = zero_lanes();
  for (size_t i = 0; i < length; i += FLOAT_LANES) {
    largest = wasm_f32x4_pmax(largest, wasm_f32x4_abs(wasm_v128_load(row + i)));
    sum = wasm_f32x4_add(sum, wasm_v128_load(row + i));
  }
  largest = wasm_f32x4_pmax(largest, swap_halves(largest));
  largest = wasm_f32x4_pmax(wasm_f32x4_pmax(largest, swap_neighbours(largest)), LANES(0x1p-100f));
  v128_t steps_per_unit = wasm_f32x4_div(LANES(FULL_SCALE), largest);
  *output++ = wasm_f32x4_div(largest, LANES(FULL_SCALE));
  *output++ = sum_across(sum);
  // Adding 128 to the two low digits and flipping their top bits makes them signed.
  v128_t middles = wasm_i32x4_splat(0x8080);
  for (const float *end = row + length; row != end; row += LANE_ROWS) {
    v128_t fixed[2];
    UNROLL for (int i = 0; i < 2; i++) {
      v128_t scaled =
          wasm_f32x4_nearest(wasm_f32x4_mul(wasm_v128_load(row + i * FLOAT_LANES), steps_per_unit));
      fixed[i] =
          wasm_v128_xor(wasm_i32x4_add(wasm_i32x4_relaxed_trunc_f32x4(scaled), middles), middles);
    }
    *output++ = wasm_i8x16_shuffle(fixed[0], fixed[1], 0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 0,
                                   0, 0, 0);
    *output++ = wasm_i8x16_shuffle(fixed[0], fixed[1], 4, 12, 20, 28, 5, 13, 21, 29, 6, 14, 22, 30,
                                   0, 0, 0, 0);
  }
  return output;
}

// Adds the products of one row of lanes. Weights are moved up by 8, to be unsigned.
ALWAYS_INLINE void add_lane_row(v128_t sums[2][DIGITS], const char *lanes, const v128_t *digits,
                                v128_t signs, v128_t nibble) {
  v128_t weights[2];
  UNROLL for (int half = 0; half < 2; half++) weights[half] =
      wasm_v128_xor(wasm_v128_load(lanes + half * VECTOR_BYTES), signs);
  UNROLL for (int parity = 0; parity < 2; parity++) {
    v128_t nibbles[2];
    UNROLL for (int half = 0; half < 2; half++) nibbles[half] =
        wasm_v128_and(parity ? wasm_u32x4_shr(weights[half], 4) : weights[half], nibble);
    UNROLL for (int digit = 0; digit < DIGITS; digit++) {
      v128_t input = wasm_v128_load32_splat((const int32_t *)(digits + parity) + digit);
      UNROLL for (int half = 0; half < 2; half++) {
        sums[half][digit] = dot_bytes_add(input, nibbles[half], sums[half][digit]);
        SETTLE(sums[half][digit]);
      }
    }
  }
}

static void multiply_panel(const Panels *panels, size_t panel, const v128_t *blocks,
                           float *output) {
  const char *lanes = panels->data + panel * panels->panel_bytes,
             *last = lanes + panels->panel_bytes;
  const size_t block_bytes = panels->block_depth / LANE_ROWS * PANEL_ROW_BYTES;
  const v128_t signs = LANES(-0x1.11111p-110f),
               nibble = LANES(0x1.1e1e1ep-97f); // Bytes 0x88, 0x0f.
  UNROLL for (int half = 0; half < 2; half++) wasm_v128_store(output + half * 4, zero_lanes());
  for (size_t index = panel * panels->block_count * PANEL_COLUMNS; lanes != last;
       index += PANEL_COLUMNS) {
    const char *end = lanes + MIN(block_bytes, (size_t)(last - lanes));
    const v128_t *head = blocks;
    v128_t sums[2][DIGITS];
    UNROLL for (int i = 0; i < 2 * DIGITS; i++) sums[i / DIGITS][i % DIGITS] = zero_lanes();
    do add_lane_row(sums, lanes, blocks += 2, signs, nibble);
    while ((lanes += PANEL_ROW_BYTES) != end);
    blocks += 2;
    v128_t base = LANES(256);
    UNROLL for (size_t half = 0; half < 2; half++) {
      v128_t sum = wasm_f32x4_convert_i32x4(sums[half][DIGITS - 1]);
      UNROLL for (int digit = DIGITS - 2; digit >= 0; digit--) sum =
          multiply_add(sum, base, wasm_f32x4_convert_i32x4(sums[half][digit]));
      v128_t minus_origin = wasm_f32x4_sub(
          LANES(-8), wasm_f32x4_convert_i32x4(load_zero_points(panels, index + half * 4)));
      sum = multiply_add(minus_origin, head[1], wasm_f32x4_mul(sum, head[0]));
      wasm_v128_store(output + half * 4,
                      multiply_add(sum, wasm_v128_load(panels->scales + index + half * 4),
                                   wasm_v128_load(output + half * 4)));
    }
  }
}

void nibble_panels_multiply(const Panels *panels, size_t first, size_t count, const float *row,
                            float *output, void *scratch) {
  v128_t *next = scratch;
  for (size_t done = 0; done < panels->depth; done += panels->block_depth)
    next = split_block(row + done, MIN(panels->block_depth, panels->depth - done), next);
  for (size_t i = 0; i < count; i++)
    multiply_panel(panels, first + i, scratch, output + i * PANEL_COLUMNS);
}

#endif
