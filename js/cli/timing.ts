// Repeating a measurement.

const WARM_UP_MS = 300;
const MEASURE_MS = 1000;
const FEWEST_RUNS = 5;

/** Warms the engine up, then measures `runs` times, or for about a second. */
export async function repeat<Result>(
  runs: number | undefined,
  measure: () => Promise<Result>,
): Promise<Result[]> {
  const warm = performance.now() + WARM_UP_MS;
  do await measure();
  while (performance.now() < warm);

  const results: Result[] = [];
  const end = performance.now() + MEASURE_MS;
  while (results.length < (runs ?? FEWEST_RUNS) || (!runs && performance.now() < end)) {
    results.push(await measure());
  }
  return results;
}

/** The value that `share` of the values lie below. */
export function quantile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))] ?? Number.NaN;
}
