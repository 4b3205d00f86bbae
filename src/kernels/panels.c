#include "kernels/panels.h"

#include <string.h>

#include "kernels/convert.h"
#include "kernels/panels_half.h"
#include "kernels/panels_nibbles.h"
#include "kernels/vector_math.h"

// Where the byte that holds an element is. `bits` is the element's width.
ALWAYS_INLINE char *locate(const Panels *panels, size_t bits, size_t column, size_t row) {
  char *panel = panels->data + column / PANEL_COLUMNS * panels->panel_bytes;
  size_t lane = column % PANEL_COLUMNS;
  if (bits >= 16) return panel + (row * PANEL_COLUMNS + lane) * (bits / 8);
  size_t per_lane = 32 / bits;
  return panel + row / per_lane * PANEL_ROW_BYTES + lane * 4 + row % per_lane * bits / 8;
}

ALWAYS_INLINE void store_elements(const Panels *shared, size_t bits, const uint8_t *source,
                                  uint8_t flip, size_t count, MatrixStep at, MatrixStep step) {
  const Panels panels = *shared;
  for (size_t i = 0; i < count; i++, at.column += step.column, at.row += step.row) {
    uint8_t *target = (uint8_t *)locate(&panels, bits, at.column, at.row);
    if (bits >= 16) {
      memcpy(target, source + i * (bits / 8), bits / 8);
    } else if (bits == 8) {
      *target = source[i] ^ flip;
    } else {
      unsigned nibble = (source[i / 2] ^ flip) >> (i % 2 * 4) & 15, shift = at.row % 2 * 4;
      *target = (uint8_t)((*target & 0xf0 >> shift) | nibble << shift);
    }
  }
}

void panels_store_line(const Panels *panels, const void *source, bool is_unsigned, size_t count,
                       MatrixStep start, MatrixStep step) {
  const uint8_t *bytes = source;
  size_t per_lane = rows_per_lane(panels->type);
  uint8_t flip = !is_unsigned ? 0 : panels->type == LW_INT4 ? 0x88 : 0x80;
  if (per_lane > 1 && step.column == 0 && step.row == 1 && start.row % per_lane == 0) {
    // Down a column, whole lanes are already in order.
    char *target = locate(panels, 8, start.column, start.row / per_lane * 4);
    for (; count >= per_lane; count -= per_lane, start.row += per_lane, bytes += 4) {
      uint32_t lane;
      memcpy(&lane, bytes, 4);
      lane ^= flip * 0x01010101u;
      memcpy(target, &lane, 4);
      target += PANEL_ROW_BYTES;
    }
  }
  switch (panels->type) {
  case LW_FLOAT32: store_elements(panels, 32, bytes, 0, count, start, step); break;
  case LW_INT8: store_elements(panels, 8, bytes, flip, count, start, step); break;
  case LW_INT4: store_elements(panels, 4, bytes, flip, count, start, step); break;
  default: store_elements(panels, 16, bytes, 0, count, start, step); break;
  }
}

void panels_compute_sums(const Panels *panels) {
  size_t columns = round_up(panels->columns, PANEL_COLUMNS);
  for (size_t column = 0; column < columns; column += FLOAT_LANES) {
    v128_t sum =
        wasm_i32x4_mul(load_zero_points(panels, column), wasm_i32x4_splat(-(int32_t)panels->depth));
    const char *lanes = locate(panels, 8, column, 0);
    for (size_t row = 0; row < panels->depth; row += 4, lanes += PANEL_ROW_BYTES)
      sum = wasm_i32x4_add(sum, wasm_i32x4_extadd_pairwise_i16x8(
                                    wasm_i16x8_extadd_pairwise_i8x16(wasm_v128_load(lanes))));
    wasm_v128_store(panels->sums + column, sum);
  }
}

ALWAYS_INLINE v128_t stored_at(v128_t lanes, unsigned bits, unsigned index) {
  return wasm_i32x4_shr(wasm_i32x4_shl(lanes, 32 - bits - index * bits), 32 - bits);
}

ALWAYS_INLINE v128_t expand_lanes(v128_t lanes, unsigned bits, unsigned index, v128_t zero_point,
                                  v128_t scale) {
  v128_t stored = stored_at(lanes, bits, index);
  return wasm_f32x4_mul(wasm_f32x4_convert_i32x4(wasm_i32x4_sub(stored, zero_point)), scale);
}

