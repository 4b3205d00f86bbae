// What the node tests leave out: earlier opsets, other shapes, and compositions' corners.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, float, ints, node, ONNX_TYPES, tensor } from '../support/onnx-builder.js';
import {
  assertClose,
  assertMatchesOracle,
  constant,
  oneNode,
  randomTensor,
  runOnce,
} from '../support/onnx-oracle.js';

const floats = (...dims) => randomTensor('float32', dims);
const positive = (...dims) => randomTensor('float32', dims, 0.5, 2);
const list = (...values) => constant(tensor('float32', [values.length], values));
const check = (...description) => assertMatchesOracle(oneNode(...description));

describe('earlier opsets', () => {
  const x = floats(2, 3, 4, 5);
  const cases = [
    [7, 'Clip', [x], { min: -0.2, max: 0.4 }],
    [11, 'Clip', [x, list(0.5), list(0.1)]],
    [7, 'Pad', [x], { pads: [0, 0, 1, 2, 0, 1, 0, -1], value: 1.5 }],
    [7, 'Slice', [x], { starts: [1, -3], ends: [1000, -1], axes: [1, 3] }],
    [7, 'Split', [x], { axis: 3, split: [1, 4] }, ['float32', 'float32']],
    [7, 'Squeeze', [floats(1, 3, 1)], { axes: [2] }],
    [7, 'Squeeze', [floats(1, 3, 1)]],
    [11, 'Unsqueeze', [x], { axes: [-1, 1] }],
    [7, 'TopK', [x], { k: 2, axis: 2 }, ['float32', 'int64']],
    [7, 'ReduceSum', [x], { axes: [1, 3], keepdims: 0 }],
    [11, 'ReduceLogSumExp', [x], { axes: [-1], keepdims: 0 }],
    [11, 'ReduceL2', [x], { axes: [0, 2] }],
    [7, 'Softmax', [x]],
    [11, 'LogSoftmax', [x], { axis: -2 }],
    [11, 'Hardmax', [x], { axis: 2 }],
    [7, 'Upsample', [x], { scales: [1, 1, 2, 1.5] }],
    [9, 'Upsample', [x, list(1, 1, 2, 3)], { mode: 'linear' }],
    [10, 'Resize', [x, list(1, 1, 0.6, 1.7)]],
    [10, 'Resize', [x, list(1, 1, 0.6, 1.7)], { mode: 'linear' }],
    [11, 'Resize', [x, list(), list(), ints(2, 3, 7, 3)]],
    [
      7,
      'BatchNormalization',
      [x, floats(3, 4, 5), floats(3, 4, 5), floats(3, 4, 5), positive(3, 4, 5)],
      { spatial: 0 },
    ],
    [
      9,
      'BatchNormalization',
      [floats(4, 3), ...[floats(3), floats(3), floats(3), positive(3)].map(constant)],
    ],
    [7, 'Dropout', [x], { ratio: 0.3 }],
    [
      10,
      'RoiAlign',
      [x, tensor('float32', [1, 4], [0.5, 0, 3, 2.5]), ints(1)],
      { output_height: 2 },
    ],
    [16, 'GridSample', [x, floats(2, 3, 2, 2)], { mode: 'bicubic' }],
    [18, 'GroupNormalization', [floats(2, 6, 5), floats(3), floats(3)], { num_groups: 3 }],
  ];
  for (const [opset, operator, inputs, attributes = {}, outputs] of cases) {
    test(`${operator} ${opset} ${Object.keys(attributes)}`, () =>
      check(operator, inputs, attributes, { opset, outputs }));
  }
});

describe('Einsum', () => {
  const equations = {
    'ij,jk': [
      [3, 4],
      [4, 5],
    ],
    'ca,ab': [
      [3, 4],
      [4, 5],
    ],
    'bA,AC->Cb': [
      [3, 4],
      [4, 5],
    ],
    'bhqd,bhkd->bhqk': [
      [2, 3, 5, 4],
      [2, 3, 6, 4],
    ],
    'bqc,bchw->bqhw': [
      [2, 3, 4],
      [2, 4, 5, 6],
    ],
    'bhwc,wkc->bhwk': [
      [2, 3, 4, 5],
      [4, 6, 5],
    ],
    'i,j->ji': [[3], [4]],
    'ij,ij->': [
      [3, 4],
      [3, 4],
    ],
    'ij,k->i': [[3, 4], [5]],
    'ab, bc, cd -> da': [
      [2, 3],
      [3, 4],
      [4, 5],
    ],
    'ab,ab,ab->b': [
      [2, 3],
      [2, 3],
      [2, 3],
    ],
    '...ij,...jk->...ik': [
      [2, 1, 3, 4],
      [1, 5, 4, 2],
    ],
    'i...j->j...': [[2, 3, 4, 5]],
    'iji->j': [[3, 4, 3]],
    'iijj->ij': [[3, 3, 2, 2]],
    'ij,jk->ki': [
      [1, 1],
      [1, 4],
    ],
    'ij,jk->ik': [
      [3, 0],
      [0, 4],
    ],
  };
  for (const [equation, shapes] of Object.entries(equations)) {
    test(equation, () =>
      check(
        'Einsum',
        shapes.map((dims) => floats(...dims)),
        { equation },
      ),
    );
  }
  test('with weights', () =>
    check('Einsum', [floats(2, 5, 8), constant(floats(8, 3, 4))], { equation: 'btd,dnh->btnh' }));

  test('equations that do not fit are refused', async () => {
    const inputs = [floats(2, 3), floats(3, 4)];
    for (const equation of [
      'ij',
      'ij,jk,kl',
      'ij,j',
      'ij,ij',
      'ij,jk->z',
      'ij,jk->ii',
      'i?,jk',
      'ij,jk->i->k',
      '...i...,jk',
    ]) {
      const graph = oneNode('Einsum', inputs, { equation });
      await assert.rejects(runOnce(buildOnnx(graph), graph.inputs), /Einsum/, equation);
    }
  });
});

