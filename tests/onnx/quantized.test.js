// QLinear operators and weights quantized in blocks, against onnxruntime-web.
import { describe, test } from 'node:test';
import { tensor } from '../support/onnx-builder.js';
import { assertMatchesOracle, constant, oneNode, randomTensor } from '../support/onnx-oracle.js';

const scalar = (type, value) => constant(tensor(type, [], [value]));
const bytes = (type, ...dims) =>
  type === 'int8' ? randomTensor(type, dims, -128, 128) : randomTensor(type, dims, 0, 256);
const scales = (...dims) => constant(randomTensor('float32', dims, 0.002, 0.01));
const floats = (...dims) => randomTensor('float32', dims);

function check(operator, inputs, attributes, output, tolerance = { steps: 1 }) {
  return assertMatchesOracle(
    oneNode(operator, inputs, attributes, { outputs: [output] }),
    tolerance,
  );
}

for (const type of ['uint8', 'int8']) {
  describe(`QLinear operators on ${type}`, () => {
    const range = (scale, offset = 0) => [
      scalar('float32', scale),
      scalar(type, (type === 'int8' ? 0 : 128) + offset),
    ];
    const quantized = (...dims) => [bytes(type, ...dims), ...range(0.03, -9)];
    const weights = (channels, ...dims) => [
      constant(randomTensor('int8', dims, -63, 64)),
      scales(channels),
      constant(tensor('int8', [channels])),
    ];
    const bias = (channels) => constant(randomTensor('int32', [channels], -3000, 3000));
    const contrib = (name, inputs, attributes) =>
      check(`com.microsoft:${name}`, inputs, attributes, type);

    test('QLinearConv', async () => {
      const x = quantized(2, 6, 9, 7);
      await check(
        'QLinearConv',
        [...x, ...weights(10, 10, 3, 3, 3), ...range(0.04, 5), bias(10)],
        { group: 2, pads: [1, 0, 1, 2] },
        type,
      );
      await check(
        'QLinearConv',
        [...x, ...weights(6, 6, 1, 3, 3), ...range(0.02)],
        { group: 6, strides: [2, 2] },
        type,
      );
    });
    test('QLinearMatMul', async () => {
      await check(
        'QLinearMatMul',
        [...quantized(2, 5, 19), ...weights(11, 19, 11), ...range(0.04, 5)],
        {},
        type,
      );
    });
    test('QGemm', async () => {
      const inputs = [...quantized(5, 19), ...weights(11, 11, 19), bias(11)];
      await contrib('QGemm', [...inputs, ...range(0.04, 5)], { transB: 1 });
      await check('com.microsoft:QGemm', inputs, { transB: 1, alpha: 0.5 }, 'float32');
    });
    for (const name of ['QLinearAdd', 'QLinearMul']) {
      test(name, () =>
        contrib(name, [...quantized(2, 3, 7), ...quantized(3, 1), ...range(0.05, 3)]),
      );
    }
    test('QLinearSigmoid', () =>
      contrib('QLinearSigmoid', [...quantized(50), ...range(1 / 256, -128)]));
    test('QLinearLeakyRelu', () =>
      contrib('QLinearLeakyRelu', [...quantized(50), ...range(0.02)], { alpha: 0.3 }));
    for (const opset of [11, 13]) {
      test(`QLinearSoftmax as in opset ${opset}`, () =>
        contrib('QLinearSoftmax', [...quantized(2, 4, 3), ...range(1 / 256, -128)], {
          opset,
          axis: 1,
        }));
    }
    for (const channels_last of [0, 1]) {
      test(`average pools with channels_last=${channels_last}`, async () => {
        const inputs = [...quantized(2, 6, 5, 7), ...range(0.02, 4)];
        await contrib('QLinearGlobalAveragePool', inputs, { channels_last });
        await contrib('QLinearAveragePool', inputs, {
          channels_last,
          kernel_shape: [3, 2],
          pads: [1, 0, 1, 0],
        });
      });
    }
    test('QLinearConcat', () =>
      contrib(
        'QLinearConcat',
        [...range(0.04), ...quantized(2, 3), bytes(type, 2, 5), ...range(0.04)],
        { axis: 1 },
      ));
    test('QLinearWhere', () =>
      contrib('QLinearWhere', [
        randomTensor('bool', [9], 0, 2),
        ...quantized(9),
        ...quantized(9),
        ...range(0.05),
      ]));
  });

  describe(`products with ${type} weights and float results`, () => {
    const b = constant(randomTensor(type, [19, 11], 0, 64));
    test('DynamicQuantizeMatMul', () =>
      check(
        'com.microsoft:DynamicQuantizeMatMul',
        [
          floats(2, 3, 19),
          b,
          scales(11),
          constant(tensor(type, [11], () => 30)),
          constant(floats(11)),
        ],
        {},
        'float32',
      ));
    test('MatMulIntegerToFloat', () =>
      check(
        'com.microsoft:MatMulIntegerToFloat',
        [bytes('uint8', 3, 19), b, scales(1), scales(1), scalar('uint8', 100), scalar(type, 30)],
        {},
        'float32',
      ));
    // ONNX Runtime also rounds the input and the state to 8 bits.
    test('DynamicQuantizeLSTM', () => {
      const weights = (inputs) => constant(randomTensor(type, [2, inputs, 20], 0, 64));
      const quantization = [
        scales(2, 20),
        constant(tensor(type, [2, 20], () => (type === 'int8' ? 0 : 30))),
      ];
      const inputs = [
        floats(4, 2, 3),
        weights(3),
        weights(5),
        constant(floats(2, 40)),
        ...Array(4),
        ...quantization,
        ...quantization,
      ];
      return check(
        'com.microsoft:DynamicQuantizeLSTM',
        inputs,
        { hidden_size: 5, direction: 'bidirectional' },
        'float32',
        { absolute: 0.005 },
      );
    });
  });
}