// Four columns, written with the row pitch of a panel.
ALWAYS_INLINE void expand_integers(const Panels *panels, unsigned bits, size_t column,
                                   float *output) {
  const unsigned per_lane = 32 / bits;
  const char *lanes = locate(panels, bits, column, 0);
  size_t index = column / PANEL_COLUMNS * panels->block_count * PANEL_COLUMNS + column % 8;
  for (size_t row = 0, depth = panels->depth; row < depth; index += PANEL_COLUMNS) {
    v128_t scale = wasm_v128_load(panels->scales + index);
    v128_t zero_point = load_zero_points(panels, index);
    size_t end = MIN(row + panels->block_depth, depth);
    for (; row + per_lane <= end; row += per_lane, lanes += PANEL_ROW_BYTES) {
      v128_t packed = wasm_v128_load(lanes);
      UNROLL for (unsigned i = 0; i < per_lane; i++) wasm_v128_store(
          output + i * PANEL_COLUMNS, expand_lanes(packed, bits, i, zero_point, scale));
      output += per_lane * PANEL_COLUMNS;
    }
    for (unsigned i = 0; row < end; i++, row++, output += PANEL_COLUMNS)
      wasm_v128_store(output, expand_lanes(wasm_v128_load(lanes), bits, i, zero_point, scale));
  }
}

static void expand_balanced(const Panels *panels, size_t first, size_t count, float *output) {
  const float *stored = (const float *)(panels->data + first * panels->panel_bytes);
  for (size_t panel = first; panel < first + count; panel++)
    for (size_t i = 0; i < 2 * panels->depth; i++, stored += FLOAT_LANES, output += FLOAT_LANES) {
      const float *scales = panels->scales + panel * PANEL_COLUMNS + i % 2 * FLOAT_LANES;
      wasm_v128_store(output, wasm_f32x4_mul(wasm_v128_load(stored), wasm_v128_load(scales)));
    }
}

void panels_expand(const Panels *panels, size_t first, size_t count, float *output) {
  size_t panel_floats = panels->depth * PANEL_COLUMNS;
  if (type_is_half(panels->type) && panels_serve_rows(panels)) {
    half_panels_expand(panels, first, count, output);
    return;
  }
  if (panels->pair_sums) {
    expand_balanced(panels, first, count, output);
    return;
  }
  if (type_is_float(panels->type)) {
    convert_elements(count * panel_floats, LW_FLOAT32, output, panels->type,
                     panels->data + first * panels->panel_bytes);
    return;
  }
  for (size_t half = 0; half < 2 * count; half++) {
    size_t column = first * PANEL_COLUMNS + half * FLOAT_LANES;
    float *target = output + half / 2 * panel_floats + half % 2 * FLOAT_LANES;
    if (panels->type == LW_INT8)
      expand_integers(panels, 8, column, target);
    else
      expand_integers(panels, 4, column, target);
  }
}

// Each block's sum is scale * (sum of input * stored - zero point * sum of input).
ALWAYS_INLINE void multiply_panel(const Panels *panels, unsigned bits, size_t panel,
                                  const float *row, float *output) {
  enum { CHAINS = 4 };
  const unsigned per_lane = 32 / bits;
  const char *lanes = panels->data + panel * panels->panel_bytes;
  size_t index = panel * panels->block_count * PANEL_COLUMNS;
  v128_t totals[2] = {zero_lanes(), zero_lanes()};
  for (const float *last = row + panels->depth; row != last; index += PANEL_COLUMNS) {
    const float *end = row + MIN(panels->block_depth, (size_t)(last - row));
    v128_t sums[2][CHAINS], input_sum = zero_lanes();
    UNROLL for (int i = 0; i < 2 * CHAINS; i++) sums[i / CHAINS][i % CHAINS] = zero_lanes();
    do {
      v128_t packed[2] = {wasm_v128_load(lanes), wasm_v128_load(lanes + VECTOR_BYTES)};
      UNROLL for (unsigned i = 0; i < per_lane; i++) {
        v128_t input = wasm_v128_load32_splat(row + i);
        if (i % FLOAT_LANES == 0) input_sum = wasm_f32x4_add(input_sum, wasm_v128_load(row + i));
        UNROLL for (int half = 0; half < 2; half++) sums[half][i % CHAINS] =
            multiply_add(wasm_f32x4_convert_i32x4(stored_at(packed[half], bits, i)), input,
                         sums[half][i % CHAINS]);
      }
      lanes += PANEL_ROW_BYTES;
    } while ((row += per_lane) != end);
    UNROLL for (size_t half = 0; half < 2; half++) {
      v128_t sum = wasm_f32x4_add(wasm_f32x4_add(sums[half][0], sums[half][1]),
                                  wasm_f32x4_add(sums[half][2], sums[half][3]));
      if (panels->zero_points)
        sum = wasm_f32x4_sub(sum, wasm_f32x4_mul(sum_across(input_sum),
                                                 wasm_f32x4_convert_i32x4(
                                                     load_zero_points(panels, index + half * 4))));
      totals[half] =
          multiply_add(sum, wasm_v128_load(panels->scales + index + half * 4), totals[half]);
    }
  }
  UNROLL for (size_t half = 0; half < 2; half++) wasm_v128_store(output + half * 4, totals[half]);
}

