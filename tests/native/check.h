// The harness for tests in C. Each tests/native/*_test.c is one program, which native.test.js
// builds and runs natively under sanitizers and as wasm in both SIMD builds. A program's one
// argument, if given, selects the tests whose names contain it. A *_threads_test.c may use
// pthreads: it runs under ThreadSanitizer in place of wasm.
//
//   TEST(doubles_every_length) {
//     for (size_t count = 0; count <= 40; count++) {
//       describe_case("count %zu", count);
//       float *input = random_floats(count, -1, 1), *output = guarded(count * sizeof(float));
//       double_floats(input, output, count);
//       for (size_t i = 0; i < count; i++) CHECK_NEAR(output[i], 2 * input[i], 0);
//       release_buffers();
//     }
//   }
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/failure.h"

// A test ends at its first failed check, or when the code under test calls fail().
#define TEST(name)                                                                                 \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    register_test(#name, name);                                                                    \
  }                                                                                                \
  static void name(void)

#define LOCATION(expression) ((Location){__FILE__, __LINE__, #expression})

#define CHECK(condition) check_true(LOCATION(condition), condition)
#define CHECK_EQUAL(actual, expected) check_equal(LOCATION(actual), actual, expected)
// The tolerance is absolute. NaN matches only NaN, and an infinity only itself.
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
  check_near(LOCATION(actual), actual, expected, tolerance)
#define CHECK_BYTES(actual, expected, bytes) check_bytes(LOCATION(actual), actual, expected, bytes)

// Sets the text printed with a failure: the sizes that a loop has reached, say.
void describe_case(const char *format, ...) PRINTF_LIKE(1);

// ---- Random numbers: each test starts from the same seed ----

uint32_t random_bits(void);
int32_t random_int(int32_t lowest, int32_t highest);
float random_float(float low, float high);

// ---- Guarded buffers ----

// Memory of exactly this size, aligned to 16, between guard bytes. It is filled with 0xff, so
// floats that were never written are NaN. Writing outside it fails the test; natively, reading does
// too.
void *guarded(size_t bytes);

// The same, for kernels whose contract lets them read, but not write, `slack` bytes past the end.
void *guarded_with_slack(size_t bytes, size_t slack);

// Guarded, with the OVERREAD_BYTES of slack that every tensor has.
void *random_bytes(size_t bytes);
float *random_floats(size_t count, float low, float high);

// Checks the guards of all buffers and frees them. It also happens when a test ends.
void release_buffers(void);

// ---- Behind the macros ----

typedef struct Location {
  const char *file;
  int line;
  const char *expression;
} Location;

void register_test(const char *name, void (*body)(void));
void check_true(Location location, bool condition);
void check_equal(Location location, int64_t actual, int64_t expected);
void check_near(Location location, double actual, double expected, double tolerance);
void check_bytes(Location location, const void *actual, const void *expected, size_t bytes);
