// Rewrites round layers happen, and the results agree with onnxruntime-web.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { load } from '../api/support.js';
import { buildOnnx, ints, node, scalar, tensor } from '../support/onnx-builder.js';
import { assertClose, floats, randomTensor, runOnce, runOracle } from '../support/onnx-oracle.js';
import { stepsOf } from './support.js';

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

describe('a group norm between convolutions stays channels-last', () => {
  async function check(dims, groups, norm, constants) {
    const [, channels, ...pixels] = dims;
    const filter = floats(channels, channels, ...pixels.map(() => 1));
    const steps = await stepsOf({
      opset: 21,
      inputs: { x: floats(...dims) },
      constants: { filter, grouped: ints(0, groups, -1), whole: ints(...dims), ...constants },
      nodes: [node('Conv', ['x', 'filter'], 'a'), ...norm, node('Conv', ['b', 'filter'], 'y')],
      outputs: { y: 'float32' },
    });
    assert.equal(steps.filter((step) => /Transpose|Copy/.test(step)).length, 2, `${steps}`);
  }

  for (const [dims, groups] of [
    [[1, 12, 7, 5], 3],
    [[2, 10, 1, 9], 1],
    [[3, 6, 700], 6],
    [[2, 8, 3, 4, 5], 2],
  ]) {
    test(`as PyTorch spells it, for ${groups} groups of [${dims}]`, () => {
      const norm = [
        node('Reshape', ['a', 'grouped'], 'g'),
        node('InstanceNormalization', ['g', 'scale', 'bias'], 'n'),
        node('Reshape', ['n', 'whole'], 'b'),
      ];
      return check(dims, groups, norm, { scale: floats(groups), bias: floats(groups) });
    });

    test(`as one operator, for ${groups} groups of [${dims}]`, () => {
      const norm = [
        node('GroupNormalization', ['a', 'scale', 'bias'], 'b', { num_groups: groups }),
      ];
      return check(dims, groups, norm, { scale: floats(dims[1]), bias: floats(dims[1]) });
    });
  }
});

test('layers whose rows would clash in the cache give the same results', () =>
  stepsOf({
    inputs: { x: floats(2, 3, 9, 7) },
    constants: {
      e: floats(128, 3, 1, 1),
      d: floats(128, 1, 3, 3),
      c: randomTensor('float32', [128, 128, 3, 3], -0.03, 0.03),
    },
    nodes: [
      node('Conv', ['x', 'e'], 'a'),
      node('Conv', ['a', 'd'], 'b', { group: 128, pads: [1, 1, 1, 1] }),
      node('Conv', ['b', 'c'], 'f', { pads: [1, 1, 1, 1] }),
      node('Add', ['f', 'a'], 'g'),
      node('Conv', ['g', 'c'], 'y', { strides: [2, 2] }),
    ],
    outputs: { y: 'float32' },
  }));

test('a filter serves widths that pick different Winograd transforms', async (t) => {
  const bytes = buildOnnx({
    inputs: { x: { type: 'float32', dims: [1, 64, 40, 'width'] } },
    constants: { w: floats(64, 64, 1, 7) },
    nodes: [node('Conv', ['x', 'w'], 'y')],
    outputs: { y: 'float32' },
  });
  const model = await load(t, bytes, { threads: 1 });
  for (const width of [70, 8, 12]) {
    const feeds = { x: floats(1, 64, 40, width) };
    assertClose(model.runSync(feeds).y, (await runOracle(bytes, feeds)).y, { absolute: 3e-4 });
    assert.ok((await model.profile(feeds)).some(({ op }) => op === 'Conv Winograd'));
  }
});

test('the exported phase of an empty bin is 0, and any other 0 / 0 is still NaN', async () => {
  const graph = {
    inputs: { x: tensor('float32', [1, 16, 1], (i) => (i < 8 ? 3 : Math.sin(i * i))) },
    constants: { eight: scalar('int64', 8), zero: scalar('int64', 0), one: scalar('int64', 1) },
    nodes: [
      node('STFT', ['x', 'eight', '', 'eight'], 'spectrum'),
      node('Transpose', 'spectrum', 'turned', { perm: [0, 2, 1, 3] }),
      node('Gather', ['turned', 'zero'], 'real', { axis: 3 }),
      node('Gather', ['turned', 'one'], 'imaginary', { axis: 3 }),
      node('Div', ['imaginary', 'real'], 'ratio'),
      node('Atan', 'ratio', 'phase'),
    ],
    outputs: { phase: 'float32', ratio: 'float32' },
  };
  const expected = (await runOracle(buildOnnx(graph), graph.inputs)).phase.data;
  for (const optimize of [true, false]) {
    const { phase, ratio } = await runOnce(buildOnnx(graph), graph.inputs, { optimize });
    for (let bin = 1; bin < 4; bin++) {
      assert.deepEqual([Math.abs(phase.data[2 * bin]), ratio.data[2 * bin]], [0, Number.NaN]);
      assert.ok(Math.abs(phase.data[2 * bin + 1] - expected[2 * bin + 1]) < 1e-5);
    }
  }
});

test('the exported phase of a bin whose real part is NaN is NaN', async () => {
  const graph = {
    opset: 17,
    inputs: { x: tensor('float32', [1, 4, 1], [Number.NaN, 0, 0, 0]) },
    constants: { zero: scalar('int64', 0), one: scalar('int64', 1) },
    nodes: [
      node('DFT', 'x', 'spectrum'),
      node('Gather', ['spectrum', 'zero'], 'real', { axis: 2 }),
      node('Gather', ['spectrum', 'one'], 'imaginary', { axis: 2 }),
      node('Div', ['imaginary', 'real'], 'ratio'),
      node('Atan', 'ratio', 'phase'),
    ],
    outputs: { phase: 'float32' },
  };
  const { phase } = await runOnce(buildOnnx(graph), graph.inputs);
  assert.deepEqual([...phase.data], Array(4).fill(Number.NaN));
});
