// How fast this engine can multiply at all; see limit.c.
import { timeCalls } from './timing.js';

const ROUNDS = 100_000;
const MEASURING_MS = 200;

async function peakRate(multiply) {
  const operations = multiply(ROUNDS);
  let best = Number.POSITIVE_INFINITY;
  for (const end = performance.now() + MEASURING_MS; performance.now() < end; ) {
    best = Math.min(best, await timeCalls(() => multiply(ROUNDS), 4));
  }
  return operations / best;
}

/** Operations a millisecond on one thread, for `float` and `integer`, and the `build` used. */
export async function measureLimits({ relaxedSimd, entries }) {
  const fetchBuild = async (build) => (await fetch(entries.limits[build])).arrayBuffer();
  const isRelaxed = relaxedSimd && WebAssembly.validate(await fetchBuild('relaxed'));
  const build = isRelaxed ? 'relaxed' : 'plain';
  const { exports } = (await WebAssembly.instantiate(await fetchBuild(build))).instance;
  return {
    problems: {},
    build,
    float: await peakRate(exports.multiply_floats),
    integer: await peakRate(exports.multiply_integers),
  };
}
