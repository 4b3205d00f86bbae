// Spelled-out attention becomes one step, and agrees with onnxruntime-web.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { buildOnnx, ints, node, scalar, tensor } from '../support/onnx-builder.js';
import { floats, randomTensor, runOnce } from '../support/onnx-oracle.js';
import { stepsOf } from './support.js';

for (const [queries, keys] of [
  [1, 37],
  [3, 5],
  [41, 19],
]) {
  test(`attention of ${queries} queries to ${keys} keys is one step`, async () => {
    const steps = await stepsOf({
      inputs: {
        q: floats(2, queries, 3, 10),
        k: floats(2, keys, 3, 10),
        v: floats(2, keys, 3, 7),
        mask: floats(2, 1, 1, keys),
      },
      constants: { root: scalar('float32', 3.1) },
      nodes: [
        node('Transpose', 'q', 'qt', { perm: [0, 2, 1, 3] }),
        node('Transpose', 'k', 'kt', { perm: [0, 2, 3, 1] }),
        node('Transpose', 'v', 'vt', { perm: [0, 2, 1, 3] }),
        node('MatMul', ['qt', 'kt'], 'a'),
        node('Div', ['a', 'root'], 'b'),
        node('Add', ['b', 'mask'], 'c'),
        node('Softmax', 'c', 'd'),
        node('MatMul', ['d', 'vt'], 'e'),
        node('Transpose', 'e', 'y', { perm: [0, 2, 1, 3] }),
      ],
      outputs: { y: 'float32' },
    });
    assert.deepEqual(steps, ['Attention']);
  });
}

test('attention that clears NaNs gives zeros where all is masked', async () => {
  const steps = await stepsOf({
    inputs: {
      q: floats(2, 5, 8),
      k: floats(2, 8, 6),
      v: floats(2, 6, 8),
      mask: tensor('float32', [1, 1, 5, 6], (i) => (i % 6 < Math.floor(i / 6) ? 0 : -Infinity)),
    },
    constants: { heads: ints(1, 2, 5, 6), flat: ints(2, 5, 6), zero: scalar('float32', 0) },
    nodes: [
      node('MatMul', ['q', 'k'], 'a'),
      node('Reshape', ['a', 'heads'], 'b'),
      node('Add', ['b', 'mask'], 'c'),
      node('Reshape', ['c', 'flat'], 'd'),
      node('Softmax', 'd', 'e'),
      node('IsNaN', 'e', 'isNan'),
      node('Where', ['isNan', 'zero', 'e'], 'f'),
      node('MatMul', ['f', 'v'], 'y'),
    ],
    outputs: { y: 'float32' },
  });
  assert.deepEqual(steps, ['Attention']);
});

test('attention whose products see the batch and the heads as one axis', async () => {
  for (const [maskDims, isOneStep] of [
    [undefined, true],
    [[1, 1, 5, 6], true],
    [[2, 1, 1, 6], false],
    [[1, 3, 5, 6], false],
  ]) {
    const steps = await stepsOf({
      inputs: { q: floats(6, 5, 8), k: floats(6, 8, 6), v: floats(6, 6, 8) },
      constants: {
        heads: ints(2, 3, 5, 6),
        flat: ints(6, 5, 6),
        ...(maskDims && { mask: floats(...maskDims) }),
      },
      nodes: [
        node('MatMul', ['q', 'k'], 'a'),
        node('Reshape', ['a', 'heads'], 'b'),
        maskDims ? node('Add', ['b', 'mask'], 'c') : node('Identity', 'b', 'c'),
        node('Softmax', 'c', 'd'),
        node('Reshape', ['d', 'flat'], 'e'),
        node('MatMul', ['e', 'v'], 'y'),
      ],
      outputs: { y: 'float32' },
    });
    if (isOneStep) assert.deepEqual(steps, ['Attention']);
  }
});

function maskedAttention(
  inputs,
  after = [node('Identity', 'mixed', 'y')],
  outputs = { y: 'float32' },
) {
  const nodes = [
    node('MatMul', ['q', 'k'], 'scores'),
    node('Add', ['scores', 'mask'], 'masked'),
    node('Softmax', 'masked', 'weights'),
    node('MatMul', ['weights', 'v'], 'mixed'),
  ];
  return { inputs, nodes: [...nodes, ...after], outputs };
}

