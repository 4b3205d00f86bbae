// Convolutions and products through the importer and the passes, against onnxruntime-web. The
// kernels' edges are swept in ../native/layer_test.c.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, float, ints, node, ONNX_TYPES, scalar } from '../support/onnx-builder.js';
import { constant, floats, oneNode, randomTensor, runOnce } from '../support/onnx-oracle.js';
import { stepsOf } from './support.js';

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
