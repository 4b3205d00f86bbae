// The strided copy and the gathers, against loops that move one element at a time.
#include "kernels/copy.h"

#include <string.h>

#include "base/sizes.h"
#include "check.h"
#include "kernels/gather.h"

static const size_t element_sizes[] = {1, 2, 4, 8};

static void copy_plainly(char *to, const char *from, const CopyAxis *axes, int rank, size_t size) {
  if (rank == 0) {
    memcpy(to, from, size);
    return;
  }
  for (size_t i = 0; i < axes->count; i++)
    copy_plainly(to + (ptrdiff_t)i * axes->to, from + (ptrdiff_t)i * axes->from, axes + 1, rank - 1,
                 size);
}

// Strides are given in elements. Items run in random ranges from the last to the first, and the
// gaps in the destination must keep their bytes.
static void check_copy(const CopyAxis *given, int rank, size_t size) {
  CopyAxis axes[MAX_COPY_AXES];
  size_t to_bytes = size, from_bytes = size, first = 0;
  for (int i = 0; i < rank; i++) {
    axes[i] =
        (CopyAxis){given[i].count, given[i].from * (ptrdiff_t)size, given[i].to * (ptrdiff_t)size};
    size_t reach = (axes[i].count - 1) * (size_t)MAX(axes[i].from, -axes[i].from);
    from_bytes += reach;
    if (axes[i].from < 0) first += reach;
    to_bytes += (axes[i].count - 1) * (size_t)axes[i].to;
  }
  const char *from = (char *)random_bytes(from_bytes) + first;
  char *actual = guarded(to_bytes), *expected = guarded(to_bytes);
  copy_plainly(expected, from, axes, rank, size);

  Copy copy;
  copy_plan(&copy, axes, rank, size);
  for (size_t end = copy.items, begin; end; end = begin) {
    begin = (size_t)random_int(0, (int32_t)end - 1);
    copy_items(&copy, actual, from, begin, end);
  }
  CHECK_BYTES(actual, expected, to_bytes);
  release_buffers();
}

static void check_matrix(size_t rows, size_t columns, ptrdiff_t row_step, ptrdiff_t column_step,
                         size_t gap) {
  for (size_t i = 0; i < COUNT_OF(element_sizes); i++) {
    describe_case("%zu x %zu by %td and %td, gap %zu, size %zu", rows, columns, row_step,
                  column_step, gap, element_sizes[i]);
    CopyAxis axes[] = {{rows, row_step, (ptrdiff_t)(columns + gap)}, {columns, column_step, 1}};
    check_copy(axes, 2, element_sizes[i]);
  }
}

TEST(runs_and_fills_of_every_length) {
  for (size_t length = 1; length <= 1100; length += length < 140 ? 1 : 59) {
    check_matrix(3, length, (ptrdiff_t)length + 2, 1, 1);
    check_matrix(3, length, 1, 0, 1);
    check_matrix(3, length, 0, 1, 0);
  }
}

TEST(transposes_of_every_small_size) {
  for (size_t rows = 1; rows <= 35; rows++)
    for (size_t columns = 1; columns <= 35; columns++)
      check_matrix(rows, columns, 1, (ptrdiff_t)rows, (rows + columns) % 5 == 0);
}

TEST(every_nth_element_and_repeats) {
  for (size_t length = 1; length <= 50; length++) {
    for (ptrdiff_t step = -2; step <= 5; step++) {
      check_matrix(2, length, 300, step, 0);
      if (step > 1) check_matrix(length, (size_t)step, 1, 0, 0);
    }
  }
}

TEST(copies_of_many_tiles) {
  static const size_t lengths[] = {2, 3, 4, 9, 31, 257, 8191, 20001};
  for (size_t i = 0; i < COUNT_OF(lengths); i++) {
    size_t rows = lengths[i], columns = 70001 / rows;
    check_matrix(rows, columns, 1, (ptrdiff_t)rows, 0);
    check_matrix(columns, rows, 1, (ptrdiff_t)columns, 0);
    check_matrix(rows, columns, (ptrdiff_t)columns, 1, i % 2);
    check_matrix(rows, columns, 1, 0, 0);
  }
}

