// Small files that ask for absurd amounts of memory or time, against the wasm build. Nesting,
// recursion and cycles are in onnx/file.test.js and tflite/cases_refused.py.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, float, ints, node, tensor } from '../support/onnx-builder.js';
import { constant, oneNode, runOnce } from '../support/onnx-oracle.js';

const MOST = 2 ** 31 - 1;
const TOO_LARGE = /limit of 2 GiB|not a valid dimension/;
const TOO_SLOW = /would take over/;

const zeros = (...dims) => tensor('float32', dims);
const list = (...values) => constant(ints(...values));
const scalar = (value) => constant(tensor('int64', [], [value]));
const all = (count, value) => Array(count).fill(value);
const image = zeros(1, 2, 4, 4);
const filter = constant(zeros(2, 2, 3, 3));

/** Processor time, unlike the clock's, does not depend on what else the machine is doing. */
async function withinASecond(action) {
  const before = process.cpuUsage();
  await action();
  const { user } = process.cpuUsage(before);
  assert.ok(user < 1e6, `took ${user} microseconds`);
}

/** An attempt to allocate what the model claims would end in a message that none of these expects. */
function refuses(name, message, graph, maxMemory = 16 << 20) {
  const bytes = buildOnnx(graph);
  const run = () => runOnce(bytes, graph.inputs ?? {}, { maxMemory });
  test(name, () => withinASecond(() => assert.rejects(run, { name: 'LanewiseError', message })));
}

await runOnce(buildOnnx(oneNode('Relu', [image])), { x0: image });

describe('sizes that overflow', () => {
  for (const [operator, inputs, attributes] of [
    ['Conv', [image, filter], { pads: all(4, 2 ** 15) }],
    ['Conv', [image, filter], { pads: all(4, MOST) }],
    ['Conv', [image, filter], { dilations: [MOST, MOST], auto_pad: 'SAME_UPPER' }],
    ['ConvTranspose', [image, filter], { strides: [2 ** 16, 2 ** 16] }],
    ['ConvTranspose', [image, filter], { dilations: [MOST, 1] }],
    ['ConvTranspose', [image, filter], { output_shape: [2 ** 16, 2 ** 16] }],
    ['MaxPool', [image], { kernel_shape: [2, 2], pads: all(4, 2 ** 29) }],
    ['Tile', [image, list(2 ** 16, 2 ** 16, 1, 1)]],
    ['Tile', [image, list(1, 1, 1, 2n ** 62n)]],
    ['Expand', [image, list(2 ** 16, 2 ** 16, 1, 1, 1)]],
    ['Pad', [image, list(...all(8, 2 ** 30))]],
    ['Resize', [image, undefined, undefined, list(1, 2, 2 ** 16, 2 ** 16)]],
    ['ConstantOfShape', [list(2 ** 16, 2 ** 16)]],
    ['Range', [scalar(0), scalar(2n ** 62n), scalar(1)]],
    ['OneHot', [ints(0, 1), scalar(MOST), constant(zeros(2))]],
  ]) {
    const name = `${operator} ${JSON.stringify(attributes ?? {})}`;
    refuses(name, TOO_LARGE, oneNode(operator, inputs, attributes, { outputs: ['float32'] }));
  }
});

describe('weights that the file does not have', () => {
  const dims = [2 ** 14, 2 ** 14];
  for (const [name, content] of [
    ['raw', { data: new Float32Array(4) }],
    ['listed', { fields: { 4: [float(1)] } }],
  ]) {
    const weights = constant({ type: 'float32', dims, ...content });
    refuses(name, /does not fit its shape/, oneNode('MatMul', [zeros(1, dims[0]), weights]));
  }
  const sparse_value = { dims: [2 ** 16, 2 ** 16], values: zeros(1), indices: ints(0) };
  refuses('sparse', TOO_LARGE, oneNode('Constant', [], { sparse_value }, { outputs: ['float32'] }));
});

describe('work without end', () => {
  const side = 2 ** 11;
  refuses('a pooling window as wide as its input', TOO_SLOW, {
    constants: { dims: ints(1, 1, side, side) },
    nodes: [
      node('ConstantOfShape', 'dims', 'x'),
      node('MaxPool', 'x', 'y', { kernel_shape: [side, side], pads: all(4, side - 1) }),
    ],
    outputs: { y: 'float32' },
  });
  const regions = tensor('float32', [1, 4], [0, 0, 4e4, 4e4]);
  const bins = { output_height: 10, output_width: 10 };
  refuses('a vast region', /too large/, oneNode('RoiAlign', [image, regions, ints(0)], bins));
});

describe('a tiny result of a vast window', () => {
  const [pads, steps] = [all(4, 2 ** 12), all(2, 2 ** 12)];
  refuses('strided', /scratch/, oneNode('Conv', [image, filter], { pads, strides: steps }));
  refuses('dilated', /scratch/, oneNode('Conv', [image, filter], { pads, dilations: steps }));
  const bytes = [tensor('uint8', image.dims), constant(tensor('uint8', [2, 1, 3, 3]))];
  const wide = { pads: [0, 2 ** 21, 0, 2 ** 21], dilations: [1, 2 ** 21], group: 2 };
  refuses('depthwise', /scratch/, oneNode('ConvInteger', bytes, wide, { outputs: ['int32'] }));
});

describe('functions that repeat a heavy node', () => {
  const long = 'n'.repeat(20000);
  const value_floats = float(all(4000, 1));
  for (const [name, body] of [
    ['many inputs', [node('Max', all(2000, 'x'), 'y')]],
    ['a long list', [node('Constant', [], 'y', { value_floats })]],
    ['long names', [node('Relu', 'x', long), node('Relu', long, 'y')]],
  ]) {
    const functions = Array.from({ length: 40 }, (_, i) => ({
      operator: `local:F${i}`,
      inputs: ['x'],
      outputs: ['y'],
      nodes: i ? [node(`local:F${i - 1}`, 'x', 't'), node(`local:F${i - 1}`, 't', 'y')] : body,
    }));
    const graph = { ...oneNode('local:F39', [image]), functions };
    refuses(name, /expands|more than/, graph, 2 ** 28);
  }
});

describe('folding', () => {
  const chain = (count, dims, link) => ({
    constants: { dims: ints(...dims) },
    nodes: [
      node('ConstantOfShape', 'dims', 't0'),
      ...Array.from({ length: count }, (_, i) => link(`t${i}`, `t${i + 1}`)),
    ],
    outputs: { [`t${count}`]: 'float32' },
  });
  const double = (from, to) => node('Concat', [from, from], to, { axis: 0 });
  test('stops when a constant doubles again and again', () =>
    withinASecond(async () => {
      const load = loadModel(buildOnnx(chain(40, [1], double)), { threads: 1, maxMemory: 2 ** 28 });
      await assert.rejects(load, { name: 'LanewiseError', message: TOO_LARGE });
    }));

  const window = { kernel_shape: [2 ** 14 - 1], auto_pad: 'SAME_UPPER' };
  for (const [name, graph] of [
    ['slow', chain(200, [1, 1, 2 ** 14], (from, to) => node('MaxPool', from, to, window))],
    ['many', chain(20000, [2 ** 14], (from, to) => node('Sin', from, to))],
  ]) {
    const bytes = buildOnnx(graph);
    test(`leaves ${name} operators to the run, which can be aborted`, () =>
      withinASecond(async () => (await loadModel(bytes, { threads: 1 })).dispose()));
  }
});
