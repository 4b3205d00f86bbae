#include "base/scheduler.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "check.h"

enum { HELPER_COUNT = 3, MOST_ITEMS = 300 };

typedef struct Helper {
  pthread_t handle;
  int thread;
} Helper;

// Static, so that a failed check leaves running helpers nothing dangling.
static Scheduler scheduler;
static Helper helpers[HELPER_COUNT];
static atomic_bool is_finished;

// Plain memory: ThreadSanitizer reports any access that the scheduler leaves unordered.
static int visits[MOST_ITEMS];
static size_t items_by_thread[HELPER_COUNT + 1];

static void *help(void *helper) {
  while (!is_finished) {
    scheduler_help(&scheduler, ((Helper *)helper)->thread);
    sched_yield();
  }
  return NULL;
}

static void start_helpers(void) {
  memset(&scheduler, 0, sizeof scheduler);
  is_finished = false;
  for (int i = 0; i < HELPER_COUNT; i++) {
    helpers[i].thread = i + 1;
    CHECK_EQUAL(pthread_create(&helpers[i].handle, NULL, help, &helpers[i]), 0);
  }
}

static void stop_helpers(void) {
  is_finished = true;
  scheduler_set_open(&scheduler, false);
  for (int i = 0; i < HELPER_COUNT; i++) pthread_join(helpers[i].handle, NULL);
}

static void visit(const void *context, int thread, size_t begin, size_t end) {
  (void)context;
  for (size_t i = begin; i < end; i++) visits[i]++;
  items_by_thread[thread] += end - begin;
  sched_yield(); // So that threads interleave on any number of cores.
}

static void check_random_job(void) {
  Job job = {visit, NULL, (size_t)random_int(0, MOST_ITEMS), (size_t)random_int(1, 20), UINT64_MAX};
  describe_case("%zu items in chunks of %zu or more", job.items, job.least_chunk);
  memset(visits, 0, sizeof visits);
  CHECK(scheduler_run(&scheduler, &job));
  for (size_t i = 0; i < MOST_ITEMS; i++) CHECK_EQUAL(visits[i], i < job.items);
}

TEST(each_item_runs_once_with_no_helpers) {
  scheduler_set_open(&scheduler, true);
  for (int job = 0; job < 100; job++) check_random_job();
}

TEST(each_item_runs_once_as_helpers_come_and_go) {
  start_helpers();
  memset(items_by_thread, 0, sizeof items_by_thread);
  // It goes on until a helper has taken part, or else it would prove nothing.
  for (int run = 0; run < 30 || items_by_thread[HELPER_COUNT] == 0; run++) {
    scheduler_set_open(&scheduler, true);
    for (int jobs = random_int(1, 8); jobs > 0; jobs--) check_random_job();
    scheduler_set_open(&scheduler, false);
  }
  stop_helpers();
}

static atomic_bool has_crashed;

// The first helper to get work dies holding it, and the driver waits until that has happened.
static void crash_a_helper(const void *context, int thread, size_t begin, size_t end) {
  (void)context, (void)begin, (void)end;
  if (thread != 0 && !atomic_exchange(&has_crashed, true)) {
    scheduler_report_crash(&scheduler);
    pthread_exit(NULL);
  }
  while (!has_crashed) sched_yield();
}

TEST(a_crashed_helper_fails_the_job_without_stalling_it) {
  start_helpers();
  scheduler_set_open(&scheduler, true);
  bool succeeded =
      scheduler_run(&scheduler, &(Job){crash_a_helper, NULL, MOST_ITEMS, 1, UINT64_MAX});
  stop_helpers();
  CHECK(!succeeded);
}
