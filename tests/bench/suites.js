// The tables that the benchmark prints. A suite names the `sets` of cases that it draws on, or
// its own `cases`; those that it takes when none are named; and how to `run(host, cases, options)`.
import { LARGE_GRAPHS } from '../support/large-graphs.js';
import { runtimesFor } from './host/runtimes.js';
import { median } from './host/timing.js';
import {
  formatTime,
  printComparison,
  printComparisonHeader,
  printProblems,
  printProfile,
  printRow,
  printSummary,
  shareOfLimit,
} from './report.js';

async function measureEach(host, measurement, subjects, print) {
  const results = [];
  for (const subject of subjects) {
    const { name, kind } = subject;
    results.push({ name, kind, ...(await host.measure(measurement, subject)) });
    print(results.at(-1));
  }
  return results;
}

async function compareRuns(host, cases, options) {
  printComparisonHeader('one run', options, 'of limit', 'kind');
  const results = await measureEach(host, 'measureModel', cases, (result) => {
    printComparison(result, options, shareOfLimit(result, options.limits), result.kind);
    if (options.profile && result.steps) printProfile(result, options.limits, options.top);
  });
  printSummary(results);
  return results;
}

function compareDecoders(host, cases, options) {
  printComparisonHeader('a token, from 256 to 512', options, 'tokens/s');
  return measureEach(host, 'measureDecoder', cases, (result) => {
    const { lanewise } = result.times;
    printComparison(result, options, lanewise ? (1000 / lanewise).toFixed(1) : '');
  });
}

function compareShapeChanges(host, cases, options) {
  printComparisonHeader('added by a new shape', options);
  return measureEach(host, 'measureShapeChange', cases, (result) =>
    printComparison(result, options),
  );
}

async function compareStartUps(host, cases, options) {
  printComparisonHeader('import to first result', options);
  const results = [];
  for (const testCase of cases) {
    const runtimes = runtimesFor(testCase, await host.settings());
    const result = { name: testCase.name, times: {}, problems: {} };
    const samples = {};
    for (let turn = 0; turn < options.effort.turns; turn++) {
      for (const runtime of runtimes) {
        await host.close();
        const { times, problems } = await host.measure('measureFirstResult', {
          url: testCase.url,
          runtime,
        });
        if (runtime in times) samples[runtime] = [...(samples[runtime] ?? []), times[runtime]];
        else result.problems[runtime] = problems.measurement;
      }
    }
    for (const runtime in samples) result.times[runtime] = median(samples[runtime]);
    printComparison(result, options);
    results.push(result);
  }
  return results;
}

const IMAGES = [
  [640, 480, 'float32', [1, 3, 224, 224]],
  [1920, 1080, 'float32', [1, 256, 256, 3]],
  [1920, 1080, 'uint8', [1, 224, 224, 3]],
].map(([width, height, type, dims]) => ({
  name: `imageToTensor, ${width}x${height} to ${type} [${dims}]`,
  width,
  height,
  input: { name: 'image', type, dims },
}));

async function timeInterfaces(host, cases) {
  const print = (result) => {
    console.log(`\n${result.name}`);
    for (const [name, time] of Object.entries(result.times))
      printRow(`  ${name}`, formatTime(time));
    printProblems(result);
  };
  return [
    ...(await measureEach(host, 'measureInterfaces', cases, print)),
    ...(await measureEach(host, 'measureImageToTensor', IMAGES, print)),
  ];
}

const megabytes = (bytes) => (bytes === undefined ? '-' : (bytes / 1e6).toFixed(2));

async function reportMemory(host, cases) {
  console.log();
  printRow('MB after one run', 'file', 'weights', 'arena', 'total', 'total/file', 'load');
  const results = [];
  for (const testCase of cases) {
    await host.close(); // A reused instance would bring an earlier model's memory.
    const print = (result) => {
      const { file, weights, arena, total } = result.sizes ?? {};
      const sizes = [file, weights, arena, total].map(megabytes);
      const ratio = total ? (total / file).toFixed(2) : '-';
      printRow(result.name, ...sizes, ratio, formatTime(result.times.lanewise));
      printProblems(result);
    };
    results.push(...(await measureEach(host, 'measureMemory', [testCase], print)));
  }
  return results;
}

async function reportScaling(host, cases, { url }) {
  console.log();
  printRow('load and first run', '5,000 nodes', '50,000', 'growth', 'MB', 'MB', 'growth');
  const results = [];
  for (const { name } of cases) {
    await host.close();
    const measure = (count) =>
      host.measure('measureScaling', {
        name,
        count,
        url: `${url}/large?name=${name}&count=${count}`,
      });
    await measure(1000); // Warms the engine up.
    const pair = [await measure(5000), await measure(50_000)];
    const cells = (values, format) => [
      ...values.map(format),
      `${(values[1] / values[0]).toFixed(1)}x`,
    ];
    const times = cells(
      pair.map(({ times }) => times.lanewise),
      formatTime,
    );
    const sizes = cells(
      pair.map(({ total }) => total),
      megabytes,
    );
    printRow(name, ...times, ...sizes);
    pair.forEach(printProblems);
    results.push(...pair.map((result) => ({ name, ...result })));
  }
  return results;
}

const isDecoder = ({ inputs }) => inputs.some(({ name }) => name.startsWith('past_key_values'));

export const SUITES = {
  models: { about: 'the shared models', sets: ['shared'], run: compareRuns },
  wide: { about: 'MiniLM, Whisper and other families', sets: ['models'], run: compareRuns },
  operators: { about: 'one operator at a time', sets: ['operators'], run: compareRuns },
  decoder: {
    about: 'generating tokens with a cache',
    sets: ['models'],
    accepts: isDecoder,
    defaults: /_int8|_q4/,
    run: compareDecoders,
  },
  shapes: {
    about: 'changing shape on every call',
    sets: ['models'],
    accepts: ({ name }) => name.startsWith('minilm'),
    defaults: /_16\./,
    run: compareShapeChanges,
  },
  startup: {
    about: 'import to first result, in a fresh host',
    sets: ['shared', 'models'],
    defaults: /^(fastestdet\.|selfie_segmentation|minilm_int8_16)/,
    run: compareStartUps,
  },
  interfaces: {
    about: 'runSync, run, a worker, lanewise/ort and imageToTensor',
    sets: ['operators', 'shared'],
    accepts: ({ model }) => model.endsWith('.onnx'),
    defaults: /^(Relu_one|fastestdet)\./,
    run: timeInterfaces,
  },
  memory: {
    about: 'memory and load time against file size',
    sets: ['shared', 'models'],
    defaults: /^(deeplab|mobilenet_v2|resnet18|minilm.*_128|distilgpt2|vit)/,
    run: reportMemory,
  },
  scaling: {
    about: 'time and memory from 5,000 to 50,000 nodes',
    cases: Object.keys(LARGE_GRAPHS).map((name) => ({ name, kind: 'float', model: 'large.onnx' })),
    run: reportScaling,
  },
};
