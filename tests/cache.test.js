// A key-value cache kept as `state` grows in place. Its answers must be those of one fed back by hand.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadModel } from '../dist/index.js';
import { buildOnnx, node, tensor } from './support/onnx-builder.js';
import { randomTensor } from './support/onnx-oracle.js';

const port = (time) => ({ type: 'float32', dims: ['batch', 3, time, 4] });
const decoder = buildOnnx({
  inputs: { x: port('new'), pastKeys: port('past'), pastValues: port('past') },
  nodes: [
    node('Concat', ['pastKeys', 'x'], 'keys', { axis: 2 }),
    node('Tanh', 'x', 'v'),
    node('Concat', ['pastValues', 'v'], 'values', { axis: 2 }),
    node('Transpose', 'keys', 'transposed', { perm: [0, 1, 3, 2] }),
    node('MatMul', ['x', 'transposed'], 'scores'),
    node('Softmax', 'scores', 'weights'),
    node('MatMul', ['weights', 'values'], 'y'),
  ],
  outputs: { y: 'float32', keys: 'float32', values: 'float32' },
});

test('a cache that is state matches one that is fed back', async (t) => {
  const byHand = await loadModel(decoder);
  const model = await loadModel(decoder, { state: { keys: 'pastKeys', values: 'pastValues' } });
  t.after(() => [byHand, model].map((each) => each.dispose()));
  const empty = tensor('float32', [1, 3, 0, 4]);
  let past = { pastKeys: empty, pastValues: empty };
  let saved;

  for (let turn = 0; turn < 150; turn++) {
    const x = randomTensor('float32', [1, 3, turn % 11 === 3 ? 7 : 1, 4]);
    if (turn === 20) saved = past;
    if (turn === 90) past = saved;
    if (turn === 120) {
      model.reset();
      past = { pastKeys: empty, pastValues: empty };
    }
    if (turn === 50) {
      const twoBatches = randomTensor('float32', [2, 3, 1, 4]);
      assert.throws(() => model.runSync({ x: twoBatches }), { code: 'invalid-input' });
    }
    const expected = byHand.runSync({ x, ...past });
    const outputs = turn % 37 === 36 ? ['y', 'keys'] : undefined;
    const got = model.runSync(turn === 90 ? { x, ...past } : { x }, { outputs });
    assert.deepEqual(Object.keys(got), outputs ?? ['y']);
    for (const name of Object.keys(got))
      assert.deepEqual(got[name], expected[name], `turn ${turn}`);
    past = { pastKeys: expected.keys, pastValues: expected.values };
  }
});
