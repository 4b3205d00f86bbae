// The ways a file can store a model, and the ways it can be wrong.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { LanewiseError, loadModel } from '../../dist/index.js';
import { buildOnnx, float, ints, node, ONNX_TYPES, tensor } from '../support/onnx-builder.js';
import { assertClose, assertMatchesOracle, randomTensor, runOnce } from '../support/onnx-oracle.js';

const FLOAT = 'float32';
const x = randomTensor(FLOAT, [2, 3]);
const withNodes = (nodes, more) =>
  buildOnnx({ inputs: { x }, nodes, outputs: { y: FLOAT }, ...more });
const holding = (w) =>
  buildOnnx({ constants: { w }, nodes: [node('Identity', 'w', 'y')], outputs: { y: w.type } });
const refuses = (bytes, code, message) =>
  assert.rejects(loadModel(bytes, { threads: 1 }), { code, message });

describe('tensors', () => {
  for (const [type, field, values] of [
    ['int8', 5, [-128, 127, -1]],
    ['uint16', 5, [0, 65535, 7]],
    ['int32', 5, [-(2 ** 31), 5, 2 ** 31 - 1]],
    ['bool', 5, [1, 0, 1]],
    ['float16', 5, [0x3c00, 0xc000, 0x7bff]],
    ['int64', 7, [-(2n ** 63n), 2n ** 63n - 1n, 0n]],
    ['uint32', 11, [2 ** 32 - 1, 0, 1]],
    ['uint64', 11, [2n ** 64n - 1n, 0n, 1n]],
  ]) {
    test(`${type} as a list of numbers`, async () => {
      const { y } = await runOnce(holding({ type, dims: [3], fields: { [field]: values } }), {});
      assertClose(y, tensor(type, [3], values), { absolute: 0, relative: 0 });
    });
  }

  test('floats packed, one by one, and in several runs', async () => {
    const w = randomTensor(FLOAT, [100]);
    for (const floats of [
      w.data,
      Array.from(w.data, float),
      [w.data.subarray(0, 30), w.data.subarray(30)],
    ]) {
      assertClose((await runOnce(holding({ ...w, fields: { 4: floats } }), {})).y, w);
    }
    const wide = randomTensor('float64', [100]);
    assertClose((await runOnce(holding({ ...wide, fields: { 10: wide.data } }), {})).y, wide);
  });

  test('sparse, by position and by coordinates', async () => {
    const values = tensor(FLOAT, [2], [5, 7]);
    for (const indices of [ints(1, 5), tensor('int64', [2, 2], [0, 1, 1, 2])]) {
      const bytes = withNodes([
        node('Constant', [], 'y', { sparse_value: { dims: [2, 3], values, indices } }),
      ]);
      assertClose((await runOnce(bytes, { x })).y, tensor(FLOAT, [2, 3], [0, 5, 0, 0, 0, 7]));
    }
  });

  test('external, even those that decide shapes', async () => {
    const [w, shape] = [randomTensor(FLOAT, [3, 4]), ints(-1)];
    const graph = {
      inputs: { x },
      nodes: [node('MatMul', ['x', 'w'], 'product'), node('Reshape', ['product', 'shape'], 'y')],
      outputs: { y: FLOAT },
    };
    const expected = await assertMatchesOracle({ ...graph, constants: { w, shape } });
    const constants = {
      w: { ...w, external: { location: 'weights', offset: 5, length: 48 } },
      shape: { ...shape, external: { location: 'shapes' } },
    };
    const bytes = buildOnnx({ ...graph, constants });
    const weights = Buffer.concat([Buffer.alloc(5), Buffer.from(w.data.buffer)]);
    assertClose(
      (await runOnce(bytes, { x }, { externalData: { weights, shapes: shape.data } })).y,
      expected.y,
    );
    const externalData = { weights: weights.subarray(1), shapes: shape.data };
    await assert.rejects(runOnce(bytes, { x }, { externalData }), /weights is truncated/);
  });

  test('data that does not fit the shape is refused', async () => {
    for (const content of [
      { data: new Float32Array(5) },
      { fields: { 4: new Float32Array(7) } },
      { fields: {} },
    ]) {
      await refuses(
        holding({ type: FLOAT, dims: [6], ...content }),
        'invalid-model',
        /does not fit/,
      );
    }
    await refuses(
      holding({ type: 'int32', dims: [2 ** 28], fields: { 5: [1] } }),
      'invalid-model',
      /does not fit/,
    );
  });
});

describe('half precision', () => {
  test('is computed in float32, and rounded at a Cast and at an output', async () => {
    const third = tensor(FLOAT, [1], [1 / 3]);
    const bytes = buildOnnx({
      inputs: { x: third },
      constants: { large: tensor('float16', [1], [0x7bff]) },
      nodes: [
        node('Cast', 'x', 'half', { to: ONNX_TYPES.float16 }),
        node('Cast', 'half', 'rounded', { to: ONNX_TYPES.float32 }),
        node('CastLike', ['x', 'large'], 'alike'),
        node('Cast', 'alike', 'also_rounded', { to: ONNX_TYPES.float32 }),
        node('Mul', ['large', 'large'], 'huge'),
        node('Div', ['huge', 'large'], 'back'),
      ],
      outputs: { rounded: FLOAT, also_rounded: FLOAT, back: 'float16' },
    });
    const { rounded, also_rounded, back } = await runOnce(bytes, { x: third });
    assert.deepEqual(
      [rounded.data[0], also_rounded.data[0], back.data[0]],
      [1365 / 4096, 1365 / 4096, 0x7bff],
    );
  });
});