describe('MatMulNBits', () => {
  for (const [bits, K, N, block_size] of [
    [4, 64, 24, 32],
    [4, 96, 9, 32],
    [4, 70, 17, 16],
    [4, 256, 40, 128],
    [8, 96, 9, 32],
    [2, 128, 24, 32],
    [2, 70, 9, 16],
  ]) {
    test(`${bits} bits, ${K} by ${N} in blocks of ${block_size}`, async () => {
      const blocks = Math.ceil(K / block_size);
      const weights = [
        constant(bytes('uint8', N, blocks, (block_size * bits) / 8)),
        scales(N * blocks),
      ];
      const zeroPoints = constant(bytes('uint8', N * Math.ceil((blocks * bits) / 8)));
      const product = (inputs) =>
        check('com.microsoft:MatMulNBits', inputs, { bits, K, N, block_size }, 'float32', {
          absolute: 1e-4,
        });
      for (const rows of [1, 13]) {
        await product([floats(1, rows, K), ...weights]);
        await product([floats(rows, K), ...weights, zeroPoints, undefined, constant(floats(N))]);
      }
    });
  }

  test('zero points that are not integers', () => {
    const weights = [constant(bytes('uint8', 9, 3, 16)), scales(27)];
    const zeroPoints = constant(randomTensor('float32', [27], 5, 10));
    return check(
      'com.microsoft:MatMulNBits',
      [floats(2, 5, 96), ...weights, zeroPoints],
      { bits: 4, K: 96, N: 9, block_size: 32 },
      'float32',
      { absolute: 1e-5 },
    );
  });
});

describe('MatMulBnb4', () => {
  for (const [quant_type, name] of ['FP4', 'NF4'].entries()) {
    test(`${name}, with blocks that cross rows`, () => {
      const inputs = [floats(2, 3, 37), constant(bytes('uint8', 167)), scales(21)];
      const attributes = { K: 37, N: 9, block_size: 16, quant_type };
      return check('com.microsoft:MatMulBnb4', inputs, attributes, 'float32', { absolute: 1e-7 });
    });
  }
});

describe('GatherBlockQuantized', () => {
  const indices = tensor('int64', [2, 2], [0, 6, -1, 3]);
  const gather = (inputs, attributes) =>
    check(
      'com.microsoft:GatherBlockQuantized',
      inputs,
      { block_size: 16, ...attributes },
      'float32',
    );

  for (const [type, low] of [
    ['int4', -8],
    ['uint4', 0],
  ]) {
    test(type, async () => {
      const nibbles = (...dims) => constant(randomTensor(type, dims, low, low + 16));
      await gather([nibbles(9, 48), indices, scales(9, 3)]);
      await gather([nibbles(9, 48), indices, scales(9, 3), nibbles(9, 3)]);
      await gather([nibbles(32, 8), indices, scales(2, 8)], { quantize_axis: 0, gather_axis: 1 });
    });
  }
  for (const bits of [2, 4, 8]) {
    test(`${bits} bits packed in bytes`, async () => {
      const table = constant(bytes('uint8', 9, 8 * bits));
      await gather([table, indices, scales(9, 4)], { bits });
      await gather([table, indices, scales(9, 4), constant(bytes('uint8', 9, bits / 2))], { bits });
    });
  }
});
