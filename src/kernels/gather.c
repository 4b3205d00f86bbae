#include "kernels/gather.h"

#include "kernels/bytes.h"

ALWAYS_INLINE bool resolve(size_t count, int32_t *positions, Type type, const void *indices,
                           size_t width, const int32_t *dims, int64_t *bad) {
  const int32_t *narrow = indices;
  const int64_t *wide = indices;
  for (size_t i = 0; i < count; i++) {
    int32_t position = 0;
    for (size_t axis = 0; axis < width; axis++) {
      int64_t index = type == LW_INT32 ? *narrow++ : *wide++;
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

bool resolve_indices(size_t count, int32_t *positions, Type type, const void *indices, size_t width,
                     const int32_t *dims, int64_t *bad) {
  if (width != 1) return resolve(count, positions, type, indices, width, dims, bad);
  int32_t length = *dims;
  return type == LW_INT32 ? resolve(count, positions, LW_INT32, indices, 1, &length, bad)
                          : resolve(count, positions, LW_INT64, indices, 1, &length, bad);
}

void spread_positions(size_t count, int32_t *positions, size_t scale, size_t first, size_t step) {
  for (size_t i = 0; i < count; i++, first += step)
    positions[i] = (int32_t)((size_t)positions[i] * scale + first);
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
