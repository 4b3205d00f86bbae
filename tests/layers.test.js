// Convolutions and products through the importer and the passes, against onnxruntime-web. The
// kernels' edges are swept in native/layer_test.c.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../dist/index.js';
import { buildOnnx, float, ints, node, ONNX_TYPES, tensor } from './support/onnx-builder.js';
import {
  assertMatchesOracle,
  constant,
  oneNode,
  randomTensor,
  runOnce,
} from './support/onnx-oracle.js';

const floats = (...dims) => randomTensor('float32', dims);
const scalar = (type, value) => tensor(type, [], [value]);

/** Checks both builds, and returns the operators of the steps that ran. */
async function stepsOf(graph, options) {
  await assertMatchesOracle(graph, { absolute: 1e-4, ...options, relaxedSimd: false });
  await assertMatchesOracle(graph, { absolute: 1e-4, ...options });
  const model = await loadModel(buildOnnx(graph), { threads: 1 });
  const steps = await model.profile(graph.inputs);
  model.dispose();
  return steps.map((step) => step.op);
}

for (const [kind, weights] of [
  ['constant', constant],
  ['computed', (value) => value],
]) {
  describe(`with ${kind} weights`, () => {
    const check = (operator, [x, ...rest], attributes, options) =>
      stepsOf(oneNode(operator, [x, ...rest.map(weights)], attributes, options));

    test('Conv', async () => {
      await check('Conv', [floats(2, 6, 9, 8), floats(9, 2, 3, 2), floats(9)], {
        group: 3,
        strides: [2, 1],
        pads: [1, 0, 2, 1],
      });
      await check('Conv', [floats(1, 3, 8, 8), floats(6, 1, 3, 3)], { group: 3 });
      await check('Conv', [floats(1, 4, 30), floats(5, 4, 4)], { auto_pad: 'SAME_LOWER' });
      await check('Conv', [floats(1, 2, 4, 5, 6), floats(2, 1, 2, 3, 2)], { group: 2 });
      await check('Conv', [floats(1, 16, 20, 19), floats(24, 16, 3, 3)], { dilations: [2, 3] });
    });

    test('ConvTranspose', async () => {
      const inputs = [floats(2, 4, 5, 6), floats(4, 3, 3, 4), floats(3)];
      await check('ConvTranspose', inputs, { strides: [2, 3], pads: [1, 0, 0, 2] });
      await check('ConvTranspose', inputs, { strides: [2, 2], output_padding: [1, 1] });
      await check('ConvTranspose', inputs, { strides: [2, 2], auto_pad: 'SAME_UPPER' });
      await check('ConvTranspose', inputs, { dilations: [2, 3] });
      await check('ConvTranspose', [floats(1, 4, 7, 7), floats(4, 3, 2, 2)], { group: 2 });
      await check('ConvTranspose', [floats(1, 4, 7, 7), floats(4, 1, 4, 4)], { group: 4 });
      await check('ConvTranspose', [floats(1, 8, 700), floats(8, 9, 16)], { strides: [8] });
    });

    test('MatMul', async () => {
      for (const [a, b] of [
        [[7], [7]],
        [[7], [7, 9]],
        [[3, 7], [7]],
        [
          [2, 1, 5, 7],
          [3, 7, 4],
        ],
        [
          [3, 2, 33],
          [3, 33, 41],
        ],
        [
          [2, 30, 9],
          [9, 10],
        ],
      ]) {
        await check('MatMul', [floats(...a), floats(...b)]);
      }
      for (const type of ['int32', 'int64', 'float64']) {
        await check('MatMul', [
          randomTensor(type, [2, 3, 4], -9, 9),
          randomTensor(type, [4, 5], -9, 9),
        ]);
      }
    });

    test('MatMulInteger and ConvInteger', async () => {
      const bytes = (...dims) => randomTensor('uint8', dims, 0, 256);
      const zeroPoints = [scalar('uint8', 7), scalar('uint8', 200)];
      const int32 = { outputs: ['int32'] };
      await check('MatMulInteger', [bytes(2, 5, 19), bytes(19, 11), ...zeroPoints], {}, int32);
      await check('MatMulInteger', [bytes(2, 5, 19), bytes(2, 19, 3), ...zeroPoints], {}, int32);
      const pads = [1, 1, 1, 1];
      await check(
        'ConvInteger',
        [bytes(1, 3, 6, 7), bytes(5, 3, 3, 3), ...zeroPoints],
        { pads },
        int32,
      );
      const depthwise = { pads, group: 3 };
      await check(
        'ConvInteger',
        [bytes(1, 3, 6, 7), bytes(3, 1, 3, 3), ...zeroPoints],
        depthwise,
        int32,
      );
    });
  });
}

