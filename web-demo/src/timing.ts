export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/** Runs the jobs in turns for about `budget` ms, and returns the median time of each. */
export async function timeInTurns(
  jobs: (() => Promise<unknown>)[],
  budget: number,
): Promise<number[]> {
  const timed = jobs.map((job) => ({ job, times: [] as number[] }));
  const end = performance.now() + budget;
  for (let round = 0; round < 3 || performance.now() < end; round++) {
    for (const { job, times } of timed) times.push(await timeOnce(job));
    await new Promise((resolve) => setTimeout(resolve));
  }
  return timed.map(({ times }) => median(times));
}

/** Browsers blur their clocks by up to a millisecond, so a short job is repeated. */
async function timeOnce(job: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  let runs = 0;
  do {
    await job();
    runs++;
  } while (performance.now() - start < 10);
  return (performance.now() - start) / runs;
}
