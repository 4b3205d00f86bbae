// Signed elements are read and written as unsigned ones with the sign bit flipped, so that one loop
// serves both.
#include "kernels/quantize.h"

#include "kernels/convert.h"
#include "kernels/vector_math.h"

static v128_t sign_bits(Type type) {
  return wasm_u16x8_splat(type == LW_INT8 ? 0x8080 : type == LW_INT16 ? 0x8000 : 0);
}

// ---- Reading ----

// Sixteen bits placed under the exponent of 2^23 are that float plus their value, so a shuffle and
// one subtraction both convert an element and take away its zero point.
typedef struct Reader {
  v128_t sign_bits, origin, scale;
} Reader;

static Reader make_reader(Type type, float scale, int32_t zero_point) {
  float origin = 0x1p23f + (float)zero_point - (float)type_lowest(type);
  return (Reader){sign_bits(type), wasm_f32x4_splat(origin), wasm_f32x4_splat(scale)};
}

ALWAYS_INLINE void center_words(v128_t words, v128_t origin, v128_t centered[2]) {
  v128_t exponents = LANES(0x1.0096p23f); // 0x4b00 in every 16 bits.
  centered[0] = wasm_i16x8_shuffle(words, exponents, 0, 8, 1, 9, 2, 10, 3, 11);
  centered[1] = wasm_i16x8_shuffle(words, exponents, 4, 12, 5, 13, 6, 14, 7, 15);
  UNROLL for (int i = 0; i < 2; i++) centered[i] = wasm_f32x4_sub(centered[i], origin);
}

// One vector of elements less their zero point, as 4 / size vectors of floats.
ALWAYS_INLINE void read_centered(const Reader *reader, const void *input, size_t size,
                                 v128_t centered[4]) {
  v128_t stored = wasm_v128_xor(wasm_v128_load(input), reader->sign_bits);
  if (size == 2) {
    center_words(stored, reader->origin, centered);
  } else {
    center_words(wasm_u16x8_extend_low_u8x16(stored), reader->origin, centered);
    center_words(wasm_u16x8_extend_high_u8x16(stored), reader->origin, centered + 2);
  }
}

ALWAYS_INLINE void dequantize_sized(size_t count, float *output, const char *input, Reader reader,
                                    size_t size) {
  const size_t group = VECTOR_BYTES / size;
  float last[VECTOR_BYTES];
  for (size_t done = 0; done < count; done += group) {
    float *target = count - done >= group ? output + done : last;
    v128_t centered[4];
    read_centered(&reader, input + done * size, size, centered);
    UNROLL for (size_t i = 0; i < group / FLOAT_LANES; i++)
        wasm_v128_store(target + i * FLOAT_LANES, wasm_f32x4_mul(centered[i], reader.scale));
  }
  for (size_t i = 0; i < count % group; i++) output[count - count % group + i] = last[i];
}

void dequantize_elements(size_t count, float *output, Type from, const void *input, float scale,
                         int32_t zero_point) {
  Reader reader = make_reader(from, scale, zero_point);
  if (type_size(from) == 1)
    dequantize_sized(count, output, input, reader, 1);
  else
    dequantize_sized(count, output, input, reader, 2);
}

// ---- Writing ----

typedef struct Writer {
  v128_t sign_bits;
  v128_t origin; // The bits of ROUNDING_BIAS, less the zero point.
} Writer;

static Writer make_writer(Type type, int32_t zero_point) {
  v128_t unsigned_zero_point = wasm_i32x4_splat(zero_point - type_lowest(type));
  return (Writer){sign_bits(type), wasm_i32x4_sub(LANES(ROUNDING_BIAS), unsigned_zero_point)};
}

// Rounds 4 / size vectors of floats, which are below 2^22, to one of saturated unsigned elements.
ALWAYS_INLINE v128_t round_and_pack(const Writer *writer, const v128_t real[4], size_t size) {
  v128_t words[4], bias = LANES(ROUNDING_BIAS);
  UNROLL for (size_t i = 0; i < 4 / size; i++) words[i] =
      wasm_i32x4_sub(wasm_f32x4_add(real[i], bias), writer->origin);
  if (size == 2) return wasm_u16x8_narrow_i32x4(words[0], words[1]);
  return wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(words[0], words[1]),
                                 wasm_i16x8_narrow_i32x4(words[2], words[3]));
}

// It divides, as both formats do: a reciprocal would move exact ties.
ALWAYS_INLINE void quantize_sized(size_t count, char *output, const float *input, v128_t scale,
                                  Writer writer, bool ties_away, size_t size) {
  const v128_t low = LANES(-0x1p17f), high = LANES(0x1p17f);
  for (size_t done = 0; done < count; done += VECTOR_BYTES / size) {
    v128_t real[4];
    UNROLL for (size_t i = 0; i < 4 / size; i++) {
      v128_t x = wasm_f32x4_div(wasm_v128_load(input + done + i * FLOAT_LANES), scale);
      // In this order of operands, NaN becomes the lowest value.
      x = wasm_f32x4_pmin(high, wasm_f32x4_pmax(low, x));
      // With its last bit set a tie is no longer one, and no other number crosses a half.
      real[i] = wasm_v128_or(x, wasm_i32x4_splat(ties_away));
    }
    v128_t stored = wasm_v128_xor(round_and_pack(&writer, real, size), writer.sign_bits);
    store_up_to(output + done * size, stored, (count - done) * size);
  }
}

