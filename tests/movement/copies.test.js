// What the passes and the planner are for: common patterns leave no needless copy.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, ints, node, tensor } from '../support/onnx-builder.js';
import { assertMatchesOracle, floats, randomTensor } from '../support/onnx-oracle.js';

/** Checks the answers, then how many steps there are of each operator in `counts`. */
async function assertSteps(graph, counts) {
  await assertMatchesOracle(graph);
  const model = await loadModel(buildOnnx(graph), { threads: 1 });
  const steps = (await model.profile(graph.inputs)).map(({ op }) => op);
  model.dispose();
  for (const [op, count] of Object.entries(counts)) {
    assert.equal(steps.filter((step) => step === op).length, count, `${op} in ${steps}`);
  }
}

/** Puts `nodes`, which make `b` of 8 channels from `a`, between two convolutions. */
const betweenConvolutions = (nodes, constants = {}) => ({
  inputs: { x: floats(1, 8, 6, 5) },
  constants: { w: floats(8, 8, 1, 1), ...constants },
  nodes: [node('Conv', ['x', 'w'], 'a'), ...nodes, node('Conv', ['b', 'w'], 'y')],
  outputs: { y: 'float32' },
});

describe('copies left in a network', () => {
  test('it stays channels-last from the first convolution to the last', () => {
    const nodes = [
      node('Split', 'a', ['p', 'q'], { axis: 1, num_outputs: 2 }),
      node('Mul', ['p', 'gain'], 'r'),
      node('Concat', ['q', 'r'], 's', { axis: 1 }),
      node('Pad', ['s', 'pads'], 't', { mode: 'reflect' }),
      node('Resize', ['t', '', '', 'sizes'], 'u', { mode: 'linear' }),
      node('Softmax', 'u', 'b', { axis: 1 }),
    ];
    const constants = {
      gain: floats(4, 1, 1),
      pads: ints(0, 0, 1, 1, 0, 0, 1, 1),
      sizes: ints(1, 8, 9, 9),
    };
    return assertSteps(betweenConvolutions(nodes, constants), { Transpose: 2, Copy: 0 });
  });

  test('squeeze-and-excite fuses its activation and moves nothing', () => {
    const nodes = [
      node('GlobalAveragePool', 'a', 'p'),
      node('Conv', ['p', 'w'], 'q'),
      node('Relu', 'q', 'r'),
      node('Conv', ['r', 'w'], 's'),
      node('Mul', ['a', 's'], 'b'),
    ];
    return assertSteps(betweenConvolutions(nodes), { Transpose: 2, Reshape: 0, Elementwise: 1 });
  });

  test('a channel shuffle is one pass, and so is a pixel shuffle', async () => {
    for (const [parts, perm, whole] of [
      [ints(1, 2, 4, 6, 5), [0, 2, 1, 3, 4], ints(1, 8, 6, 5)],
      [ints(1, 8, 2, 2, 6, 5), [0, 1, 4, 2, 5, 3], ints(1, 8, 12, 10)],
    ]) {
      const nodes = [
        node('Conv', ['a', 'widen'], 'o'),
        node('Reshape', ['o', 'parts'], 'p'),
        node('Transpose', 'p', 'q', { perm }),
        node('Reshape', ['q', 'whole'], 'r'),
        node('Sigmoid', 'r', 'b'),
      ];
      const widen = floats(perm.length === 5 ? 8 : 32, 8, 1, 1);
      await assertSteps(betweenConvolutions(nodes, { widen, parts, whole }), {
        Transpose: 3,
        Copy: 0,
      });
    }
  });

  test('a result is transposed before it is enlarged', async () => {
    const graph = {
      inputs: { x: floats(1, 1, 4, 4) },
      constants: { w: floats(3, 1, 1, 1), sizes: ints(1, 3, 32, 32) },
      nodes: [node('Conv', ['x', 'w'], 'a'), node('Resize', ['a', '', '', 'sizes'], 'y')],
      outputs: { y: 'float32' },
    };
    await assertMatchesOracle(graph);
    const model = await loadModel(buildOnnx(graph), { threads: 1 });
    const steps = await model.profile(graph.inputs);
    model.dispose();
    assert.deepEqual(steps.find(({ op }) => op === 'Transpose').dims, [1, 3, 4, 4]);
  });

  test('split heads reach their product, through a scale and past a cache', () =>
    assertSteps(
      {
        inputs: { q: floats(1, 5, 2, 8), k: floats(1, 5, 2, 8), past: floats(1, 2, 3, 8) },
        constants: { scale: floats(8) },
        nodes: [
          node('Transpose', 'q', 'qh', { perm: [0, 2, 1, 3] }),
          node('Mul', ['qh', 'scale'], 'qs'),
          node('Transpose', 'k', 'kh', { perm: [0, 2, 1, 3] }),
          node('Concat', ['past', 'kh'], 'present', { axis: 2 }),
          node('Transpose', 'present', 'kt', { perm: [0, 1, 3, 2] }),
          node('MatMul', ['qs', 'kt'], 'y'),
        ],
        outputs: { y: 'float32', present: 'float32' },
      },
      { Transpose: 1 },
    ));

  test('copies in a row become one, and equal transposes are shared', async () => {
    const inputs = { x: floats(4, 6, 5) };
    const transpose = (output) => node('Transpose', 'x', output, { perm: [2, 1, 0] });
    const constants = { flat: ints(120), repeats: ints(3) };
    const flatten = (from, to) => node('Reshape', [from, 'flat'], to);
    const outputs = { y: 'float32' };
    const tiled = [transpose('a'), flatten('a', 'b'), node('Tile', ['b', 'repeats'], 'y')];
    await assertSteps({ inputs, constants, nodes: tiled, outputs }, { Copy: 1, Transpose: 0 });
    const twice = [transpose('a'), transpose('b'), flatten('a', 'c'), flatten('b', 'd')];
    const nodes = [...twice, node('Add', ['c', 'd'], 'y')];
    await assertSteps({ inputs, constants, nodes, outputs }, { Transpose: 1 });
  });

  test('quantized tensors are moved and pooled as bytes', () => {
    const real = (q, scale = 'scale') => node('DequantizeLinear', [q, scale, 'zero'], `${q}.real`);
    const bytes = () => randomTensor('int8', [1, 4, 6, 6], -128, 128);
    const graph = (otherScale) => ({
      inputs: { a: bytes(), b: bytes() },
      constants: {
        scale: tensor('float32', [], [0.25]),
        other: tensor('float32', [], [otherScale]),
        zero: tensor('int8', [], [-5]),
        pads: ints(0, 0, 1, 0, 0, 0, 0, 1),
      },
      nodes: [
        real('a'),
        real('b', 'other'),
        node('MaxPool', 'a.real', 'c', { kernel_shape: [2, 2] }),
        node('Pad', ['c', 'pads'], 'd'),
        node('Concat', ['d', 'b.real'], 'e', { axis: 1 }),
        node('QuantizeLinear', ['e', 'scale', 'zero'], 'y'),
      ],
      outputs: { y: 'int8' },
    });
    const none = { Dequantize: 0, Quantize: 0 };
    return Promise.all([
      assertSteps(graph(0.25), { ...none, FusedElementwise: 0 }),
      assertSteps(graph(0.5), { ...none, FusedElementwise: 1 }),
    ]);
  });
});