const LOWEST = -3.4028234663852886e38;
const maskOf = (dims, isSeen) =>
  tensor('float32', dims, (i) =>
    isSeen(Math.floor(i / dims.at(-1)), i % dims.at(-1)) ? 0 : LOWEST,
  );

test('attention is right under masks that hide the last keys', async () => {
  const inputs = { q: floats(3, 77, 9), k: floats(3, 9, 83), v: floats(3, 83, 5) };
  for (const mask of [
    maskOf([1, 77, 83], (query, key) => key <= query + 6),
    maskOf([3, 1, 83], (sample, key) => key < [1, 41, 0][sample]),
    maskOf([1, 77, 83], (query, key) => query !== 30 && key === query % 50),
  ]) {
    assert.deepEqual(await stepsOf(maskedAttention({ ...inputs, mask })), ['Attention']);
  }
});

describe('attention that is rounded to 8 bits', () => {
  const rounded = (changes) =>
    maskedAttention(
      {
        q: floats(2, 53, 19),
        k: floats(2, 19, 301),
        v: floats(2, 301, 11),
        mask: maskOf([2, 1, 301], (sample, key) => key < [301, 130][sample]),
        ...changes,
      },
      [node('DynamicQuantizeLinear', 'mixed', ['y', 'scale', 'zero'])],
      { y: 'uint8', scale: 'float32' },
    );

  test('takes 16 bits, and is within a step', async () => {
    const steps = await stepsOf(rounded(), { steps: 1, absolute: 0, relative: 1e-3 });
    assert.match(steps[0], process.arch === 'x64' ? /Attention int16/ : /Attention/);
  });

  test('stays right when the keys share an offset that 16 bits would drown in', async () => {
    const k = randomTensor('float32', [2, 19, 301], 999, 1001);
    await stepsOf(rounded({ k }), { steps: 1, absolute: 0, relative: 1e-3 });
  });

  for (const name of ['q', 'k', 'v', 'mask']) {
    test(`passes on a NaN in ${name}`, async () => {
      const graph = rounded();
      graph.inputs[name].data[3] = Number.NaN;
      const { scale } = await runOnce(buildOnnx(graph), graph.inputs);
      assert.ok(Number.isNaN(scale.data[0]));
    });
  }
});

test('repeated heads are not copied', async () => {
  const steps = await stepsOf({
    inputs: { weights: floats(2, 6, 4, 5), v: floats(2, 2, 1, 5, 8) },
    constants: { repeated: ints(2, 2, 3, 5, 8), heads: ints(2, 6, 5, 8) },
    nodes: [
      node('Expand', ['v', 'repeated'], 'a'),
      node('Reshape', ['a', 'heads'], 'b'),
      node('MatMul', ['weights', 'b'], 'y'),
    ],
    outputs: { y: 'float32' },
  });
  assert.deepEqual(steps, ['BatchMatMul']);
});

for (const [batch, queries, expected] of [
  [1, 1, ['BatchMatMul']],
  [1, 9, ['BatchMatMul']],
  [2, 4, ['Copy', 'BatchMatMul']],
]) {
  test(`heads are not repeated out of a cache with time first: ${batch} by ${queries}`, async () => {
    const steps = await stepsOf({
      inputs: { q: floats(batch * 6, queries, 8), cache: floats(batch, 5, 2, 8) },
      constants: {
        single: ints(batch, 2, 1, 5, 8),
        repeated: ints(batch, 2, 3, 5, 8),
        heads: ints(batch, 6, 5, 8),
        flat: ints(batch * 6, 8, 5),
        scale: scalar('float32', 0.3),
      },
      nodes: [
        node('Transpose', 'cache', 'a', { perm: [0, 2, 1, 3] }),
        node('Reshape', ['a', 'single'], 'b'),
        node('Expand', ['b', 'repeated'], 'c'),
        node('Reshape', ['c', 'heads'], 'd'),
        node('Mul', ['d', 'scale'], 'e'),
        node('Transpose', 'e', 'f', { perm: [0, 1, 3, 2] }),
        node('Reshape', ['f', 'flat'], 'k'),
        node('MatMul', ['q', 'k'], 'y'),
      ],
      outputs: { y: 'float32' },
    });
    assert.deepEqual(steps, expected);
  });
}
