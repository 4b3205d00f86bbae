// Seeded choices for the property tests. MOVEMENT_ROUNDS multiplies how many cases they try.
const EFFORT = Number(process.env.MOVEMENT_ROUNDS ?? 1);

export const product = (dims) => dims.reduce((count, dim) => count * dim, 1);

export const range = (length) => Array.from({ length }, (_, i) => i);

function dice(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const real = (low = 0, high = 1) => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return low + (((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32) * (high - low);
  };
  const int = (lowest, highest) => Math.floor(real(lowest, highest + 1));
  return {
    real,
    int,
    chance: (probability = 0.5) => real() < probability,
    pick: (...choices) => choices[int(0, choices.length - 1)],
    dims: (rank, lowest, highest) => range(rank).map(() => int(lowest, highest)),
    shuffle: (items) =>
      items
        .map((item) => [real(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}

function describeGraph({ inputs = {}, constants = {}, nodes, outputs }) {
  const shown = ([name, { type, dims, data }]) =>
    `${name}: ${type} [${dims}]${data.length <= 16 ? ` = ${data}` : ''}`;
  return [
    ...Object.entries({ ...inputs, ...constants }).map(shown),
    ...nodes.map(
      (n) => `${n.outputs} = ${n.operator}(${n.inputs}) ${JSON.stringify(n.attributes)}`,
    ),
    `outputs: ${Object.keys(outputs)}`,
  ].join('\n');
}

/** Calls `check` on graphs made by `generate`, and names the graph if it throws. */
export async function forRandomGraphs(rounds, generate, check) {
  for (let seed = 0; seed < rounds * EFFORT; seed++) {
    const graph = generate(dice(seed));
    try {
      await check(graph);
    } catch (cause) {
      throw new Error(`${cause.message ?? cause}\nseed ${seed}\n${describeGraph(graph)}`, {
        cause,
      });
    }
  }
}
