#include "check.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

#ifdef __wasm__
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#else
#include <sanitizer/asan_interface.h>
#endif

enum { MAX_TESTS = 256, GUARD_BYTES = 64, GUARD = 0xfe, UNWRITTEN = 0xff };

typedef struct Test {
  const char *name;
  void (*body)(void);
} Test;

typedef struct GuardedBuffer {
  struct GuardedBuffer *next;
  size_t bytes, trailing_bytes;
  uint8_t *block; // GUARD_BYTES, then `bytes`, then `trailing_bytes`.
} GuardedBuffer;

static Test tests[MAX_TESTS];
static int test_count;
static char current_case[256];
static uint64_t random_state;
static GuardedBuffer *buffers;

// ---- Checks ----

#define FAIL_AT(location, format, ...)                                                             \
  fail(LW_OPERATOR_FAILED, "%s:%d: %s " format, (location).file, (location).line,                  \
       (location).expression, __VA_ARGS__)

void check_true(Location location, bool condition) {
  if (!condition) FAIL_AT(location, "is %s", "false");
}

void check_equal(Location location, int64_t actual, int64_t expected) {
  if (actual != expected) FAIL_AT(location, "is %" PRId64 ", not %" PRId64, actual, expected);
}

void check_near(Location location, double actual, double expected, double tolerance) {
  if (actual == expected || (isnan(actual) && isnan(expected))) return;
  if (isfinite(actual) && isfinite(expected) && fabs(actual - expected) <= tolerance) return;
  FAIL_AT(location, "is %.9g, not %.9g within %.3g", actual, expected, tolerance);
}

void check_bytes(Location location, const void *actual, const void *expected, size_t bytes) {
  const uint8_t *got = actual, *wanted = expected;
  for (size_t i = 0; i < bytes; i++)
    if (got[i] != wanted[i])
      FAIL_AT(location, "has 0x%02x at byte %zu, not 0x%02x", got[i], i, wanted[i]);
}

void describe_case(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(current_case, sizeof current_case, format, arguments);
  va_end(arguments);
}

// ---- Random numbers ----

// Knuth's linear congruential generator, whose high bits are the good ones.
uint32_t random_bits(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(random_state >> 32);
}

int32_t random_int(int32_t lowest, int32_t highest) {
  uint64_t choices = (uint64_t)((int64_t)highest - lowest) + 1;
  return (int32_t)(lowest + (int64_t)(random_bits() * choices >> 32));
}

float random_float(float low, float high) {
  return (float)(low + ((double)high - low) * (random_bits() * 0x1p-32));
}

// ---- Guarded buffers ----

void *guarded_with_slack(size_t bytes, size_t slack) {
  // aligned_alloc() wants a multiple of the alignment.
  size_t trailing_bytes = round_up(bytes + slack, 16) - bytes + GUARD_BYTES;
  size_t total = GUARD_BYTES + bytes + trailing_bytes;
  GuardedBuffer *buffer = malloc(sizeof *buffer);
  uint8_t *block = aligned_alloc(16, total);
  if (!buffer || !block) abort();
  *buffer = (GuardedBuffer){buffers, bytes, trailing_bytes, block};
  buffers = buffer;

  uint8_t *data = block + GUARD_BYTES;
  memset(block, GUARD, total);
  memset(data, UNWRITTEN, bytes);
  ASAN_POISON_MEMORY_REGION(block, GUARD_BYTES);
  ASAN_POISON_MEMORY_REGION(data + bytes + slack, trailing_bytes - slack);
  return data;
}

void *guarded(size_t bytes) {
  return guarded_with_slack(bytes, 0);
}

void *random_bytes(size_t bytes) {
  uint8_t *data = guarded_with_slack(bytes, OVERREAD_BYTES);
  for (size_t i = 0; i < bytes; i++) data[i] = (uint8_t)(random_bits() >> 24);
  return data;
}

float *random_floats(size_t count, float low, float high) {
  float *data = guarded_with_slack(count * sizeof(float), OVERREAD_BYTES);
  for (size_t i = 0; i < count; i++) data[i] = random_float(low, high);
  return data;
}

static bool is_intact(const uint8_t *guard, size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(guard, bytes);
  for (size_t i = 0; i < bytes; i++)
    if (guard[i] != GUARD) return false;
  return true;
}

// Returns whether every guard was intact.
static bool free_buffers(void) {
  bool intact = true;
  while (buffers) {
    GuardedBuffer *buffer = buffers;
    buffers = buffer->next;
    intact &= is_intact(buffer->block, GUARD_BYTES);
    intact &= is_intact(buffer->block + GUARD_BYTES + buffer->bytes, buffer->trailing_bytes);
    free(buffer->block);
    free(buffer);
  }
  return intact;
}

void release_buffers(void) {
  if (!free_buffers()) fail(LW_OPERATOR_FAILED, "bytes outside a buffer were written");
}

// ---- Running ----

void register_test(const char *name, void (*body)(void)) {
  if (test_count == MAX_TESTS) abort();
  tests[test_count++] = (Test){name, body};
}

static void run_body(void *test) {
  ((Test *)test)->body();
  release_buffers();
}

static bool run_test(Test *test) {
  random_state = 1;
  current_case[0] = '\0';
  Failure failure;
  bool passed = attempt(&failure, run_body, test);
  free_buffers();
  if (passed)
    printf("ok %s\n", test->name);
  else
    printf("FAILED %s (%s): %s\n", test->name, current_case, failure.message);
  fflush(stdout);
  return passed;
}

int main(int argument_count, char **arguments) {
  const char *filter = argument_count > 1 ? arguments[1] : "";
  int run = 0, passed = 0;
  for (int i = 0; i < test_count; i++) {
    if (!strstr(tests[i].name, filter)) continue;
    run++;
    passed += run_test(&tests[i]);
  }
  printf("%d of %d passed\n", passed, run);
  return run > 0 && passed == run ? EXIT_SUCCESS : EXIT_FAILURE;
}
