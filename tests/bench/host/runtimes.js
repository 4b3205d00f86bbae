// The runtimes behind one interface. A loader takes a model's bytes and resolves to a session, whose
// `run(feeds)` takes and gives records of `{ type, dims, data }`, typed arrays in and out.
import { mapValues } from './records.js';

async function loadLanewise(entry, bytes, { threads, relaxedSimd }, options) {
  const { loadModel } = await import(entry);
  const model = await loadModel(bytes, { threads, relaxedSimd, ...options });
  return { model, run: (feeds) => model.run(feeds), dispose: () => model.dispose() };
}

/** Serves onnxruntime-web and lanewise/ort alike. */
export async function loadOrtSession(entry, bytes, { threads }) {
  const { env, InferenceSession, Tensor } = await import(entry);
  env.wasm.numThreads = threads;
  const session = await InferenceSession.create(bytes, { logSeverityLevel: 3 });
  const toTensor = ({ type, data, dims }) => new Tensor(type, data, dims);
  return {
    run: (feeds) => session.run(mapValues(feeds, toTensor)),
    dispose: () => session.release(),
  };
}

let liteRtStarted;

// LiteRT.js orders and names tensors after the signature, not the graph. Returns the case's port for
// each of its own: the one with that name, or else the first left that has as many elements.
function matchPorts(details, ports) {
  const count = (dims) => dims.reduce((product, length) => product * length, 1);
  const left = new Set(ports);
  return details.map(({ name, shape }) => {
    const port =
      ports.find((port) => port.name === name) ??
      [...left].find(({ dims }) => count(dims) === count(shape)) ??
      [...left][0];
    left.delete(port);
    return port;
  });
}

async function loadLiteRt(bytes, testCase, { threads, entries }) {
  const { loadAndCompile, loadLiteRt: start, Tensor } = await import(entries.liteRt);
  liteRtStarted ??= start(entries.liteRtWasm, { threads: threads > 1 });
  await liteRtStarted;
  const options = { accelerator: 'wasm', cpuOptions: { numThreads: threads } };
  const model = await loadAndCompile(bytes, options);
  const inputPorts = matchPorts(model.getInputDetails(), testCase.inputs);
  const outputPorts = matchPorts(model.getOutputDetails(), testCase.outputs);
  return {
    async run(feeds) {
      const inputs = inputPorts.map(({ name }) => new Tensor(feeds[name].data, feeds[name].dims));
      const outputs = await model.run(inputs);
      const results = {};
      for (const [i, output] of outputs.entries()) {
        const { name, type, dims } = outputPorts[i];
        results[name] = { type, dims, data: output.toTypedArray() };
      }
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return results;
    },
    dispose: () => model.delete(),
  };
}

/** The loaders to compare on this case, by name: lanewise's first, and the peer's last. */
export function loadersFor(testCase, settings) {
  const loaders = {
    lanewise: (bytes, options) => loadLanewise(settings.entries.lanewise, bytes, settings, options),
    baseline: (bytes, options) => loadLanewise(settings.entries.baseline, bytes, settings, options),
    'onnxruntime-web': (bytes) => loadOrtSession(settings.entries.ort, bytes, settings),
    'LiteRT.js': (bytes) => loadLiteRt(bytes, testCase, settings),
  };
  return Object.fromEntries(runtimesFor(testCase, settings).map((name) => [name, loaders[name]]));
}

export function runtimesFor({ model }, { entries, peers }) {
  const names = entries.baseline ? ['lanewise', 'baseline'] : ['lanewise'];
  if (peers && model.endsWith('.onnx')) names.push('onnxruntime-web');
  if (peers && model.endsWith('.tflite') && entries.liteRt) names.push('LiteRT.js');
  return names;
}
