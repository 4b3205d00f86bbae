#include "kernels/pool.h"

#include <math.h>

#include "kernels/simd.h"

typedef enum Pooling { AVERAGE_FLOAT, MAX_FLOAT, MAX_INT8, MAX_UINT8 } Pooling;

// Enough independent vectors to hide the latency of a long window.
enum { WIDE_VECTORS = 4 };

ALWAYS_INLINE v128_t neutral(Pooling pooling) {
  if (pooling == MAX_FLOAT) return wasm_f32x4_splat(-INFINITY);
  return wasm_i8x16_splat(pooling == MAX_INT8 ? INT8_MIN : 0);
}

ALWAYS_INLINE v128_t combine(Pooling pooling, v128_t so_far, v128_t x) {
  switch (pooling) {
  case AVERAGE_FLOAT: return wasm_f32x4_add(so_far, x);
  // pmax keeps a NaN so far, and a new one sets every bit. f32x4.max is far slower on x86.
  case MAX_FLOAT: return wasm_v128_or(wasm_f32x4_pmax(so_far, x), wasm_f32x4_ne(x, x));
  case MAX_INT8: return wasm_i8x16_max(so_far, x);
  default: return wasm_u8x16_max(so_far, x);
  }
}

ALWAYS_INLINE v128_t finish(Pooling pooling, v128_t value, float scale) {
  return pooling == AVERAGE_FLOAT ? wasm_f32x4_mul(value, wasm_f32x4_splat(scale)) : value;
}

// Windows of side x side cells, unrolled.
ALWAYS_INLINE void pool_squares(Pooling pooling, PoolRun run, char *output, const char *input,
                                size_t side) {
  for (; run.pixels; run.pixels--, output += run.output_stride, input += run.window_stride) {
    for (size_t at = 0; at < run.channel_bytes; at += VECTOR_BYTES) {
      v128_t rows[3];
      UNROLL for (size_t y = 0; y < side; y++) {
        const char *row = input + at + y * run.cell_strides[1];
        rows[y] = wasm_v128_load(row);
        UNROLL for (size_t x = 1; x < side; x++) {
          rows[y] = combine(pooling, rows[y], wasm_v128_load(row + x * run.cell_strides[2]));
        }
        if (y) rows[0] = combine(pooling, rows[0], rows[y]);
      }
      store_up_to(output + at, finish(pooling, rows[0], run.scale), run.channel_bytes - at);
    }
  }
}

ALWAYS_INLINE void pool_vectors(Pooling pooling, const PoolRun *run, v128_t *values,
                                const char *input, size_t vectors) {
  UNROLL for (size_t i = 0; i < vectors; i++) values[i] = neutral(pooling);
  for (size_t z = 0; z < run->cells[0]; z++) {
    for (size_t y = 0; y < run->cells[1]; y++) {
      const char *cell = input + z * run->cell_strides[0] + y * run->cell_strides[1];
      for (size_t left = run->cells[2]; left; left--, cell += run->cell_strides[2]) {
        UNROLL for (size_t i = 0; i < vectors; i++) {
          values[i] = combine(pooling, values[i], wasm_v128_load(cell + i * VECTOR_BYTES));
        }
      }
    }
  }
  UNROLL for (size_t i = 0; i < vectors; i++) values[i] = finish(pooling, values[i], run->scale);
}

ALWAYS_INLINE void pool_any(Pooling pooling, PoolRun run, char *output, const char *input) {
  for (; run.pixels; run.pixels--, output += run.output_stride, input += run.window_stride) {
    v128_t values[WIDE_VECTORS];
    size_t at = 0;
    for (; at + sizeof values <= run.channel_bytes; at += sizeof values) {
      pool_vectors(pooling, &run, values, input + at, WIDE_VECTORS);
      UNROLL for (size_t i = 0; i < WIDE_VECTORS; i++) {
        wasm_v128_store(output + at + i * VECTOR_BYTES, values[i]);
      }
    }
    for (; at < run.channel_bytes; at += VECTOR_BYTES) {
      pool_vectors(pooling, &run, values, input + at, 1);
      store_up_to(output + at, values[0], run.channel_bytes - at);
    }
  }
}

ALWAYS_INLINE void pool(Pooling pooling, const PoolRun *run, char *output, const char *input) {
  size_t side = run->cells[0] == 1 && run->cells[1] == run->cells[2] ? run->cells[1] : 0;
  if (side == 2)
    pool_squares(pooling, *run, output, input, 2);
  else if (side == 3)
    pool_squares(pooling, *run, output, input, 3);
  else
    pool_any(pooling, *run, output, input);
}

void pool_average_float(const PoolRun *run, char *output, const char *input) {
  pool(AVERAGE_FLOAT, run, output, input);
}

void pool_max_float(const PoolRun *run, char *output, const char *input) {
  pool(MAX_FLOAT, run, output, input);
}

void pool_max_int8(const PoolRun *run, char *output, const char *input) {
  pool(MAX_INT8, run, output, input);
}

void pool_max_uint8(const PoolRun *run, char *output, const char *input) {
  pool(MAX_UINT8, run, output, input);
}

void track_maxima(size_t channels, int64_t *best, const float *image, int32_t pixel,
                  bool is_first) {
  for (size_t i = 0; i < channels; i++) {
    size_t leader = is_first ? (size_t)pixel : (size_t)best[i];
    float value = image[(size_t)pixel * channels + i], maximum = image[leader * channels + i];
    best[i] = value <= maximum || isnan(maximum) ? (int64_t)leader : pixel;
  }
}