void quantize_elements(size_t count, Type to, void *output, const float *input, float scale,
                       int32_t zero_point, bool ties_away) {
  Writer writer = make_writer(to, zero_point);
  if (type_size(to) == 1)
    quantize_sized(count, output, input, wasm_f32x4_splat(scale), writer, ties_away, 1);
  else
    quantize_sized(count, output, input, wasm_f32x4_splat(scale), writer, ties_away, 2);
}

// ---- From 8 bits to 8 bits ----

static Reader term_reader(const QuantizedTerm *term) {
  return make_reader(term->type, term->multiplier, term->zero_point);
}

ALWAYS_INLINE void sum_terms(size_t count, char *output, const void *const *inputs,
                             const QuantizedSum *sum, int term_count) {
  const char *a = inputs[0], *b = inputs[term_count - 1];
  Reader first = term_reader(&sum->terms[0]), second = term_reader(&sum->terms[term_count - 1]);
  Writer writer = make_writer(sum->type, sum->zero_point);
  v128_t low = wasm_u8x16_splat((uint8_t)(sum->low - type_lowest(sum->type)));
  v128_t high = wasm_u8x16_splat((uint8_t)(sum->high - type_lowest(sum->type)));
  for (size_t done = 0; done < count; done += VECTOR_BYTES) {
    v128_t real[4], other[4];
    read_centered(&first, a + done, 1, real);
    UNROLL for (int i = 0; i < 4; i++) real[i] = wasm_f32x4_mul(real[i], first.scale);
    if (term_count == 2) {
      read_centered(&second, b + done, 1, other);
      UNROLL for (int i = 0; i < 4; i++) real[i] = multiply_add(other[i], second.scale, real[i]);
    }
    v128_t stored = wasm_u8x16_min(wasm_u8x16_max(round_and_pack(&writer, real, 1), low), high);
    store_up_to(output + done, wasm_v128_xor(stored, writer.sign_bits), count - done);
  }
}

void sum_quantized(size_t count, void *output, const void *const *inputs, const QuantizedSum *sum) {
  if (sum->term_count == 2)
    sum_terms(count, output, inputs, sum, 2);
  else
    sum_terms(count, output, inputs, sum, 1);
}

void flip_sign_bits(size_t count, void *output, const void *input) {
  v128_t bits = LANES(-0x1.0101p-126f); // 0x80 in every byte.
  for (size_t done = 0; done < count; done += VECTOR_BYTES)
    store_up_to((char *)output + done,
                wasm_v128_xor(wasm_v128_load((const char *)input + done), bits), count - done);
}

// Scalar loads beat sixteen rounds of swizzles.
void look_up_bytes(size_t count, uint8_t *output, const uint8_t *input, const uint8_t table[256]) {
  enum { GROUP = 8 };
  for (; count >= GROUP; count -= GROUP, input += GROUP, output += GROUP)
    UNROLL for (int i = 0; i < GROUP; i++) output[i] = table[input[i]];
  for (size_t i = 0; i < count; i++) output[i] = table[input[i]];
}

// ---- Ranges ----

// As unsigned integers, negative floats are the greatest and grow with their size; as signed ones
// positive floats do. NaN is beyond infinity on one side or the other.
Range find_range(size_t count, const float *input) {
  v128_t low = LANES(-0.0f), high = zero_lanes();
  for (; count >= 2 * FLOAT_LANES; count -= 2 * FLOAT_LANES, input += 2 * FLOAT_LANES) {
    v128_t a = wasm_v128_load(input), b = wasm_v128_load(input + FLOAT_LANES);
    low = wasm_u32x4_max(low, wasm_u32x4_max(a, b));
    high = wasm_i32x4_max(high, wasm_i32x4_max(a, b));
  }
  for (size_t i = 0; i < count; i++) {
    low = wasm_u32x4_max(low, wasm_v128_load32_splat(input + i));
    high = wasm_i32x4_max(high, wasm_v128_load32_splat(input + i));
  }
  low = wasm_u32x4_max(low, swap_halves(low));
  high = wasm_i32x4_max(high, swap_halves(high));
  Range range = {wasm_f32x4_extract_lane(wasm_u32x4_max(low, swap_neighbours(low)), 0),
                 wasm_f32x4_extract_lane(wasm_i32x4_max(high, swap_neighbours(high)), 0)};
  return range.low <= range.high ? range : (Range){NAN, NAN};
}