TEST(random_nests_of_loops) {
  for (int round = 0; round < 4000; round++) {
    describe_case("round %d", round);
    int rank = random_int(0, MAX_COPY_AXES), order[MAX_COPY_AXES];
    CopyAxis axes[MAX_COPY_AXES];
    ptrdiff_t stride = 1;
    for (int i = rank - 1; i >= 0; i--) {
      stride += random_int(0, 7) == 0;
      axes[i] = (CopyAxis){(size_t)random_int(1, stride < 200 ? 20 : 2), .to = stride};
      stride *= (ptrdiff_t)axes[i].count;
    }
    for (int i = 0; i < rank; i++) {
      int other = random_int(0, 1) ? i : random_int(0, i);
      order[i] = i;
      order[i] = order[other];
      order[other] = i;
    }
    stride = 1;
    for (int i = rank - 1; i >= 0; i--) {
      ptrdiff_t step = random_int(0, 4) ? 1 : random_int(-1, 2);
      axes[order[i]].from = stride * step;
      if (step) stride *= (ptrdiff_t)axes[order[i]].count * MAX(step, 1);
    }
    check_copy(axes, rank, element_sizes[round % 4]);
  }
}

TEST(gathers_and_scatters_of_every_unit) {
  enum { COUNT = 9 };
  for (size_t bytes = 1; bytes <= 70; bytes++) {
    describe_case("%zu bytes", bytes);
    Units units = {bytes, bytes + bytes % 3, bytes + bytes % 2};
    size_t to_bytes = (COUNT - 1) * units.to_stride + bytes;
    const char *from = random_bytes((COUNT - 1) * units.from_stride + bytes);
    int32_t positions[COUNT];
    for (int i = 0; i < COUNT; i++) positions[i] = random_int(0, COUNT - 1);
    for (int scatters = 0; scatters <= 1; scatters++) {
      char *actual = guarded(to_bytes), *expected = guarded(to_bytes);
      for (size_t i = 0; i < COUNT; i++)
        memcpy(expected + (scatters ? (size_t)positions[i] : i) * units.to_stride,
               from + (scatters ? i : (size_t)positions[i]) * units.from_stride, bytes);
      (scatters ? scatter_units : gather_units)(&units, COUNT, actual, from, positions);
      CHECK_BYTES(actual, expected, to_bytes);
    }
    release_buffers();
  }
}

TEST(indices_wrap_once_and_no_further) {
  const int32_t dims[] = {3, 5};
  int32_t positions[2];
  int64_t bad = 0;
  CHECK(resolve_indices(2, positions, LW_INT32, (int32_t[]){-3, 4, 2, -1}, 2, dims, &bad));
  CHECK_EQUAL(positions[0], 4);
  CHECK_EQUAL(positions[1], 14);
  const int64_t outside[] = {3, -4, (int64_t)1 << 32, INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < COUNT_OF(outside); i++) {
    CHECK(!resolve_indices(1, positions, LW_INT64, &outside[i], 1, dims, &bad));
    CHECK_EQUAL(bad, outside[i]);
  }
}

TEST(single_indices_are_checked_in_every_lane) {
  enum { COUNT = 11, LENGTH = 5 };
  const int64_t outside[] = {LENGTH, -LENGTH - 1, INT32_MIN, (int64_t)1 << 32, UINT32_MAX};
  for (Type type = LW_INT32; type <= LW_INT64; type++) {
    size_t size = type_size(type);
    char *indices = guarded(COUNT * size);
    int32_t *positions = guarded(COUNT * sizeof(int32_t)), length = LENGTH;
    int64_t bad = 0;
    for (int i = 0; i < COUNT; i++) memcpy(indices + i * size, &(int64_t){i % 10 - LENGTH}, size);
    CHECK(resolve_indices(COUNT, positions, type, indices, 1, &length, &bad));
    spread_positions(COUNT, positions, 100, 7, 3);
    for (int i = 0; i < COUNT; i++) CHECK_EQUAL(positions[i], i % LENGTH * 100 + 7 + 3 * i);
    for (int i = COUNT - 1; i >= 0; i--)
      for (size_t k = 0; k < (type == LW_INT32 ? 3 : COUNT_OF(outside)); k++) {
        memcpy(indices + i * size, &outside[k], size);
        CHECK(!resolve_indices(COUNT, positions, type, indices, 1, &length, &bad));
        CHECK_EQUAL(bad, outside[k]);
        memset(indices + i * size, 0, size);
      }
  }
}

TEST(true_bytes_are_listed_at_every_length) {
  for (size_t count = 0; count <= 70; count++) {
    describe_case("count %zu", count);
    uint8_t *mask = random_bytes(count);
    int64_t expected[70];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
      if (mask[i] &= 0x81) expected[found++] = (int64_t)i;
    int64_t *actual = guarded(found * sizeof *actual);
    CHECK_EQUAL(list_true(count, mask, NULL), found);
    CHECK_EQUAL(list_true(count, mask, actual), found);
    CHECK_BYTES(actual, expected, found * sizeof *actual);
    release_buffers();
  }
}
