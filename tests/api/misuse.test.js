// Arguments of the wrong kind, from callers that have no type checker.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  describeModel,
  InferenceSession,
  imageToTensor,
  loadModel,
  loadModelSync,
  nonMaxSuppression,
  openDimensions,
  quantize,
  sampleFeeds,
  softmax,
  Tensor,
} from '../../dist/index.js';
import { identity } from './models.js';
import { failure, load } from './support.js';

const BYTES = identity();
const PIXEL = { data: new Uint8Array(4), width: 1, height: 1 };
const INPUT = { name: 'x', type: 'float32', dims: ['n', 3, 'side', 'side'] };

const refuses = (call, message) =>
  assert.rejects(async () => call(), failure('invalid-input', message), String(call));

test('null stands for absent options', async (t) => {
  const nulls = {
    signal: null,
    onProgress: null,
    externalData: null,
    operators: null,
    state: null,
  };
  for (const options of [null, nulls, { ...nulls, worker: true }]) {
    const model = await load(t, BYTES, options);
    assert.equal((await model.run(3, options)).y.data[0], 3);
    assert.equal((await describeModel(BYTES, options)).inputs[0].name, 'x');
  }
  assert.equal(loadModelSync(BYTES, null).runSync(3, null).y.data[0], 3);
  assert.deepEqual((await InferenceSession.create(BYTES, null)).inputNames, ['x']);
  assert.deepEqual(imageToTensor(PIXEL, INPUT, null).dims, [1, 3, 1, 1]);
  assert.deepEqual(nonMaxSuppression([0, 0, 1, 1], [1], null), [0]);
  assert.deepEqual(sampleFeeds([INPUT], null).x.dims, [1, 3, 64, 64]);
});

test('options that are not an object are refused', async (t) => {
  const model = await load(t, BYTES);
  const calls = [
    ...[loadModel, loadModelSync, describeModel].map((open) => (options) => open(BYTES, options)),
    ...['run', 'runSync', 'profile'].map((method) => (options) => model[method](1, options)),
    (options) => InferenceSession.create(BYTES, options),
    (options) => imageToTensor(PIXEL, INPUT, options),
    (options) => nonMaxSuppression([], [], options),
    (options) => Tensor.fromImage(PIXEL, options),
    (options) => new Tensor([1]).toImageData(options),
  ];
  for (const call of calls) {
    for (const options of ['fast', true, ['y'], new Map()]) {
      await refuses(() => call(options), /^options must be a plain object/);
    }
  }
});

test('an option of the wrong kind is refused by name', async (t) => {
  for (const worker of [false, true]) {
    const model = await load(t, BYTES, { worker });
    for (const signal of [new AbortController(), {}, true, 100]) {
      await refuses(() => loadModel(BYTES, { worker, signal }), /^signal must be an AbortSignal/);
      for (const method of ['run', 'runSync', 'profile']) {
        await refuses(() => model[method](1, { signal }), /^signal must be an AbortSignal/);
      }
    }
    await refuses(() => model.run(1, { outputs: new Set(['y']) }), /^outputs .* not Set/);
    assert.equal((await model.run(3)).y.data[0], 3);
    for (const name of ['onProgress', 'externalData', 'operators', 'state']) {
      for (const value of ['x', [], new Map()]) {
        await refuses(() => loadModel(BYTES, { worker, [name]: value }), RegExp(`^${name} must`));
      }
    }
  }
  await refuses(() => InferenceSession.create(BYTES, { externalData: {} }), /^externalData must/);
});

test("what is not a model's input, or a list of them, is refused", async () => {
  for (const input of [undefined, 'x', [INPUT]]) {
    await refuses(() => quantize([1], input), /model\.inputs\[0\]/);
    await refuses(() => sampleFeeds([input]), /model\.inputs\[0\]/);
  }
  await refuses(() => openDimensions(INPUT), /must be a list/);
  await refuses(() => sampleFeeds([INPUT], { side: 2 }), /^sizes must be a Map/);
  for (const side of [-2, 1.5, '2']) {
    await refuses(() => sampleFeeds([INPUT], new Map([['side', side]])), /cannot make up/);
  }
});

test('malformed results are refused', async () => {
  await refuses(() => softmax({ data: [1, 2], dims: 2 }), /^dims must/);
  await refuses(() => nonMaxSuppression([[0, 0, 1, 1], null], [1, 2]), /takes numbers/);
});

test('a file URL that names no path fails the load', () =>
  assert.rejects(loadModel('file:///a%2Fb.onnx'), failure('load-failed', /a%2Fb/)));
