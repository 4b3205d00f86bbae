// Times calls side by side. Taking turns spreads the machine's changes of pace over all of them.

// Far above the resolution of any host's clock.
const SHORTEST_SAMPLE_MS = 1;
// Long enough for a runtime's idle threads to stop spinning.
const PAUSE_BETWEEN_THREADED_TURNS_MS = 20;

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Milliseconds for one call, over `count` calls. A call that returns no promise is not awaited. */
export async function timeCalls(call, count = 1) {
  const start = performance.now();
  for (let i = 0; i < count; i++) {
    const result = call();
    if (result instanceof Promise) await result;
  }
  return (performance.now() - start) / count;
}

/** Lets the event loop turn, and the threads of whoever ran last go to sleep. */
export function endTurn({ threads }) {
  const pause = threads > 1 ? PAUSE_BETWEEN_THREADED_TURNS_MS : 0;
  return new Promise((resolve) => setTimeout(resolve, pause));
}

async function sampleFor(milliseconds, call) {
  const samples = [];
  const end = performance.now() + milliseconds;
  let count = 1;
  do {
    const time = await timeCalls(call, count);
    if (time * count >= SHORTEST_SAMPLE_MS) samples.push(time);
    else count *= 2;
  } while (performance.now() < end || samples.length === 0);
  return samples;
}

/** Resolves to the median milliseconds of each call in a record of them. */
export async function takeTurns(calls, settings) {
  const { warmUpMs, turnMs, turns } = settings.effort;
  const players = Object.entries(calls).map(([name, call]) => ({ name, call, samples: [] }));
  for (const { call } of players) {
    await sampleFor(warmUpMs, call);
    await endTurn(settings);
  }
  for (let turn = 0; turn < turns; turn++) {
    for (const player of players) {
      player.samples.push(...(await sampleFor(turnMs, player.call)));
      await endTurn(settings);
    }
  }
  return Object.fromEntries(players.map(({ name, samples }) => [name, median(samples)]));
}
