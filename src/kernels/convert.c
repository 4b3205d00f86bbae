// Vector loops take the narrow types to and from 32 bits, float32 to and from int32, and those two
// to and from 64 bits. Other pairs go through these in blocks, or else one element at a time.
#include "kernels/convert.h"

#include <string.h>

#include "base/sizes.h"
#include "kernels/bytes.h"
#include "kernels/vector_math.h"

// ---- Half precision, in the low halves of 32-bit lanes ----

ALWAYS_INLINE v128_t from_float16(v128_t half) {
  v128_t magnitude = wasm_i32x4_shl(wasm_v128_and(half, wasm_i32x4_splat(0x7fff)), 13);
  // Moves the exponent up until infinity's is 255, then scales the finite numbers back down.
  v128_t normal = wasm_i32x4_add(magnitude, LANES(0x1p97f));
  normal = wasm_f32x4_mul(normal, LANES(0x1p-112f));
  // A denormal's bits become the fraction of 2^-14, which is then taken away.
  v128_t least_normal = LANES(0x1p-14f);
  v128_t denormal = wasm_f32x4_sub(wasm_v128_or(magnitude, least_normal), least_normal);
  v128_t is_denormal = wasm_i32x4_lt(magnitude, LANES(0x1p-126f));
  return copy_sign(select_lanes(is_denormal, denormal, normal), wasm_i32x4_shl(half, 16));
}

ALWAYS_INLINE v128_t to_float16(v128_t x) {
  v128_t magnitude = wasm_f32x4_pmin(wasm_f32x4_abs(x), LANES(0x1p16f));
  // Adding 2^13 times the leading bit rounds to eleven bits, and leaves them in the sum's low end.
  v128_t leading = wasm_i32x4_max(wasm_v128_and(magnitude, LANES(INFINITY)), LANES(0x1p-14f));
  v128_t offset = wasm_f32x4_mul(leading, LANES(0x1p13f));
  v128_t significand = wasm_i32x4_sub(wasm_f32x4_add(magnitude, offset), offset);
  v128_t exponent = wasm_u32x4_shr(wasm_i32x4_sub(leading, LANES(0x1p-14f)), 13);
  v128_t half = select_lanes(wasm_f32x4_ne(x, x), wasm_i32x4_splat(0x7e00),
                             wasm_i32x4_add(exponent, significand));
  return wasm_v128_or(half, wasm_u32x4_shr(wasm_v128_and(x, LANES(-0.0f)), 16));
}

ALWAYS_INLINE v128_t to_bfloat16(v128_t x) {
  v128_t is_odd = wasm_u32x4_shr(wasm_i32x4_shl(x, 15), 31);
  v128_t rounded = wasm_i32x4_add(x, wasm_i32x4_add(is_odd, wasm_i32x4_splat(0x7fff)));
  return wasm_u32x4_shr(select_lanes(wasm_f32x4_ne(x, x), LANES(NAN), rounded), 16);
}

// ---- To and from 32 bits ----

// The 32-bit type that holds every value of a narrower one; otherwise the type itself.
static Type widened(Type type) {
  return type_size(type) >= 4 ? type : type_is_half(type) ? LW_FLOAT32 : LW_INT32;
}

// Four elements as widened(type). float32 and int32 become each other.
ALWAYS_INLINE v128_t load_widened(Type type, const void *input) {
  switch (type) {
  case LW_FLOAT32: return wasm_i32x4_trunc_sat_f32x4(wasm_v128_load(input));
  case LW_INT32: return wasm_f32x4_convert_i32x4(wasm_v128_load(input));
  case LW_FLOAT16: return from_float16(wasm_u32x4_load16x4(input));
  case LW_BFLOAT16: return wasm_i32x4_shl(wasm_u32x4_load16x4(input), 16);
  case LW_INT16: return wasm_i32x4_load16x4(input);
  case LW_UINT16: return wasm_u32x4_load16x4(input);
  case LW_INT8: return wasm_i32x4_extend_low_i16x8(wasm_i16x8_load8x8(input));
  default: return wasm_u32x4_extend_low_u16x8(wasm_u16x8_load8x8(input));
  }
}

ALWAYS_INLINE void widen_from(Type type, size_t count, char *output, const char *input) {
  for (size_t i = 0; i < count; i += FLOAT_LANES)
    store_up_to(output + 4 * i, load_widened(type, input + i * type_size(type)), 4 * (count - i));
}

