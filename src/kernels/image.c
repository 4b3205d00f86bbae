// Nothing here is a relaxed instruction, so a picture gives the same tensor in every build.
#include "kernels/image.h"

#include "kernels/simd.h"

ALWAYS_INLINE v128_t scale_and_add(v128_t x, v128_t scale, v128_t addend) {
  return wasm_f32x4_add(wasm_f32x4_mul(x, scale), addend);
}

// This pass reads the whole picture, so it takes two rows at a time through the integer dot
// product.
void blend_image_rows(size_t width, float *output, const uint8_t *pixels, size_t row_bytes,
                      FilterSpan span) {
  pixels += (size_t)span.first * row_bytes;
  for (size_t x = 0; x < width * RGBA; x += VECTOR_BYTES) {
    v128_t sums[4] = {0};
    for (int32_t tap = 0; tap < span.count; tap += 2) {
      const uint8_t *source = pixels + (size_t)tap * row_bytes + x;
      v128_t upper = wasm_v128_load(source);
      v128_t lower = wasm_v128_load(tap + 1 < span.count ? source + row_bytes : source);
      v128_t weights = wasm_v128_load32_splat(span.weights + tap);
      v128_t left =
          wasm_i8x16_shuffle(upper, lower, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      v128_t right = wasm_i8x16_shuffle(upper, lower, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                        14, 30, 15, 31);
      v128_t pairs[4] = {wasm_u16x8_extend_low_u8x16(left), wasm_u16x8_extend_high_u8x16(left),
                         wasm_u16x8_extend_low_u8x16(right), wasm_u16x8_extend_high_u8x16(right)};
      UNROLL for (int i = 0; i < 4; i++) {
        sums[i] = wasm_i32x4_add(sums[i], wasm_i32x4_dot_i16x8(pairs[i], weights));
      }
    }
    UNROLL for (size_t i = 0; i < 4; i++) {
      v128_t pixel = wasm_f32x4_convert_i32x4(sums[i]);
      wasm_v128_store(output + x + i * RGBA,
                      wasm_f32x4_mul(pixel, wasm_f32x4_splat(1.0f / FILTER_UNIT)));
    }
  }
}

void blend_image_columns(size_t width, float *output, const float *row, const FilterSpan *spans) {
  for (size_t x = 0; x < width; x++) {
    FilterSpan span = spans[x];
    const float *source = row + (size_t)span.first * RGBA;
    v128_t sum = wasm_f32x4_splat(0);
    for (int32_t tap = 0; tap < span.count; tap++, source += RGBA) {
      v128_t weight = wasm_f32x4_convert_i32x4(wasm_i32x4_splat(span.weights[tap]));
      sum = scale_and_add(wasm_v128_load(source), weight, sum);
    }
    wasm_v128_store(output + x * RGBA, wasm_f32x4_mul(sum, wasm_f32x4_splat(1.0f / FILTER_UNIT)));
  }
}

// ITU-R 601, written round green so that a grey pixel keeps its exact value.
ALWAYS_INLINE v128_t luma(v128_t red, v128_t green, v128_t blue) {
  v128_t sum = scale_and_add(wasm_f32x4_sub(red, green), wasm_f32x4_splat(0.299f), green);
  return scale_and_add(wasm_f32x4_sub(blue, green), wasm_f32x4_splat(0.114f), sum);
}

void store_image_row(size_t width, float *output, const float *row, const PixelFormat *format) {
  const size_t channels = (size_t)format->channels, plane_stride = format->plane_stride;
  for (size_t x = 0; x < width; x += FLOAT_LANES) {
    v128_t block[4];
    UNROLL for (size_t i = 0; i < 4; i++) {
      block[i] = wasm_v128_load(row + (x + i) * RGBA);
    }
    transpose_4x4(block);
    v128_t red = block[0];
    if (channels == 1) {
      block[0] = luma(red, block[1], block[2]);
    } else if (format->blue_first) {
      block[0] = block[2];
      block[2] = red;
    }
    UNROLL for (size_t i = 0; i < 4; i++) {
      block[i] = scale_and_add(block[i], wasm_v128_load32_splat(&format->scale[i]),
                               wasm_v128_load32_splat(&format->bias[i]));
    }

    const size_t remaining = width - x;
    if (plane_stride || channels == 1) {
      UNROLL for (size_t i = 0; i < 4; i++) {
        if (i < channels)
          store_up_to(output + i * plane_stride + x, block[i], remaining * sizeof(float));
      }
    } else {
      // With three channels, each pixel overwrites the spare lane of the one before.
      transpose_4x4(block);
      UNROLL for (size_t i = 0; i < 4; i++) {
        if (i < remaining)
          store_up_to(output + (x + i) * channels, block[i],
                      (remaining - i) * channels * sizeof(float));
      }
    }
  }
}
