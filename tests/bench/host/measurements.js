// What runs in the browser or the Node being measured. Each export takes `(settings, subject)` and
// resolves to `{ times, problems }`: records by runtime, in milliseconds and in words.
import { checkOutputs } from '../../support/compare.js';
import { fetchCase } from '../../support/fetch-case.js';
import { holdContest } from './contest.js';
import { mapValues } from './records.js';
import { loadersFor, loadOrtSession } from './runtimes.js';
import { endTurn, median, takeTurns, timeCalls } from './timing.js';

export { measureDecoder } from './decoder.js';
export { measureLimits } from './limits.js';
export { measureScaling } from './scaling.js';

function timeRuns(sessions, feeds, settings) {
  return takeTurns(
    mapValues(sessions, (session) => () => session.run(feeds)),
    settings,
  );
}

// A step may be shorter than a tick of the clock, so its time is a mean, over the faster runs.
async function profileSteps(model, feeds, milliseconds) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const profiles = [];
  const end = performance.now() + milliseconds;
  do {
    const steps = await model.profile(feeds);
    profiles.push({ steps, ms: sum(steps.map(({ ms }) => ms)) });
  } while (performance.now() < end);
  const faster = profiles.sort((a, b) => a.ms - b.ms).slice(0, Math.ceil(profiles.length / 2));
  return faster[0].steps.map((step, i) => ({
    ...step,
    ms: sum(faster.map(({ steps }) => steps[i].ms)) / faster.length,
  }));
}

export function measureModel(settings, testCase) {
  return holdContest(testCase, loadersFor(testCase, settings), async (sessions, { feeds }) => {
    const times = await timeRuns(sessions, feeds, settings);
    const model = sessions.lanewise?.model;
    if (!model) return { times };
    const profilingMs = settings.profile ? settings.effort.turns * settings.effort.turnMs : 0;
    return { times, steps: await profileSteps(model, feeds, profilingMs) };
  });
}

/** For an encoder of token sequences: what a length that it has not seen adds to a call. */
export function measureShapeChange(settings, testCase) {
  const shorten = (feeds, length) =>
    mapValues(feeds, ({ type, data }) => ({
      type,
      dims: [1, length],
      data: data.slice(0, length),
    }));

  return holdContest(testCase, loadersFor(testCase, settings), async (sessions, { feeds }) => {
    await timeRuns(sessions, feeds, settings);
    const extras = mapValues(sessions, () => []);
    const longest = Object.values(feeds)[0].dims[1];
    for (let turn = 0; turn < settings.effort.turns; turn++) {
      for (const [name, session] of Object.entries(sessions)) {
        for (let length = 1; length <= longest; length++) {
          const shortened = shorten(feeds, length);
          const run = () => session.run(shortened);
          extras[name].push((await timeCalls(run)) - (await timeCalls(run)));
        }
        await endTurn(settings);
      }
    }
    return { times: mapValues(extras, median) };
  });
}

/** Every way of running one model, beside the peer's one way. */
export function measureInterfaces(settings, testCase) {
  const { lanewise, 'onnxruntime-web': peer } = loadersFor(testCase, settings);
  const entrants = {
    async runSync(bytes) {
      const session = await lanewise(bytes);
      return { ...session, run: (feeds) => session.model.runSync(feeds) };
    },
    run: lanewise,
    'worker: true': (bytes) => lanewise(bytes, { worker: true }),
    'lanewise/ort': (bytes) => loadOrtSession(settings.entries.lanewise, bytes, settings),
    ...(peer && { 'onnxruntime-web': peer }),
  };
  return holdContest(testCase, entrants, async (sessions, { feeds }) => ({
    times: await timeRuns(sessions, feeds, settings),
  }));
}

export async function measureImageToTensor(settings, { width, height, input }) {
  const { imageToTensor } = await import(settings.entries.lanewise);
  const data = new Uint8ClampedArray(width * height * 4).map((_, i) => i % 251);
  const lanewise = () => imageToTensor({ data, width, height }, input);
  return { problems: {}, times: await takeTurns({ lanewise }, settings) };
}

/** From before a runtime is imported to its first outputs. It needs a host that has just started. */
export async function measureFirstResult(settings, { url, runtime }) {
  const testCase = await fetchCase(url);
  const start = performance.now();
  const session = await loadersFor(testCase, settings)[runtime](testCase.bytes);
  const outputs = await session.run(testCase.feeds);
  const time = performance.now() - start;
  checkOutputs(outputs, testCase);
  return { problems: {}, times: { [runtime]: time } };
}

export function measureMemory(settings, testCase) {
  const sizes = {};
  const times = {};
  async function lanewise(bytes) {
    const start = performance.now();
    const session = await loadersFor(testCase, settings).lanewise(bytes);
    times.lanewise = performance.now() - start;
    sizes.file = bytes.length;
    return session;
  }
  return holdContest(testCase, { lanewise }, (sessions) => ({
    times,
    sizes: { ...sizes, ...sessions.lanewise?.model.memory },
  }));
}