static void widen(size_t count, void *output, Type from, const void *input) {
  switch (from) {
  case LW_FLOAT32: widen_from(LW_FLOAT32, count, output, input); break;
  case LW_INT32: widen_from(LW_INT32, count, output, input); break;
  case LW_FLOAT16: widen_from(LW_FLOAT16, count, output, input); break;
  case LW_BFLOAT16: widen_from(LW_BFLOAT16, count, output, input); break;
  case LW_INT16: widen_from(LW_INT16, count, output, input); break;
  case LW_UINT16: widen_from(LW_UINT16, count, output, input); break;
  case LW_INT8: widen_from(LW_INT8, count, output, input); break;
  default: widen_from(LW_UINT8, count, output, input); break;
  }
}

// Integers wrap. For bool, `significant` masks the bits that make an element true.
ALWAYS_INLINE void narrow_to(Type type, size_t count, char *output, const char *input,
                             v128_t significant) {
  size_t size = type_size(type);
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t x = wasm_v128_load(input + 4 * i);
    if (type == LW_FLOAT16) x = to_float16(x);
    if (type == LW_BFLOAT16) x = to_bfloat16(x);
    if (type == LW_BOOL) x = wasm_u32x4_min(wasm_v128_and(x, significant), wasm_i32x4_splat(1));
    x = size == 2 ? wasm_i16x8_shuffle(x, x, 0, 2, 4, 6, 0, 2, 4, 6)
                  : wasm_i8x16_shuffle(x, x, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12);
    store_piece(output + i * size, x, FLOAT_LANES * size, (count - i) * size);
  }
}

static void narrow(size_t count, Type to, void *output, Type from, const void *input) {
  v128_t significant = wasm_i32x4_splat(from == LW_FLOAT32 ? INT32_MAX : -1);
  switch (to) {
  case LW_FLOAT16: narrow_to(LW_FLOAT16, count, output, input, significant); break;
  case LW_BFLOAT16: narrow_to(LW_BFLOAT16, count, output, input, significant); break;
  case LW_BOOL: narrow_to(LW_BOOL, count, output, input, significant); break;
  case LW_INT8:
  case LW_UINT8: narrow_to(LW_UINT8, count, output, input, significant); break;
  default: narrow_to(LW_UINT16, count, output, input, significant); break;
  }
}

// ---- Between 32 and 64 bits ----

// These take a multiple of four elements, and read no further.
ALWAYS_INLINE void lengthen(bool are_floats, size_t count, char *output, const char *input) {
  for (; count; count -= FLOAT_LANES, input += VECTOR_BYTES, output += 2 * VECTOR_BYTES) {
    v128_t x = wasm_v128_load(input);
    UNROLL for (int half = 0; half < 2; half++, x = swap_halves(x)) {
      wasm_v128_store(output + half * VECTOR_BYTES, are_floats ? wasm_f64x2_promote_low_f32x4(x)
                                                               : wasm_i64x2_extend_low_i32x4(x));
    }
  }
}

ALWAYS_INLINE void shorten(bool are_floats, size_t count, char *output, const char *input) {
  for (; count; count -= FLOAT_LANES, input += 2 * VECTOR_BYTES, output += VECTOR_BYTES) {
    v128_t low = wasm_v128_load(input), high = wasm_v128_load(input + VECTOR_BYTES);
    wasm_v128_store(output, are_floats
                                ? wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(low),
                                                     wasm_f32x4_demote_f64x2_zero(high), 0, 2)
                                : wasm_i32x4_shuffle(low, high, 0, 2, 4, 6));
  }
}

// From float32 to int64 by way of int32. Returns false if any element was too large for that.
static bool truncate_small(size_t count, int64_t *output, const float *input) {
  v128_t is_large = zero_lanes();
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t x = wasm_v128_load(input + i), words = wasm_i32x4_trunc_sat_f32x4(x);
    is_large = wasm_v128_or(is_large, wasm_f32x4_ge(wasm_f32x4_abs(x), LANES(0x1p31f)));
    wasm_v128_store(output + i, wasm_i64x2_extend_low_i32x4(words));
    wasm_v128_store(output + i + 2, wasm_i64x2_extend_high_i32x4(words));
  }
  return !wasm_v128_any_true(is_large);
}

// ---- Between any types of 32 and 64 bits, and from those to bool ----

