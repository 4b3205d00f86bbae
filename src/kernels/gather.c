#include "kernels/gather.h"

#include "kernels/bytes.h"

// Resolves single indices a vector at a time, until one is out of range. Returns how many it did.
static size_t resolve_vectors(size_t count, int32_t *positions, Type type, const char *indices,
                              int32_t length) {
  v128_t lengths = wasm_i32x4_splat(length);
  size_t done = 0;
  for (; done + FLOAT_LANES <= count; done += FLOAT_LANES, indices += VECTOR_BYTES) {
    v128_t index = wasm_v128_load(indices), high = wasm_i32x4_shr(index, 31);
    if (type == LW_INT64) {
      v128_t next = wasm_v128_load(indices += VECTOR_BYTES);
      high = wasm_i32x4_shuffle(index, next, 1, 3, 5, 7);
      index = wasm_i32x4_shuffle(index, next, 0, 2, 4, 6);
    }
    v128_t sign = wasm_i32x4_shr(index, 31);
    index = wasm_i32x4_add(index, wasm_v128_and(sign, lengths));
    if (wasm_v128_any_true(wasm_v128_or(wasm_v128_xor(high, sign), wasm_u32x4_ge(index, lengths))))
      break;
    wasm_v128_store(positions + done, index);
  }
  return done;
}

bool resolve_indices(size_t count, int32_t *positions, Type type, const void *indices, size_t width,
                     const int32_t *dims, int64_t *bad) {
  size_t done = width == 1 ? resolve_vectors(count, positions, type, indices, *dims) : 0;
  for (size_t i = done, at = done; i < count; i++) {
    int32_t position = 0;
    for (size_t axis = 0; axis < width; axis++, at++) {
      int64_t index =
          type == LW_INT32 ? ((const int32_t *)indices)[at] : ((const int64_t *)indices)[at];
      int64_t from_start = index < 0 ? index + dims[axis] : index;
      if ((uint64_t)from_start >= (uint64_t)dims[axis]) {
        *bad = index;
        return false;
      }
      position = position * dims[axis] + (int32_t)from_start;
    }
    positions[i] = position;
  }
  return true;
}

void spread_positions(size_t count, int32_t *positions, size_t scale, size_t first, size_t step) {
  v128_t scales = wasm_i32x4_splat((int32_t)scale), steps = wasm_i32x4_splat((int32_t)step);
  v128_t offsets = wasm_i32x4_add(wasm_i32x4_splat((int32_t)first),
                                  wasm_i32x4_mul(steps, wasm_i32x4_const(0, 1, 2, 3)));
  size_t i = 0;
  for (steps = wasm_i32x4_shl(steps, 2); i + FLOAT_LANES <= count; i += FLOAT_LANES) {
    v128_t scaled = wasm_i32x4_mul(wasm_v128_load(positions + i), scales);
    wasm_v128_store(positions + i, wasm_i32x4_add(scaled, offsets));
    offsets = wasm_i32x4_add(offsets, steps);
  }
  // A last vector would read positions that another thread is writing.
  for (; i < count; i++) positions[i] = (int32_t)((size_t)positions[i] * scale + first + i * step);
}

size_t list_true(size_t count, const uint8_t *mask, int64_t *positions) {
  size_t found = 0;
  for (size_t at = 0; at < count; at += VECTOR_BYTES) {
    uint32_t bits =
        wasm_i8x16_bitmask(wasm_i8x16_ne(wasm_v128_load(mask + at), wasm_i8x16_splat(0)));
    if (count - at < VECTOR_BYTES) bits &= (1u << (count - at)) - 1;
    found += (size_t)__builtin_popcount(bits);
    for (; positions && bits; bits &= bits - 1) *positions++ = (int64_t)at + __builtin_ctz(bits);
  }
  return found;
}

// `size` is the unit's, or 0 for any.
ALWAYS_INLINE void move_sized(Units units, size_t count, char *to, const char *from,
                              const int32_t *positions, bool scatters, size_t size) {
  for (size_t i = 0; i < count; i++) {
    size_t position = (size_t)positions[i];
    char *out = to + (scatters ? position : i) * units.to_stride;
    const char *in = from + (scatters ? i : position) * units.from_stride;
    if (size)
      memcpy(out, in, size);
    else
      copy_run(out, in, units.bytes);
  }
}

void gather_units(const Units *units, size_t count, char *to, const char *from,
                  const int32_t *positions) {
  switch (units->bytes) {
  case 1: move_sized(*units, count, to, from, positions, false, 1); break;
  case 4: move_sized(*units, count, to, from, positions, false, 4); break;
  case 8: move_sized(*units, count, to, from, positions, false, 8); break;
  default: move_sized(*units, count, to, from, positions, false, 0);
  }
}

void gather_lines(const Lines *lines, size_t count, char *to, const char *from,
                  const int32_t *line_positions) {
  const Units *units = &lines->units;
  const int32_t *positions = lines->positions;
  size_t begin = lines->run_begin, end = lines->run_end, bytes = units->bytes;
  for (size_t i = 0; i < count; i++, to += lines->to_stride) {
    // Upsampling repeats lines, and copying one is faster than gathering it again.
    if (i && line_positions[i] == line_positions[i - 1] && units->to_stride == bytes) {
      copy_bytes(to, to - lines->to_stride, lines->length * bytes);
      continue;
    }
    const char *line = from + (size_t)line_positions[i] * lines->from_stride;
    if (begin) gather_units(units, begin, to, line, positions);
    copy_run(to + begin * bytes, line + (size_t)positions[begin] * bytes, (end - begin) * bytes);
    gather_units(units, lines->length - end, to + end * units->to_stride, line, positions + end);
  }
}

void scatter_units(const Units *units, size_t count, char *to, const char *from,
                   const int32_t *positions) {
  if (units->bytes == 4)
    move_sized(*units, count, to, from, positions, true, 4);
  else
    move_sized(*units, count, to, from, positions, true, 0);
}

void copy_bytes(char *to, const char *from, size_t bytes) {
  copy_run(to, from, bytes);
}
