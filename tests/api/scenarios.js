// Checks of threads and workers that run alike in Node and in pages. Each takes the package's
// exports, and throws or returns what it saw.
import { checkRotated, counter, ENDLESS, rotations, rowsOf, seededRandom } from './models.js';

const LAYERS = 4;

/** Runs in a plain loop, with only microtasks between the runs. */
export async function runInLoop({ loadModel }, { options, runs = 20 }) {
  const model = await loadModel(rotations(LAYERS), options);
  for (let run = 0; run < runs; run++) {
    const x = rowsOf(256, run);
    checkRotated((await model.run(x)).y.data, x, LAYERS);
  }
  const { runtime } = model;
  model.dispose();
  return runtime;
}

/** Aborts an endless loop from a timer, and returns the next run's answer to 2 + 3. */
export async function abortEndlessLoop({ loadModel }, { options }) {
  const model = await loadModel(counter, options);
  const error = await model.run(ENDLESS, { signal: AbortSignal.timeout(20) }).catch((e) => e);
  const { y } = await model.run({ x: 2, count: 3 });
  model.dispose();
  return { error: error.name, answer: y.data[0] };
}

/**
 * Runs several models side by side with random sizes, aborts and disposals, and counts how the runs
 * ended. A model with `maxMemory` gets a new memory, which grows while helpers are working in it.
 */
export async function stress({ loadModel }, { runs, seed }) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const counts = { right: 0, aborted: 0, disposed: 0 };
  const soon = (action) => (below(2) ? queueMicrotask(action) : setTimeout(action));
  let started = 0;

  async function runOnce(model, layers) {
    const x = rowsOf(below(50) ? below(96) : below(2000), started++);
    const controller = new AbortController();
    if (below(10) === 0) soon(() => controller.abort());
    try {
      const { y } = await model.run(x, below(2) ? { signal: controller.signal } : {});
      checkRotated(y.data, x, layers);
      counts.right++;
    } catch (error) {
      if (error.name === 'AbortError') counts.aborted++;
      else if (error.code === 'disposed') counts.disposed++;
      else throw error;
    }
  }

  async function lane(layers) {
    const bytes = rotations(layers);
    while (started < runs) {
      const maxMemory = below(2) ? 2 ** 26 : undefined;
      const model = await loadModel(bytes, { threads: 1 + below(4), maxMemory });
      for (let left = below(100); left > 0; left--) {
        await Promise.all(Array.from({ length: 1 + below(2) }, () => runOnce(model, layers)));
      }
      const last = [runOnce(model, layers), runOnce(model, layers)];
      soon(() => model.dispose());
      await Promise.all(last);
    }
  }

  await Promise.all([1, 2, 3].map(lane));
  return counts;
}

/** Keeps this many models alive at once, runs each, and returns how many were right. */
export async function holdMany({ loadModel }, { count }) {
  const bytes = rotations(LAYERS);
  const models = await Promise.all(Array.from({ length: count }, () => loadModel(bytes)));
  let right = 0;
  for (const model of models) {
    const x = rowsOf(64, right);
    checkRotated((await model.run(x)).y.data, x, LAYERS);
    right++;
  }
  for (const model of models) model.dispose();
  return right;
}

let changing;

/** Runs a model that outlasts the call, on more shapes in turn than it keeps plans for. */
export async function changeShapes({ loadModel }, { changes }) {
  changing ??= await loadModel(rotations(1));
  const [x, y, row] = [rowsOf(50), rowsOf(50), rowsOf(1)];
  for (let change = 0; change < changes; change++) {
    const [from, to] = [x, y].map((rows) => rows.subarray(0, (1 + (change % 50)) * row.length));
    await changing.run(from, { outputs: { y: to } });
  }
  checkRotated(y, x, 1);
}

/** Runs that same model on one shape, with new outputs each time. */
export async function runRepeatedly({ loadModel }, { runs }) {
  changing ??= await loadModel(rotations(1));
  const x = rowsOf(1);
  for (let run = 1; run < runs; run++) await changing.run(x);
  checkRotated((await changing.run(x)).y.data, x, 1);
}

/** Loads, runs and disposes of a model, making little garbage of its own. */
export async function loadRepeatedly({ loadModel }, { loads }) {
  const [bytes, x, y] = [rotations(1), rowsOf(1024), rowsOf(1024)];
  for (let load = 0; load < loads; load++) {
    const model = await loadModel(bytes);
    await model.run(x, { outputs: { y } });
    model.dispose();
  }
  checkRotated(y, x, 1);
}
