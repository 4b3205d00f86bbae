// What a TFLite file declares besides its operators, and the files that must be refused.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { CASES, modelNamed } from './cases.js';

async function load(t, name, options) {
  const model = await loadModel(modelNamed(name), { threads: 1, ...options });
  t.after(() => model.dispose());
  return model;
}

test('signatures have their own names, order and subgraphs', async (t) => {
  const model = await load(t, 'signatures');
  const { subtract, quantize } = model.signatures;
  assert.deepEqual(subtract.inputs, [
    { name: 'b', type: 'float32', dims: ['?'] },
    { name: 'a', type: 'float32', dims: ['?'] },
  ]);
  assert.equal(quantize.outputs[0].quantization.scale, 0.5);

  const { difference } = model.runSync({ a: [5, 7, 9], b: [1] }, { signature: 'subtract' });
  assert.deepEqual(difference.data, Float32Array.of(4, 6, 8));
  const { q } = model.runSync({ x: [1, -2] }, { signature: 'quantize' });
  assert.deepEqual(q.data, Int8Array.of(-1, -7));
  assert.deepEqual(model.runSync({ t0: [3], t1: [1] }).t2.data, Float32Array.of(2));
});

test('metadata buffers are bytes', async (t) => {
  const model = await load(t, 'signatures');
  assert.deepEqual({ ...model.metadata }, { note: Uint8Array.of(1, 0, 255) });
});

test('a convolution between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND runs as one', async (t) => {
  const name = 'DEPTHWISE_CONV_2D dilated through the batch';
  const model = await load(t, name);
  const steps = await model.profile(CASES.find((entry) => entry.name === name).runs[0].inputs);
  assert.equal(steps.length, 1);
});

test('a run that fails after it has assigned a variable leaves it as it was', async (t) => {
  const name = 'a variable that is assigned before a shape is computed';
  const [model, untroubled] = [await load(t, name), await load(t, name)];
  const [x, shape] = model.inputs.map((input) => input.name);
  const feeds = { [x]: [1, 2, 3, 4, 5, 6], [shape]: [-3, -2] };
  for (let turn = 0; turn < 3; turn++) {
    assert.throws(() => model.runSync({ ...feeds, [shape]: [-5, -2] }), /cannot reshape/);
    assert.deepEqual(model.runSync(feeds), untroubled.runSync(feeds));
  }
});

describe('a custom operator', () => {
  async function callOf(t, name) {
    let call;
    const Example = {
      infer: ([x]) => [x],
      run(inputs, _outputs, attributes) {
        call = { dims: inputs.map((input) => input?.dims), attributes };
      },
    };
    const model = await load(t, name, { operators: { Example } });
    model.runSync(new Float32Array(6));
    return call;
  }

  test('gets a FlexBuffer map as attributes', async (t) => {
    const { dims, attributes } = await callOf(t, 'custom with a map');
    const { $bytes, ...named } = attributes;
    assert.deepEqual(dims, [[2, 3], undefined, [3]]);
    assert.ok($bytes.length > 0);
    assert.deepEqual(structuredClone(named), {
      count: -3,
      large: 2 ** 40,
      ratio: 0.25,
      flag: true,
      name: 'läne',
      sizes: [1, 2, 300],
      blob: Uint8Array.of(1, 2),
      mixed: [1, 'two'],
      nested: { names: ['a', 'b'] },
    });
  });

  test('gets other options as bytes alone', async (t) => {
    const { attributes } = await callOf(t, 'custom with a struct');
    assert.deepEqual({ ...attributes }, { $bytes: Uint8Array.of(7, 0, 36, 1) });
  });

  test('takes the place of a builtin', async (t) => {
    const NEG = { infer: ([x]) => [x], run: (_inputs, [y]) => void y.data.fill(42) };
    const model = await load(t, 'NEG', { operators: { NEG } });
    assert.deepEqual(model.runSync(new Float32Array(21)).t1.data, new Float32Array(21).fill(42));
  });
});

for (const { name, bytes, refusal } of CASES.filter((entry) => entry.refusal)) {
  test(`refuses ${name}`, () =>
    assert.rejects(loadModel(bytes, { threads: 1 }), {
      code: refusal.code,
      message: new RegExp(refusal.pattern),
    }));
}

test('refuses a file cut short at any length', async () => {
  const bytes = modelNamed('buffers after the FlatBuffer');
  for (let length = 8; length < bytes.length; length += 13) {
    const loading = loadModel(bytes.subarray(0, length), { threads: 1 });
    await assert.rejects(loading, { code: 'invalid-model' });
  }
});
