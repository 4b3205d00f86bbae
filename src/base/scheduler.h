// Shares a job's items among whichever threads are present. Nothing waits on a lock, and a thread
// that comes late, or never, stalls nobody.
//
// Each thread has a home range and works through it from the front, so that from one job to the
// next it tends to read what it wrote itself. One that runs dry steals from the back of the others.
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "base/sizes.h"
#include "lanewise.h"

typedef struct Job {
  void (*run)(const void *context, int thread, size_t begin, size_t end);
  const void *context;
  size_t items;
  size_t least_chunk; // Fewer items than this are not worth a call.

  // How many times to look for the helpers' last chunks before taking them for dead. A thread that
  // is killed from outside says nothing.
  uint64_t patience;
} Job;

// A zeroed Scheduler is closed and ready.
typedef struct Scheduler {
  struct {
    alignas(CACHE_LINE_BYTES) _Atomic uint64_t unclaimed; // begin << 32 | end
  } ranges[LW_MAX_THREADS];

  alignas(CACHE_LINE_BYTES) atomic_size_t items_done;
  atomic_int present;
  atomic_bool has_crashed;

  alignas(CACHE_LINE_BYTES) atomic_uint posted; // Counts jobs, and is what idle helpers watch.
  atomic_bool is_open;
  atomic_uint range_count, least_chunk;
  Job job;
  size_t memory_pages;
} Scheduler;

// Helpers stay for as long as it is open.
void scheduler_set_open(Scheduler *scheduler, bool is_open);

// For the driving thread, which is thread 0. Returns false if a helper crashed or fell silent. Some
// items may then be undone, or still being done, and the scheduler must not be used again.
bool scheduler_run(Scheduler *scheduler, const Job *job);

void scheduler_help(Scheduler *scheduler, int thread);
void scheduler_report_crash(Scheduler *scheduler);
