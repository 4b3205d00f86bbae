#include "base/scheduler.h"

static uint64_t range_of(uint32_t begin, uint32_t end) {
  return (uint64_t)begin << 32 | end;
}

// Takes half of what is left, so chunks start large and the last ones even out the finish.
static bool claim(Scheduler *scheduler, unsigned index, bool from_front, uint32_t chunk[2]) {
  _Atomic uint64_t *unclaimed = &scheduler->ranges[index].unclaimed;
  uint64_t range = *unclaimed;
  for (;;) {
    uint32_t begin = (uint32_t)(range >> 32), end = (uint32_t)range, left = end - begin;
    if (left == 0) return false;
    uint32_t least = scheduler->least_chunk;
    uint32_t count = left < 2 * least ? left : left - left / 2;
    chunk[0] = from_front ? begin : end - count;
    chunk[1] = chunk[0] + count;
    uint64_t rest = from_front ? range_of(chunk[1], end) : range_of(begin, chunk[0]);
    if (atomic_compare_exchange_weak(unclaimed, &range, rest)) return true;
  }
}

static size_t memory_pages(void) {
#ifdef __wasm__
  return __builtin_wasm_memory_size(0);
#else
  return 0;
#endif
}

// Engines tell a thread that is inside wasm of another's memory growth only when it asks.
static void catch_up_with_memory(const Scheduler *scheduler) {
  if (memory_pages() >= scheduler->memory_pages) return;
#ifdef __wasm__
  __builtin_wasm_memory_grow(0, 0);
#endif
}

// A claim keeps its job from ending, so the job is read only after one.
static void work_until_dry(Scheduler *scheduler, int thread) {
  unsigned range_count = scheduler->range_count;
  for (unsigned turn = 0; turn < range_count; turn++) {
    uint32_t chunk[2];
    while (claim(scheduler, ((unsigned)thread + turn) % range_count, turn == 0, chunk)) {
      catch_up_with_memory(scheduler);
      scheduler->job.run(scheduler->job.context, thread, chunk[0], chunk[1]);
      scheduler->items_done += chunk[1] - chunk[0];
    }
  }
}

void scheduler_set_open(Scheduler *scheduler, bool is_open) {
  scheduler->is_open = is_open;
}

bool scheduler_run(Scheduler *scheduler, const Job *job) {
  size_t threads = (size_t)scheduler->present + 1;
  size_t range_count = MAX(1, MIN(MIN(threads, LW_MAX_THREADS), job->items / job->least_chunk));
  scheduler->job = *job;
  scheduler->items_done = 0;
  scheduler->memory_pages = memory_pages();
  scheduler->least_chunk = (unsigned)job->least_chunk;
  scheduler->range_count = (unsigned)range_count;
  for (uint64_t i = 0; i < range_count; i++)
    scheduler->ranges[i].unclaimed = range_of((uint32_t)(job->items * i / range_count),
                                              (uint32_t)(job->items * (i + 1) / range_count));
  scheduler->posted++;
  work_until_dry(scheduler, 0);
  for (uint64_t looks = 0; scheduler->items_done < job->items; looks++)
    if (scheduler->has_crashed || looks == job->patience) return false;
  return true;
}

void scheduler_help(Scheduler *scheduler, int thread) {
  if (!scheduler->is_open) return;
  scheduler->present++;
  unsigned seen = scheduler->posted - 1;
  while (scheduler->is_open) {
    unsigned posted = scheduler->posted;
    if (posted == seen) continue;
    seen = posted;
    work_until_dry(scheduler, thread);
  }
  scheduler->present--;
}

void scheduler_report_crash(Scheduler *scheduler) {
  scheduler->has_crashed = true;
}