void panels_multiply_row(const Panels *panels, size_t first, size_t count, const float *row,
                         float *output, void *scratch) {
  if (RELAXED_SIMD && panels->type == LW_INT4) {
    nibble_panels_multiply(panels, first, count, row, output, scratch);
    return;
  }
  for (size_t panel = first; panel < first + count; panel++, output += PANEL_COLUMNS) {
    if (type_is_half(panels->type))
      half_panel_multiply(panels, panel, row, output);
    else if (RELAXED_SIMD || panels->type == LW_INT8)
      multiply_panel(panels, 8, panel, row, output);
    else
      multiply_panel(panels, 4, panel, row, output);
  }
}

static void read_half_column(const Panels *panels, size_t column, float *output) {
  enum { BATCH = 64 };
  uint16_t halves[BATCH + OVERREAD_BYTES / 2] = {0};
  for (size_t row = 0; row < panels->depth; row += BATCH) {
    size_t count = MIN(BATCH, panels->depth - row);
    for (size_t i = 0; i < count; i++) memcpy(&halves[i], locate(panels, 16, column, row + i), 2);
    convert_elements(count, LW_FLOAT32, output + row, panels->type, halves);
    for (size_t i = 0; i < count && panels->is_raised; i++) output[row + i] *= 1 / HALF_RAISE;
  }
}

static void read_integer_column(const Panels *panels, size_t column, float *output) {
  size_t index = column / PANEL_COLUMNS * panels->block_count * PANEL_COLUMNS + column % 8;
  for (size_t row = 0; row < panels->depth; index += PANEL_COLUMNS) {
    float scale = panels->scales[index];
    int zero_point = panels->zero_points ? panels->zero_points[index] : 0;
    for (size_t end = MIN(row + panels->block_depth, panels->depth); row < end; row++) {
      int stored = panels->type == LW_INT8
                       ? *(const int8_t *)locate(panels, 8, column, row)
                       : (int)integer_at(LW_INT4, locate(panels, 4, column, row), row % 2);
      output[row] = (float)(stored - zero_point) * scale;
    }
  }
}

static void read_float_column(const Panels *panels, size_t column, float *output) {
  const float *stored = (const float *)locate(panels, 32, column, 0);
  float scale = panels->scales ? panels->scales[column] : 1;
  for (size_t row = 0; row < panels->depth; row++)
    output[row] = stored[row * PANEL_COLUMNS] * scale;
}

void panels_read_column(const Panels *panels, size_t column, float *output) {
  if (type_is_half(panels->type))
    read_half_column(panels, column, output);
  else if (panels->type != LW_FLOAT32)
    read_integer_column(panels, column, output);
  else
    read_float_column(panels, column, output);
}

// Returns how many rows it did.
static size_t pack_full_panel(float *output, const float *source, size_t depth, MatrixStep stride) {
  if (stride.column == 1) {
    for (size_t row = 0; row < depth; row++, source += stride.row, output += PANEL_COLUMNS) {
      wasm_v128_store(output, wasm_v128_load(source));
      wasm_v128_store(output + 4, wasm_v128_load(source + 4));
    }
    return depth;
  }
  if (stride.row != 1) return 0;
  for (size_t half = 0; half < PANEL_COLUMNS; half += 4)
    for (size_t row = 0; row + 4 <= depth; row += 4) {
      v128_t block[4];
      UNROLL for (size_t i = 0; i < 4; i++) block[i] =
          wasm_v128_load(source + (half + i) * stride.column + row);
      transpose_4x4(block);
      UNROLL for (size_t i = 0; i < 4; i++)
          wasm_v128_store(output + (row + i) * PANEL_COLUMNS + half, block[i]);
    }
  return depth / 4 * 4;
}

void panels_from_strided(float *output, const float *source, size_t depth, size_t columns,
                         MatrixStep stride) {
  for (size_t column = 0; column < columns; column += PANEL_COLUMNS) {
    size_t width = MIN(PANEL_COLUMNS, columns - column);
    const float *first = source + column * stride.column;
    size_t row = width == PANEL_COLUMNS ? pack_full_panel(output, first, depth, stride) : 0;
    for (; row < depth; row++) {
      float *target = output + row * PANEL_COLUMNS;
      wasm_v128_store(target, wasm_f32x4_splat(0));
      wasm_v128_store(target + 4, wasm_f32x4_splat(0));
      for (size_t i = 0; i < width; i++) target[i] = first[row * stride.row + i * stride.column];
    }
    output += depth * PANEL_COLUMNS;
  }
}