describe('compositions', () => {
  const image = floats(2, 3, 7, 6);
  const window = { kernel_shape: [3, 2], strides: [2, 2] };

  for (const storage_order of [0, 1]) {
    test(`MaxPool's indices in order ${storage_order}`, () =>
      check(
        'MaxPool',
        [image],
        { ...window, pads: [1, 0, 1, 1], storage_order },
        { outputs: ['float32', 'int64'] },
      ));
  }
  test('MaxUnpool undoes MaxPool on an odd size', () =>
    assertMatchesOracle({
      inputs: { x: image },
      nodes: [
        node('MaxPool', 'x', ['pooled', 'at'], { kernel_shape: [2, 2], strides: [2, 2] }),
        node('Shape', 'x', 'shape'),
        node('MaxUnpool', ['pooled', 'at', 'shape'], 'y', {
          kernel_shape: [2, 2],
          strides: [2, 2],
        }),
      ],
      outputs: { y: 'float32' },
    }));
  test('LpPool', async () => {
    await check('LpPool', [image], { ...window, p: 3, pads: [1, 1, 0, 0] });
    await check('LpPool', [floats(2, 3, 8, 7)], { ...window, ceil_mode: 1 });
    await check('GlobalLpPool', [image], { p: 1 });
  });
  test('MaxRoiPool', () => {
    const regions = tensor('float32', [3, 5], [1, 0, 2, 9, 13, 0, 5, 3, 4, 2, 1, 7, -6, 30, 5]);
    return check('MaxRoiPool', [image, regions], { pooled_shape: [3, 2], spatial_scale: 0.5 });
  });
  test('Col2Im', () =>
    check('Col2Im', [floats(2, 12, 15), ints(6, 5), ints(2, 3)], {
      strides: [2, 1],
      dilations: [2, 1],
      pads: [1, 1, 0, 1],
    }));
  test('DeformConv', () => {
    const inputs = [
      floats(2, 4, 7, 6),
      constant(floats(6, 2, 3, 2)),
      floats(2, 24, 4, 5),
      floats(6),
      floats(2, 12, 4, 5),
    ];
    return check(
      'DeformConv',
      inputs,
      { group: 2, offset_group: 2, strides: [2, 1], pads: [1, 0, 1, 0] },
      { opset: 22 },
    );
  });
  test('ConvTranspose to a given size', () =>
    check('ConvTranspose', [image, constant(floats(3, 2, 3, 3))], {
      strides: [2, 2],
      output_shape: [14, 12],
    }));
  test('Gemm', async () => {
    await check('Gemm', [floats(4, 3), constant(floats(5, 4)), constant(floats(5))], {
      transA: 1,
      transB: 1,
      alpha: 0.5,
      beta: float(2),
    });
    await check('Gemm', [floats(3, 0), floats(0, 5), floats(3, 1)]);
  });
  test("the activations that ONNX Runtime's optimizer fuses", async () => {
    const convolution = [
      image,
      constant(floats(4, 3, 1, 1)),
      constant(floats(4)),
      floats(2, 4, 7, 6),
    ];
    const product = [floats(3, 4), constant(floats(4, 5)), constant(floats(5))];
    for (const [activation, ...constants] of [
      ['Relu'],
      ['Tanh'],
      ['Sigmoid'],
      ['LeakyRelu', 0.3],
      ['HardSigmoid', 0.3, 0.4],
    ]) {
      const [activation_alpha, activation_beta] = constants;
      await check('com.microsoft:FusedConv', convolution, {
        activation,
        activation_params: constants.length ? constants : undefined,
      });
      await check('com.microsoft:FusedGemm', product, {
        activation,
        activation_alpha,
        activation_beta,
      });
    }
    await check('com.microsoft:FusedConv', convolution.slice(0, 2), {
      activation: 'Clip',
      activation_params: [-0.1, 0.4],
    });
  });
  test('Det', () => check('Det', [floats(3, 5, 5)]));
  test('InstanceNormalization in one dimension', () =>
    check('InstanceNormalization', [floats(2, 3, 9), floats(3), floats(3)]));
  test('integer reductions', async () => {
    for (const operator of ['ReduceL1', 'ReduceL2', 'ReduceSumSquare', 'ReduceLogSum']) {
      await check(operator, [randomTensor('int32', [3, 5], 1, 40), constant(ints(1))]);
    }
  });
  test('integer activations', async () => {
    const x = randomTensor('int32', [30], -9, 9);
    await check('Relu', [x]);
    await check('Clip', [
      x,
      constant(tensor('int32', [], [-2])),
      constant(tensor('int32', [], [5])),
    ]);
    await check('Shrink', [x], { lambd: 2.5, bias: 1.5 });
  });

  test('a NaN stays a NaN', async () => {
    const x = tensor('float32', [1, 1, 2], [Number.NaN, Number.NaN]);
    for (const operator of [
      'Celu',
      'Selu',
      'Shrink',
      'Softsign',
      'Mish',
      'ThresholdedRelu',
      'LpNormalization',
      'ReduceLogSumExp',
      'GlobalLpPool',
    ]) {
      const { y0 } = await runOnce(buildOnnx(oneNode(operator, [x])), [x]);
      assert.ok(y0.data.every(Number.isNaN), operator);
    }
  });
});

