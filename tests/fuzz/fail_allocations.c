// fail_allocations MODEL loads and runs a small model again and again, failing its first
// allocation, then its second, and so on. It prints how many there were. The sanitizer reports any
// leak.
#include <stdio.h>
#include <stdlib.h>

#include "drive.h"

enum { MOST_FILE_BYTES = 1 << 16, PASSES = 2 };

static long allocations, doomed;

bool allocation_fails(size_t bytes) {
  (void)bytes;
  return ++allocations == doomed;
}

static void expect(bool condition, const char *problem, const lw_model *model) {
  if (condition) return;
  fprintf(stderr, "failing allocation %ld: %s (%s)\n", doomed, problem, lw_model_error(model));
  abort();
}

// Returns whether the doomed allocation came after `since`, in which case it must have been
// reported.
static bool ran_out(const lw_model *model, long since, bool has_succeeded) {
  if (doomed <= since || doomed > allocations) {
    expect(has_succeeded, "something else failed", model);
    return false;
  }
  expect(!has_succeeded && lw_model_status(model) == LW_OUT_OF_MEMORY, "not reported", model);
  return true;
}

static void load_and_run(lw_model *model, const uint8_t *bytes, size_t size, uint64_t *answers) {
  if (ran_out(model, 0, load_bytes(model, bytes, size) == LW_OK)) return;
  for (int pass = 0; pass < PASSES; pass++) {
    long since = allocations;
    uint64_t answer = run_signature(model, 0, pass);
    if (ran_out(model, since, answer)) answer = run_signature(model, 0, pass);
    if (!doomed) answers[pass] = answer;
    expect(answer == answers[pass], "the next run is wrong", model);
  }
}

int main(int argument_count, char **arguments) {
  static uint8_t bytes[MOST_FILE_BYTES];
  FILE *file = argument_count == 2 ? fopen(arguments[1], "rb") : NULL;
  if (!file) return EXIT_FAILURE;
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  uint64_t answers[PASSES];
  for (doomed = 0; doomed <= allocations + 1; doomed++) {
    allocations = 0;
    lw_model *model = lw_model_create(NULL);
    if (model) load_and_run(model, bytes, size, answers);
    lw_model_destroy(model);
  }
  printf("%ld\n", allocations);
  return EXIT_SUCCESS;
}