describe('descriptions', () => {
  test('inputs leave out initializers, and keep the names of open dimensions', async () => {
    const bytes = buildOnnx({
      inputs: { x: { type: FLOAT, dims: ['batch', -1, 3] }, w: x },
      constants: { w: x },
      nodes: [node('Add', ['x', 'w'], 'y')],
      outputs: { y: FLOAT },
      metadata: { author: 'Zoë' },
    });
    const model = await loadModel(bytes, { threads: 1 });
    assert.deepEqual(
      model.inputs.map(({ name, dims }) => [name, dims]),
      [['x', ['batch', '?', 3]]],
    );
    assert.equal(model.metadata.author, 'Zoë');
    model.dispose();
  });
});

describe('refusals', () => {
  test('every missing operator is listed once, wherever it is', async () => {
    const branch = { nodes: [node('vendor:Hidden', 'x', 'out')], outputs: { out: FLOAT } };
    const define = (operator, inner) => ({
      operator,
      inputs: ['x'],
      outputs: ['y'],
      nodes: [node(inner, 'x', 'y')],
    });
    const nodes = [
      node('StringSplit', 'x', 'a'),
      node('If', 'x', 'b', { then_branch: branch, else_branch: branch }),
      node('local:Used', 'x', 'y'),
    ];
    const functions = [
      define('local:Used', 'vendor:Inner'),
      define('local:Unused', 'vendor:Harmless'),
    ];
    await refuses(
      withNodes(nodes, { functions }),
      'unsupported',
      /: StringSplit, vendor:Hidden, vendor:Inner$/,
    );
  });

  for (const [name, nodes, code, message] of [
    [
      'an unknown attribute',
      [node('Relu', 'x', 'y', { leak: 1 })],
      'unsupported',
      /'leak'.*Relu node "y"/,
    ],
    [
      'an attribute of the wrong type',
      [node('Elu', 'x', 'y', { alpha: 'big' })],
      'invalid-model',
      /'alpha' has the wrong type/,
    ],
    [
      'an unknown mode',
      [node('Pad', 'x', 'y', { pads: [0], mode: 'odd' })],
      'unsupported',
      /'odd'/,
    ],
    ['a missing attribute', [node('Concat', 'x', 'y')], 'invalid-model', /'axis' is missing/],
    ['a missing input', [node('Add', 'x', 'y')], 'invalid-model', /input 1 is missing/],
    ['an extra input', [node('Relu', ['x', 'x'], 'y')], 'unsupported', /2 inputs/],
    ['an extra output', [node('Relu', 'x', ['y', 'z'])], 'unsupported', /output 1/],
    [
      'a cycle',
      [node('Relu', 'z', 'y'), node('Relu', 'y', 'z')],
      'invalid-model',
      /'y' is used before/,
    ],
    ['an output that nothing makes', [], 'invalid-model', /'y' is used before/],
    [
      'strings',
      [node('Cast', 'x', 'y', { to: ONNX_TYPES.string })],
      'unsupported',
      /string tensors/,
    ],
    [
      'a sequence as an output',
      [node('SequenceConstruct', 'x', 'y')],
      'unsupported',
      /'y' is not a tensor/,
    ],
  ]) {
    test(name, () => refuses(withNodes(nodes), code, message));
  }

  test('functions that recurse, or that multiply without end', async () => {
    const define = (name, inner) => ({
      operator: `local:${name}`,
      inputs: ['x'],
      outputs: ['y'],
      nodes: [node(inner, 'x', 't'), node(inner, 't', 'y')],
    });
    await refuses(
      withNodes([node('local:F', 'x', 'y')], { functions: [define('F', 'local:F')] }),
      'invalid-model',
      /nested/,
    );
    const functions = Array.from({ length: 40 }, (_, i) =>
      define(`F${i}`, i ? `local:F${i - 1}` : 'Relu'),
    );
    await refuses(
      withNodes([node('local:F39', 'x', 'y')], { functions }),
      'unsupported',
      /more than \d+ nodes/,
    );
  });

  test('graphs nested too deeply', async () => {
    let graph = { nodes: [], outputs: { x: FLOAT } };
    for (let i = 0; i < 100; i++)
      graph = { nodes: [node('If', 'x', 'y', { then_branch: graph })], outputs: { y: FLOAT } };
    await refuses(buildOnnx({ ...graph, inputs: { x } }), 'invalid-model', /nested/);
  });

  test('a file cut short anywhere, or with any byte changed, runs or gets a clear error', async () => {
    const branch = {
      nodes: [node('Einsum', ['p', 'x'], 'out', { equation: 'ij,ik' })],
      outputs: { out: FLOAT },
    };
    const bytes = withNodes(
      [
        node('Gemm', ['x', 'w'], 'p', { transB: 1 }),
        node('If', 'c', 'y', { then_branch: branch, else_branch: branch }),
      ],
      { constants: { w: randomTensor(FLOAT, [2, 3]), c: tensor('bool', [], [1]) } },
    );
    for (let i = 0; i < bytes.length; i++) {
      for (const damaged of [
        bytes.subarray(0, i),
        ...[1, 8, 128].map((bit) => bytes.with(i, bytes[i] ^ bit)),
      ]) {
        await runOnce(damaged, [x]).catch((error) => {
          assert.ok(
            error instanceof LanewiseError && !(error.cause instanceof WebAssembly.RuntimeError),
            `byte ${i}: ${error}`,
          );
        });
      }
    }
  });
});