describe('random numbers', () => {
  const COUNT = 40000;

  async function draw(operator, inputs, attributes, output = 'float32') {
    const graph = oneNode(operator, inputs, attributes, { outputs: [output] });
    return Array.from((await runOnce(buildOnnx(graph), graph.inputs)).y0.data);
  }

  // Five standard errors.
  function assertMean(values, expected, deviation) {
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    assert.ok(
      Math.abs(mean - expected) < (5 * deviation) / Math.sqrt(COUNT),
      `${mean} is not ${expected}`,
    );
  }

  test('uniform', async () => {
    const values = await draw('RandomUniform', [], {
      shape: [COUNT],
      low: float(2),
      high: float(5),
    });
    assert.ok(values.every((value) => value >= 2 && value <= 5));
    assertMean(values, 3.5, 3 / Math.sqrt(12));
    assertMean(
      values.map((value) => value < 2.3),
      0.1,
      0.3,
    );
  });
  test('normal', async () => {
    const values = await draw('RandomNormalLike', [floats(COUNT)], {
      mean: float(1),
      scale: float(2),
    });
    assertMean(values, 1, 2);
    assertMean(
      values.map((value) => Math.abs(value - 1) < 2),
      0.6827,
      0.47,
    );
  });
  test('Bernoulli', async () => {
    const chances = tensor('float32', [COUNT], () => 0.2);
    assertMean(await draw('Bernoulli', [chances], { dtype: ONNX_TYPES.bool }, 'bool'), 0.2, 0.4);
  });
  test('Multinomial', async () => {
    const chances = [0.2, 0, 0.5, 0.3];
    const classes = await draw(
      'Multinomial',
      [tensor('float32', [1, 4], chances.map(Math.log))],
      { sample_size: COUNT },
      'int32',
    );
    for (const [i, chance] of chances.entries())
      assertMean(
        classes.map((value) => value === i),
        chance,
        0.5,
      );
  });
  test('Dropout while training', async () => {
    const inputs = [
      tensor('float32', [COUNT], () => 3),
      tensor('float32', [], [0.25]),
      tensor('bool', [], [1]),
    ];
    const values = await draw('Dropout', inputs);
    assert.deepEqual(new Set(values), new Set([0, 4]));
    assertMean(values, 3, Math.sqrt(3));
  });
  test('a seed repeats from load to load, but not from run to run', async () => {
    const bytes = buildOnnx(
      oneNode('RandomUniform', [], { shape: [8], seed: 1.5 }, { outputs: ['float32'] }),
    );
    const model = await loadModel(bytes, { threads: 1 });
    const first = model.runSync({}).y0;
    assert.notDeepEqual(model.runSync({}).y0.data, first.data);
    model.dispose();
    assertClose((await runOnce(bytes, {})).y0, first);
  });
});

test('a registration limited to some types leaves the others to the built-in operator', async () => {
  const operators = {
    Neg: {
      types: ['int32', 'float16'],
      infer: ([{ type, dims }]) => [{ type, dims }],
      run: (_, [y]) => y.data.fill(7),
    },
  };
  for (const [type, expected] of [
    ['int32', 7],
    ['float16', 7],
    ['float32', -2],
  ]) {
    const x = tensor(type, [1], [2]);
    const { y0 } = await runOnce(buildOnnx(oneNode('Neg', [x])), [x], { operators });
    assert.deepEqual([y0.type, y0.data[0]], [type, expected]);
  }
});
