// Weights large enough to be scaled in place for pairs, on a processor that gains from those. Each
// of their readers must undo the scaling, and tiles of rows must not follow the count of threads.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from '../api/support.js';
import { buildOnnx, node, ONNX_TYPES } from '../support/onnx-builder.js';
import { assertMatchesOracle, floats, randomTensor } from '../support/onnx-oracle.js';

const weights = (...dims) => randomTensor('float32', dims, -0.1, 0.1);

for (const [name, description] of Object.entries({
  'a deep product with a residual': {
    inputs: { x: floats(103, 1028), skip: floats(103, 513) },
    constants: { w: weights(1028, 513) },
    nodes: [node('MatMul', ['x', 'w'], 'a'), node('Add', ['a', 'skip'], 'y')],
  },
  'a table that is gathered from too': {
    inputs: { ids: randomTensor('int32', [53], 0, 700) },
    constants: { w: weights(700, 128) },
    nodes: [node('Gather', ['w', 'ids'], 'a'), node('Gemm', ['a', 'w'], 'y', { transB: 1 })],
  },
  'float16 weights, in a convolution by pieces': {
    inputs: { x: floats(2, 96, 157) },
    constants: { half: randomTensor('float16', [100, 96, 11], -0.1, 0.1) },
    nodes: [
      node('Cast', 'half', 'w', { to: ONNX_TYPES.float32 }),
      node('Conv', ['x', 'w'], 'y', { dilations: [3], pads: [15, 2] }),
    ],
  },
  groups: {
    inputs: { x: floats(1, 128, 9, 7) },
    constants: { w: weights(202, 64, 3, 3) },
    nodes: [node('Conv', ['x', 'w'], 'y', { group: 2 })],
  },
  'a long depthwise filter': {
    inputs: { x: floats(1, 260, 140) },
    constants: { w: weights(260, 1, 128) },
    nodes: [node('Conv', ['x', 'w'], 'y', { group: 260 })],
  },
  'a recurrent layer': {
    inputs: { x: floats(5, 14, 100) },
    constants: { w: weights(1, 512, 100), r: weights(1, 512, 128) },
    nodes: [node('LSTM', ['x', 'w', 'r'], 'y', { hidden_size: 128 })],
  },
})) {
  test(name, async (t) => {
    const graph = { ...description, outputs: { y: 'float32' } };
    const alone = await assertMatchesOracle(graph, { absolute: 1e-4 });
    const model = await load(t, buildOnnx(graph), { threads: 3 });
    // Helpers start during the first runs, and join the later ones.
    for (let run = 0; run < 10; run++) assert.deepEqual(await model.run(graph.inputs), alone);
  });
}
