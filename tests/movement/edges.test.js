// Bad input, NaN, and tensors large enough for threads to share.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, ints, tensor } from '../support/onnx-builder.js';
import {
  assertMatchesOracle,
  constant,
  floats,
  oneNode,
  randomTensor,
  runOnce,
} from '../support/onnx-oracle.js';

const list = (...values) => constant(ints(...values));
const vector = (...values) => tensor('float32', [values.length], values);
const run = (graph, options) => runOnce(buildOnnx(graph), graph.inputs, options);
const twoParts = { outputs: ['float32', 'float32'] };

describe('bad input is refused with its cause', () => {
  const [x, image] = [floats(2, 3), floats(1, 1, 4, 4)];
  const region = (...edges) => tensor('float32', [1, 4], edges);
  for (const [message, ...description] of [
    [/cannot reshape \[2,3\] to \[4,1\]/, 'Reshape', [x, list(4, -1)]],
    [/only one dimension may be -1/, 'Reshape', [x, list(-1, -1)]],
    [/ambiguous/, 'Reshape', [floats(0, 3), list(0, -1)]],
    [/cannot squeeze axis 1/, 'Squeeze', [x, list(1)]],
    [/repeats axis 0/, 'Transpose', [x], { perm: [0, 0] }],
    [/step must not be 0/, 'Slice', [x, list(0), list(1), list(0), list(0)]],
    [/cannot join \[2,3\] and \[2,4\]/, 'Concat', [x, floats(2, 4)], { axis: 0 }],
    [/add up to 4/, 'Split', [x, list(2, 2)], { axis: 1 }, twoParts],
    [/3 sizes for 2/, 'Split', [x, list(1, 1, 1)], { axis: 1 }, twoParts],
    [/do not broadcast/, 'Expand', [x, list(2, 4)]],
    [/2 GiB/, 'Tile', [x, list(2 ** 20, 2 ** 20)]],
    [/crop more than all/, 'Pad', [x, list(-2, 0, -1, 0)]],
    [/not a valid dimension/, 'Pad', [x, list(2 ** 31 - 1, 0, 2 ** 31 - 1, 0)]],
    [/empty axis/, 'Pad', [floats(0, 3), list(1, 0, 0, 0)], { mode: 'edge' }],
    [/too long/, 'Range', [vector(0), vector(Number.NaN), vector(1)]],
    [/index 2 is out of range/, 'Gather', [x, ints(0, 2)]],
    [/index -3 is out of range/, 'Gather', [x, list(-3)]],
    [/index 4294967296 is out of range/, 'GatherND', [x, ints(0, 2 ** 32)]],
    [/index -9223372036854775808 is out of range/, 'Gather', [x, ints(0, 1, 0, -(2 ** 63))]],
    [/index 0 is out of range/, 'Gather', [floats(0, 3), ints(0)]],
    [/longer than the data/, 'GatherElements', [x, tensor('int64', [1, 4])]],
    [/index 3 is out of range/, 'ScatterND', [x, ints(0, 3), floats()]],
    [/updates must have shape \[3\]/, 'ScatterND', [x, ints(0), floats(4)]],
    [/scales must be positive/, 'Resize', [x, undefined, vector(1, Number.NaN)]],
    [/too large/, 'Resize', [x, undefined, vector(1, 1e30)]],
    [/batch index 1/, 'RoiAlign', [image, region(0, 0, 1, 1), ints(1)]],
    [/region 0 is too large/, 'RoiAlign', [image, region(0, 0, 1e30, 1), ints(0)]],
  ]) {
    test(`${description[0]}: ${message.source}`, () =>
      assert.rejects(run(oneNode(...description)), { name: 'LanewiseError', message }));
  }

  test('the run after a bad index is right', async (t) => {
    const graph = oneNode('Gather', [vector(5, 6, 7), ints(0)]);
    const model = await loadModel(buildOnnx(graph));
    t.after(() => model.dispose());
    assert.throws(() => model.runSync({ ...graph.inputs, x1: ints(3) }), /out of range/);
    assert.deepEqual([...model.runSync({ ...graph.inputs, x1: ints(-1) }).y0.data], [7]);
  });
});

test('a NaN is the maximum of every window that holds it', async () => {
  const x = tensor('float32', [1, 1, 5], [1, 2, Number.NaN, 3, 4]);
  const graph = oneNode('MaxPool', [x], { kernel_shape: [2] }, { outputs: ['float32', 'int64'] });
  const { y0, y1 } = await run(graph);
  assert.deepEqual([...y0.data], [2, Number.NaN, Number.NaN, 4]);
  assert.deepEqual([...y1.data], [1n, 2n, 2n, 4n]);
});

test('a crop that reaches outside takes the extrapolation value', async () => {
  for (const mode of ['nearest', 'linear', 'cubic']) {
    const region = vector(0, 0, -0.23, 0.31, 1, 1, 0.87, 1.42);
    const attributes = {
      mode,
      coordinate_transformation_mode: 'tf_crop_and_resize',
      extrapolation_value: 7.5,
    };
    const inputs = [floats(1, 2, 6, 7), region, undefined, list(1, 2, 9, 8)];
    await assertMatchesOracle(oneNode('Resize', inputs, attributes));
  }
});

describe('large tensors give the same bits on any number of threads', () => {
  const x = floats(1, 21, 130, 150);
  const resize = (mode, size) => [
    'Resize',
    [x, undefined, undefined, list(1, 21, size, size)],
    { mode },
  ];
  const pads = list(0, 1, 2, 3, 0, 2, 1, 0);
  for (const description of [
    ['Transpose', [x], { perm: [0, 3, 1, 2] }],
    ['Concat', [x, x], { axis: 3 }],
    ['Pad', [x, pads], { mode: 'constant' }],
    ['Pad', [x, pads], { mode: 'reflect' }],
    ['Gather', [x, randomTensor('int64', [99], 0, 150)], { axis: 3 }],
    ['MaxPool', [x], { kernel_shape: [3, 3], pads: [1, 1, 1, 1] }],
    ['AveragePool', [x], { kernel_shape: [130, 150] }],
    resize('nearest', 161),
    resize('linear', 161),
    resize('cubic', 77),
  ]) {
    test(`${description[0]} ${description[2].mode ?? ''}`, async () => {
      const graph = oneNode(...description);
      const alone = await assertMatchesOracle(graph, { absolute: 1e-4 });
      const model = await loadModel(buildOnnx(graph), { threads: 3 });
      try {
        for (let i = 0; i < 3; i++)
          assert.deepEqual((await model.run(graph.inputs)).y0.data, alone.y0.data);
      } finally {
        model.dispose();
      }
    });
  }
});