static void store_integer(Type to, void *output, size_t i, uint64_t x, bool is_signed) {
  switch (to) {
  case LW_FLOAT32: ((float *)output)[i] = is_signed ? (float)(int64_t)x : (float)x; break;
  case LW_FLOAT64: ((double *)output)[i] = is_signed ? (double)(int64_t)x : (double)x; break;
  case LW_BOOL: ((uint8_t *)output)[i] = x != 0; break;
  case LW_INT32:
  case LW_UINT32: ((uint32_t *)output)[i] = (uint32_t)x; break;
  default: ((uint64_t *)output)[i] = x; break;
  }
}

// Truncates and saturates, and makes NaN zero, as the vector conversion does.
static uint64_t real_to_integer(Type to, double x) {
  if (x != x) return 0;
  if (to == LW_INT32) x = MIN(MAX(x, INT32_MIN), INT32_MAX);
  if (to == LW_UINT64) return x < 0x1p64 ? (uint64_t)MAX(x, 0) : UINT64_MAX;
  return x < 0x1p63 ? (uint64_t)(int64_t)MAX(x, -0x1p63) : INT64_MAX;
}

static void store_real(Type to, void *output, size_t i, double x) {
  if (to == LW_FLOAT32)
    ((float *)output)[i] = (float)x;
  else if (to == LW_FLOAT64)
    ((double *)output)[i] = x;
  else
    store_integer(to, output, i, to == LW_BOOL ? x != 0 : real_to_integer(to, x), true);
}

// Converts a multiple of four elements of the pairs that models use. Returns false if it has not.
static bool convert_common(size_t count, Type to, void *output, Type from, const void *input) {
  const int64_t *integers = input;
  if (from == LW_INT32 && (to == LW_INT64 || to == LW_UINT64))
    lengthen(false, count, output, input);
  else if (from == LW_FLOAT32 && to == LW_FLOAT64)
    lengthen(true, count, output, input);
  else if (from == LW_FLOAT64 && to == LW_FLOAT32)
    shorten(true, count, output, input);
  else if (from == LW_INT64 && (to == LW_INT32 || to == LW_UINT32))
    shorten(false, count, output, input);
  else if (from == LW_INT64 && to == LW_FLOAT32)
    for (size_t i = 0; i < count; i++) ((float *)output)[i] = (float)integers[i];
  else if (from == LW_INT64 && to == LW_BOOL)
    for (size_t i = 0; i < count; i++) ((uint8_t *)output)[i] = integers[i] != 0;
  else if (from == LW_FLOAT32 && to == LW_INT64)
    return truncate_small(count, output, input);
  else
    return false;
  return true;
}

static void convert_long(size_t count, Type to, void *output, Type from, const void *input) {
  size_t whole = count - count % FLOAT_LANES;
  for (size_t i = convert_common(whole, to, output, from, input) ? whole : 0; i < count; i++) {
    if (type_is_float(from))
      store_real(to, output, i,
                 from == LW_FLOAT32 ? ((const float *)input)[i] : ((const double *)input)[i]);
    else
      store_integer(to, output, i, (uint64_t)integer_at(from, input, i), from != LW_UINT64);
  }
}

// ---- Any pair ----

static void convert_through(Type middle, size_t count, Type to, char *output, Type from,
                            const char *input) {
  enum { BLOCK = 256 };
  v128_t block[BLOCK / FLOAT_LANES];
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t length = MIN(count - done, (size_t)BLOCK);
    convert_elements(length, middle, block, from, input + done * type_size(from));
    convert_elements(length, to, output + done * type_size(to), middle, block);
  }
}

static bool is_lane_type(Type type) {
  return type == LW_FLOAT32 || type == LW_INT32;
}

void convert_elements(size_t count, Type to, void *output, Type from, const void *input) {
  bool are_integers = type_is_integer(to) && type_is_integer(from);
  if (to == from || (are_integers && type_size(to) == type_size(from)))
    memmove(output, input, count * type_size(to));
  else if (to == widened(from) || (is_lane_type(to) && is_lane_type(from)))
    widen(count, output, from, input);
  else if (from != widened(from))
    convert_through(widened(from), count, to, output, from, input);
  else if (from == widened(to) || (to == LW_BOOL && from == LW_FLOAT32))
    narrow(count, to, output, from, input);
  else if (to != widened(to) && to != LW_BOOL)
    convert_through(widened(to), count, to, output, from, input);
  else
    convert_long(count, to, output, from, input);
}