test('a product over an empty axis is zeros', async () => {
  const graph = oneNode('MatMul', [floats(2, 0), floats(0, 3)]);
  const { y0 } = await runOnce(buildOnnx(graph), graph.inputs);
  assert.deepEqual([y0.dims, [...y0.data]], [[2, 3], Array(6).fill(0)]);
});

test('weights that do not fit their input are refused at load', async () => {
  const graph = oneNode('Conv', [floats(1, 5, 4, 4), constant(floats(2, 3, 1, 1))]);
  await assert.rejects(loadModel(buildOnnx(graph)), {
    code: 'invalid-model',
    message: /5 channels/,
  });
});

describe('fusion', () => {
  test('scale, bias, residual and activation join the product', async () => {
    const steps = await stepsOf({
      inputs: { x: floats(13, 20), skip: floats(13, 12) },
      constants: { w: floats(20, 12), scale: floats(12), bias: floats(12), slope: floats(12) },
      nodes: [
        node('MatMul', ['x', 'w'], 'a'),
        node('Add', ['bias', 'a'], 'b'),
        node('Mul', ['b', 'scale'], 'c'),
        node('Add', ['skip', 'c'], 'd'),
        node('PRelu', ['d', 'slope'], 'e'),
        node('Tanh', 'e', 'y'),
      ],
      outputs: { y: 'float32' },
    });
    assert.deepEqual(steps, ['MatMul']);
  });

  test('what comes after a clamp, or by rows, stays outside it', async () => {
    await stepsOf({
      inputs: { x: floats(12, 20) },
      constants: { w: floats(20, 12), byRow: floats(12, 1), scale: floats(12) },
      nodes: [
        node('MatMul', ['x', 'w'], 'a'),
        node('Mul', ['a', 'byRow'], 'y'),
        node('MatMul', ['x', 'w'], 'b'),
        node('Relu', 'b', 'c'),
        node('Mul', ['c', 'scale'], 'z'),
      ],
      outputs: { y: 'float32', z: 'float32' },
    });
  });

  test('a quantized group runs on integers', async () => {
    const steps = await stepsOf(
      {
        inputs: { x: randomTensor('uint8', [9, 40], 0, 256) },
        constants: {
          w: randomTensor('int8', [40, 10], -128, 128),
          wScale: randomTensor('float32', [10], 0.001, 0.002),
          scale: scalar('float32', 0.02),
          zero: scalar('uint8', 120),
        },
        nodes: [
          node('DequantizeLinear', ['x', 'scale', 'zero'], 'a'),
          node('DequantizeLinear', ['w', 'wScale'], 'b'),
          node('MatMul', ['a', 'b'], 'c'),
          node('Relu', 'c', 'd'),
          node('QuantizeLinear', ['d', 'scale', 'zero'], 'y'),
        ],
        outputs: { y: 'uint8' },
      },
      { steps: 1 },
    );
    assert.deepEqual(steps, ['MatMul int8']);
  });

  test('a dynamically quantized product is two steps', async () => {
    const steps = await stepsOf({
      inputs: { x: floats(9, 40) },
      constants: {
        w: randomTensor('int8', [40, 10], -64, 64),
        wScale: scalar('float32', 0.01),
        bias: floats(10),
      },
      nodes: [
        node('DynamicQuantizeLinear', 'x', ['q', 'scale', 'zero']),
        node('MatMulInteger', ['q', 'w', 'zero'], 'a'),
        node('Cast', 'a', 'b', { to: ONNX_TYPES.float32 }),
        node('Mul', ['scale', 'wScale'], 'both'),
        node('Mul', ['b', 'both'], 'c'),
        node('Add', ['c', 'bias'], 'y'),
      ],
      outputs: { y: 'float32' },
    });
    assert.equal(steps.at(-1), 'MatMul int8');
    assert.ok(!steps.includes('Cast'), `${steps}`);
  });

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
});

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

