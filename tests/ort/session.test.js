// The same calls go to onnxruntime-web and to lanewise/ort, and must give the same answers.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import * as onnxruntime from 'onnxruntime-web';
import { ROOT } from '../support/environment.js';
import { smallModels } from '../support/scratch.js';

const require = createRequire(join(ROOT, 'package.json'));
const lanewise = require('lanewise/ort');
const folder = await smallModels();
const path = (name) => join(folder, name);
const read = (name) => new Uint8Array(readFileSync(path(name)));
onnxruntime.env.wasm.numThreads = 1;
onnxruntime.env.logLevel = 'fatal';

const plain = ({ type, dims, size, location, data }) => ({ type, dims, size, location, data });
const plainOutputs = (outputs) =>
  Object.entries(outputs).map(([name, tensor]) => [name, plain(tensor)]);
const feedsOf = ({ Tensor }) => ({
  a: new Tensor('float32', [1, 2, 3], [1, 3]),
  b: new Tensor(Float32Array.of(4, 5, 6), [1, 3]),
});

function agree(title, program) {
  test(title, async () => assert.deepEqual(await program(lanewise), await program(onnxruntime)));
}

agree('sessions describe their models', async ({ InferenceSession }) => {
  const session = await InferenceSession.create(path('arithmetic.onnx'));
  return [session.inputNames, session.outputNames, session.inputMetadata, session.outputMetadata];
});

agree('a model may be bytes, a buffer or part of one, with any options', async (ort) => {
  const bytes = read('arithmetic.onnx');
  const padded = Uint8Array.of(0, 0, 0, ...bytes).buffer;
  const options = {
    executionProviders: ['wasm'],
    graphOptimizationLevel: 'all',
    enableMemPattern: false,
  };
  const results = [];
  for (const args of [
    [bytes],
    [bytes.buffer, options],
    [padded, 3, bytes.length, options],
    [padded, 3],
  ]) {
    const session = await ort.InferenceSession.create(...args);
    results.push(plainOutputs(await session.run(feedsOf(ort), { logSeverityLevel: 3 })));
    await session.release();
  }
  return results;
});

agree('fetches choose outputs', async (ort) => {
  const session = await ort.InferenceSession.create(read('arithmetic.onnx'));
  return [
    plainOutputs(await session.run(feedsOf(ort), ['product'])),
    plainOutputs(await session.run(feedsOf(ort), { sum: null }, { tag: 'x' })),
  ];
});

agree('external data is given by path', async ({ InferenceSession, Tensor }) => {
  const externalData = [{ path: 'weights.bin', data: read('weights.bin') }];
  const session = await InferenceSession.create(read('external.onnx'), { externalData });
  return plainOutputs(await session.run({ x: new Tensor('float32', Array(64).fill(2), [1, 64]) }));
});

agree('tensors are built from arrays of every kind', async ({ Tensor }) => {
  const tensors = [
    new Tensor('int64', [16000n]),
    new Tensor('int64', [1, 2], [2, 1]),
    new Tensor([true, false]),
    new Tensor(Uint8ClampedArray.of(1, 2)),
    new Tensor(BigUint64Array.of(3n), []),
    new Tensor('float32', [], [1, 0, 4]),
    new Tensor('int32', [1, 2, 3, 4]).reshape([2, 2]),
  ];
  return [tensors.map(plain), await tensors[0].getData(), tensors[0].dispose()];
});

agree('the same mistakes are refused', async (ort) => {
  const session = await ort.InferenceSession.create(read('arithmetic.onnx'));
  const { a, b } = feedsOf(ort);
  const mistakes = [
    async () => new ort.Tensor('float32', [1, 2], [3]),
    async () => a.reshape([2]),
    () => session.run({ a }),
    () => session.run({ a, b }, ['quotient']),
    () => session.run({ a, b }, { terminate: true }),
    () => session.release().then(() => session.run({ a, b })),
  ];
  const outcomes = [];
  for (const mistake of mistakes)
    outcomes.push(
      await mistake().then(
        () => 'accepted',
        () => 'refused',
      ),
    );
  return outcomes;
});

test('a wrong range or list of external data is refused by name', async () => {
  const bytes = read('arithmetic.onnx');
  for (const [message, ...args] of [
    [/within the buffer/, bytes.buffer, -1],
    [/within the buffer/, bytes.buffer, bytes.length + 1],
    [/within the buffer/, bytes.buffer, 1, bytes.length],
    [/not Uint8Array/, bytes, 1],
    [/externalData/, bytes, { externalData: [null] }],
    [/externalData/, bytes, { externalData: [{ data: bytes }] }],
  ]) {
    const expected = { name: 'LanewiseError', code: 'invalid-input', message };
    await assert.rejects(lanewise.InferenceSession.create(...args), expected);
  }
});

test("onnxruntime's own tensors serve as feeds", async () => {
  const session = await lanewise.InferenceSession.create(path('arithmetic.onnx'));
  const { sum } = await session.run(feedsOf(onnxruntime));
  assert.ok(sum instanceof lanewise.Tensor);
  assert.deepEqual([...sum.data], [5, 7, 9]);
});

test('a tensor among the fetches is filled and returned', async () => {
  const session = await lanewise.InferenceSession.create(path('arithmetic.onnx'));
  const product = new lanewise.Tensor('float32', new Float32Array(3), [1, 3]);
  assert.equal((await session.run(feedsOf(lanewise), { product })).product, product);
  assert.deepEqual([...product.data], [4, 10, 18]);
});

test('env chooses the threads, the build and the worker', async (t) => {
  const { env, InferenceSession } = lanewise;
  const settings = { numThreads: 1, simd: 'fixed', proxy: true, wasmPaths: '/nowhere/' };
  Object.assign(env.wasm, settings);
  t.after(() => Object.keys(settings).map((name) => delete env.wasm[name]));
  const session = await InferenceSession.create(path('arithmetic.onnx'));
  assert.deepEqual([session.runtime.threads, session.runtime.relaxedSimd], [1, false]);
  assert.deepEqual([...(await session.run(feedsOf(lanewise))).product.data], [4, 10, 18]);
  await session.release();
});

test('every entry has the same classes, and says which runtime it is', () => {
  for (const entry of ['lanewise', 'lanewise/wasm', 'lanewise/webgpu'].map((name) =>
    require(name),
  )) {
    for (const name of ['InferenceSession', 'Tensor', 'env']) {
      assert.equal(entry[name], lanewise[name]);
      assert.equal(entry.default[name], lanewise[name]);
    }
  }
  assert.equal(lanewise.env.versions.lanewise, require('./package.json').version);
  assert.equal(lanewise.env.versions.web, undefined);
});
