// Runs small ONNX models here and in onnxruntime-web, and compares the answers.
import assert from 'node:assert/strict';
import * as ort from 'onnxruntime-web';
import { loadModel } from '../../dist/index.js';
import { numbersOf } from './compare.js';
import { buildOnnx, node, tensor } from './onnx-builder.js';

ort.env.wasm.numThreads = 1;
ort.env.logLevel = 'error';

let state = 1;

/** Numbers from `low` up to `high`, whole unless the type is a float. Every test run gets the same. */
export function randomTensor(type, dims, low = -1, high = 1) {
  return tensor(type, dims, () => {
    state = (state * 48271) % 2147483647;
    const value = low + (state / 2147483647) * (high - low);
    return type.includes('float') ? value : Math.floor(value);
  });
}

export const floats = (...dims) => randomTensor('float32', dims);

/** With its optimizations off, because they change some answers. */
export async function runOracle(bytes, feeds) {
  const options = { graphOptimizationLevel: 'disabled', logSeverityLevel: 3 };
  const session = await ort.InferenceSession.create(bytes, options);
  const convert = ([name, { type, data, dims }]) => [name, new ort.Tensor(type, data, dims)];
  try {
    return await session.run(Object.fromEntries(Object.entries(feeds).map(convert)));
  } finally {
    await session.release();
  }
}

/** Loads, runs once and disposes. `options` are loadModel's. */
export async function runOnce(bytes, feeds, options = {}) {
  const model = await loadModel(bytes, { threads: 1, ...options });
  try {
    return model.runSync(feeds);
  } finally {
    model.dispose();
  }
}

/**
 * Each element must be within `absolute + relative * |expected|`, and a NaN or infinity must match.
 * Integers must be within `steps`.
 */
export function assertClose(
  got,
  expected,
  { absolute = 1e-5, relative = 1e-4, steps = 0 } = {},
  name = 'output',
) {
  assert.equal(`${got.type} [${got.dims}]`, `${expected.type} [${expected.dims}]`, name);
  const isFloat = expected.type.includes('float');
  const [values, wanted] = [got, expected].map((each) => (isFloat ? numbersOf(each) : each.data));
  for (let i = 0; i < wanted.length; i++) {
    const allowed = isFloat ? absolute + relative * Math.abs(wanted[i]) : steps;
    const isNear = allowed < Infinity && Math.abs(Number(values[i] - wanted[i])) <= allowed;
    if (isNear || Object.is(values[i], wanted[i])) continue;
    assert.fail(`${name} has ${values[i]} at ${i}, not ${wanted[i]}`);
  }
}

/**
 * `graph` is buildOnnx's argument. Its `inputs` are the feeds, unless `options.feeds` are given.
 * The other options are assertClose's and loadModel's. Returns our outputs.
 */
export async function assertMatchesOracle(graph, options = {}) {
  const { feeds = graph.inputs ?? {}, absolute, relative, steps, ...loadOptions } = options;
  const bytes = buildOnnx(graph);
  const expected = await runOracle(bytes, feeds);
  const got = await runOnce(bytes, feeds, loadOptions);
  for (const name of Object.keys(expected)) {
    assertClose(got[name], expected[name], { absolute, relative, steps }, name);
  }
  return got;
}

/** Marks one of oneNode's inputs as an initializer. */
export const constant = (value) => ({ ...value, isConstant: true });

/**
 * The graph of one node. `inputs` are tensors, or undefined where absent; `outputs` are types, by
 * default the first input's. The outputs are named y0, y1 and so on.
 */
export function oneNode(
  operator,
  inputs,
  attributes = {},
  { outputs = [inputs[0].type], opset } = {},
) {
  const graph = { opset, inputs: {}, constants: {}, outputs: {} };
  const declare = (record, name, value) => {
    if (value) record[name] = value;
    return value ? name : '';
  };
  const inputNames = inputs.map((input, i) =>
    declare(input?.isConstant ? graph.constants : graph.inputs, `x${i}`, input),
  );
  const outputNames = outputs.map((type, i) => declare(graph.outputs, `y${i}`, type));
  return { ...graph, nodes: [node(operator, inputNames, outputNames, attributes)] };
}