for (const mode of ['nearest', 'linear', 'cubic']) {
  test(`a pointwise convolution goes ahead of a ${mode} enlargement`, async () => {
    const steps = await stepsOf({
      inputs: { x: floats(2, 20, 5, 7) },
      constants: { sizes: ints(2, 20, 11, 14), w: floats(6, 20, 1, 1), b: floats(6) },
      nodes: [
        node('Resize', ['x', '', '', 'sizes'], 'large', { mode }),
        node('Conv', ['large', 'w', 'b'], 'sums'),
        node('Relu', 'sums', 'y'),
      ],
      outputs: { y: 'float32' },
    });
    assert.ok(steps.indexOf('Conv') < steps.indexOf('Resize'), `${steps}`);
  });
}

describe('a chain of layers over a large image runs in bands', () => {
  const countOf = (steps, routine) => steps.filter((step) => step.startsWith(routine)).length;

  for (const [stride, dilation, pads] of [
    [1, 1, [1, 1, 1, 1]],
    [2, 1, [0, 0, 1, 1]],
    [3, 2, [4, 0, 2, 1]],
  ]) {
    test(`with a stride of ${stride} and a dilation of ${dilation}`, async () => {
      const window = { strides: [stride, stride], dilations: [dilation, dilation], pads };
      const steps = await stepsOf({
        inputs: { x: floats(1, 3, 601, 119) },
        constants: { e: floats(32, 3, 3, 3), d: floats(32, 1, 3, 3), p: floats(3, 32, 1, 1) },
        nodes: [
          node('Conv', ['x', 'e'], 'a', { pads: [1, 1, 1, 1] }),
          node('Relu', 'a', 'b'),
          node('Conv', ['b', 'd'], 'c', { group: 32, ...window }),
          node('Conv', ['c', 'p'], 'f'),
          stride === 1 ? node('Add', ['f', 'x'], 'y') : node('Neg', 'f', 'y'),
        ],
        outputs: { y: 'float32' },
      });
      assert.equal(countOf(steps, 'DepthwiseConv'), 4);
    });
  }

  test('along one axis, in 8 bits', async () => {
    const requantize = (from, to) => [
      node('QuantizeLinear', [from, 'scale', 'zero'], `${to}8`),
      node('DequantizeLinear', [`${to}8`, 'scale', 'zero'], to),
    ];
    const graph = {
      inputs: { x: floats(1, 2, 140_001) },
      constants: {
        e8: randomTensor('int8', [64, 2, 3], -4, 5),
        p8: randomTensor('int8', [2, 64, 3], -2, 3),
        scale: scalar('float32', 0.125),
        zero: scalar('uint8', 100),
      },
      nodes: [
        node('DequantizeLinear', ['e8', 'scale'], 'e'),
        node('DequantizeLinear', ['p8', 'scale'], 'p'),
        ...requantize('x', 'a'),
        node('Conv', ['a', 'e'], 'b', { pads: [1, 1] }),
        ...requantize('b', 'c'),
        node('Conv', ['c', 'p'], 'y', { pads: [2, 1], strides: [2] }),
      ],
      outputs: { y: 'float32' },
    };
    assert.equal(countOf(await stepsOf(graph), 'Conv int8'), 8);
  });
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

test('a table that is both gathered from and multiplied by is stored once', async () => {
  const table = floats(2000, 128);
  const graph = {
    inputs: { ids: ints(5, -1, 1234) },
    constants: { table },
    nodes: [
      node('Gather', ['table', 'ids'], 'rows'),
      node('Transpose', 'table', 'transposed'),
      node('Gemm', ['rows', 'transposed'], 'y', { alpha: float(2) }),
    ],
    outputs: { y: 'float32' },
  };
  await stepsOf(graph);
  const model = await loadModel(buildOnnx(graph), { threads: 1 });
  assert.ok(model.memory.weights < 1.2 * table.data.byteLength, `${model.memory.weights}`);
  assert.throws(() => model.runSync({ ids: ints(1, 2, 2000) }), /2000 is out of range/);
  model.dispose();
});
