// The elementwise, quantization and reduction operators at the sizes and layouts where their plans
// change, against onnxruntime-web. The kernels' own edges are swept in native/.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, float, ints, ONNX_TYPES, scalar, tensor } from '../support/onnx-builder.js';
import { assertClose, constant, oneNode, randomTensor, runOnce } from '../support/onnx-oracle.js';
import { check, checkSketch, Sketch } from './sketch.js';

const floats = (dims, low, high) => randomTensor('float32', dims, low, high);
const bytes = (type, dims) =>
  type === 'int8' ? randomTensor(type, dims, -128, 128) : randomTensor(type, dims, 0, 256);
const EXACT = { absolute: 0, relative: 0 };

/** Runs one node here only. */
async function run(...description) {
  const graph = oneNode(...description);
  return (await runOnce(buildOnnx(graph), graph.inputs)).y0;
}

describe('elementwise', () => {
  test('broadcasts along every subset of axes', async () => {
    for (const dims of [
      [3, 5, 7],
      [2, 400, 3],
      [2, 9, 130],
      [2, 2, 1500],
    ]) {
      const sketch = new Sketch();
      const operands = Array.from({ length: 8 }, (_, kept) =>
        sketch.input(dims.map((dim, axis) => ((kept >> axis) & 1 ? dim : 1))),
      );
      for (const a of operands) for (const b of operands) sketch.output(sketch.ops.Sub(a, b));
      await checkSketch(sketch, EXACT);
    }
  });

  test('reads and writes bands of columns in place', async () => {
    for (const width of [1, 3, 9, 70, 1100]) {
      const steps = await check(({ Concat, Mul, Neg, Abs }, sketch) => {
        const x = sketch.input([2, 23, 2 * width]);
        const [a, b] = sketch.applyMany('Split', [x, ints(width, width)], { axis: 2 }, 2);
        return Abs(Concat(Mul(b, floats([width])), Neg(a), { axis: 2 }));
      }, EXACT);
      // The narrowest bands are copied instead.
      if (width > 3) assert.deepEqual(steps, ['Elementwise', 'Elementwise', 'Elementwise']);
    }
  });

  test('widens every integer type, and wraps', async () => {
    const widths = {
      int8: 8,
      uint8: 8,
      int16: 16,
      uint16: 16,
      int32: 32,
      uint32: 32,
      int64: 64,
      uint64: 64,
    };
    const functions = {
      Sub: (a, b) => a - b,
      Mul: (a, b) => a * b,
      Div: (a, b) => (b ? a / b : 0n),
      Max: (a, b) => (a - b > 0n ? a : b),
      BitwiseXor: (a, b) => a ^ b,
    };
    for (const [type, width] of Object.entries(widths)) {
      const wrap = (value) => (type[0] === 'u' ? BigInt.asUintN : BigInt.asIntN)(width, value);
      const edges = [0n, 1n, -1n, 7n, -100n, 1n << BigInt(width - 1)].map(wrap);
      const [a, b] = [[6, 1], [6]].map((dims) => tensor(type, dims, edges));
      for (const [operator, apply] of Object.entries(functions)) {
        const expected = edges.flatMap((x) => edges.map((y) => wrap(apply(x, y))));
        const got = await run(operator, [a, b]);
        assert.deepEqual(got.data, tensor(type, [6, 6], expected).data, `${operator} of ${type}`);
      }
    }
  });

  test('raises to constant powers', async () => {
    for (const exponent of [1, 2, 3, 4, 5, 0.5, -0.5, -1, 0, 0.3, -1.5]) {
      const x = tensor('float32', [7], [0, 1, -2, 0.25, 3.7, 1e-6, 1e6]);
      await check(({ Pow }, sketch) => Pow(sketch.feed(x), exponent), {
        absolute: 0,
        relative: 4e-6,
      });
    }
  });

  test('keeps the shape that a neutral constant or a broadcast gives', async () => {
    await check(({ Mul }, sketch) => Mul(sketch.input([3]), tensor('float32', [1, 1], [1])));
    await check(({ Sub }, sketch) => Sub(0, sketch.input([3])));
    await check(({ Add, Expand }, sketch) =>
      Add(Expand(sketch.input([3]), ints(4, 3)), sketch.input([3])),
    );
    const steps = await check(({ Add, Expand }, sketch) =>
      Add(Expand(sketch.input([3]), ints(4, 3)), sketch.input([4, 3])),
    );
    assert.deepEqual(steps, ['Elementwise']);
  });

  test('sums many inputs in one step, whether or not they broadcast', async () => {
    const sum = (shapes) =>
      check(({ Sum }, sketch) => Sum(...shapes.map((dims) => sketch.input(dims))));
    assert.deepEqual(await sum(Array(40).fill([3, 700])), ['AddN']);
    assert.deepEqual(await sum([[3, 700], [700], [3, 1], [], [3, 700]]), ['FusedElementwise']);
  });

  test('refuses what makes no sense', async () => {
    await assert.rejects(run('Add', [floats([2, 3]), floats([4])]), /do not broadcast/);
    await assert.rejects(run('Add', [floats([2]), ints(1, 2)]), /types differ/);
    await assert.rejects(run('BitwiseAnd', [floats([2]), floats([2])]), /floating-point/);
  });
});

describe('quantization', () => {
  test('per tensor, per axis and in blocks, with constant or computed scales', async () => {
    const layouts = [
      [[], {}],
      [[5], { axis: 0 }],
      [[70], { axis: -2 }],
      [[5, 7, 6], { axis: 1, block_size: 10 }],
      [[5, 70, 2], { axis: 2, block_size: 4 }],
    ];
    for (const [dims, attributes] of layouts) {
      for (const type of ['int8', 'uint8']) {
        const sketch = new Sketch();
        const given = [floats(dims, 0.01, 0.05), bytes(type, dims)];
        for (const parameters of [given, given.map((value) => sketch.feed(value))]) {
          const { QuantizeLinear, DequantizeLinear } = sketch.ops;
          sketch.output(QuantizeLinear(sketch.input([5, 70, 6]), ...parameters, attributes), type);
          sketch.output(
            DequantizeLinear(sketch.feed(bytes(type, [5, 70, 6])), ...parameters, attributes),
          );
        }
        await checkSketch(sketch, EXACT);
      }
    }
  });

  test('of 4-bit weights and int32 biases', async () => {
    await check(({ Add, DequantizeLinear }, sketch) => {
      const weights = DequantizeLinear(
        randomTensor('int4', [3, 7], -8, 8),
        floats([3, 2]),
        randomTensor('int4', [3, 2], -8, 8),
        { axis: 1, block_size: 4 },
      );
      return Add(
        weights,
        DequantizeLinear(sketch.feed(randomTensor('int32', [7], -1e8, 1e8)), 1e-8),
      );
    });
  });

  test('from byte to byte is one step, and exact', async () => {
    const functions = [(x) => x, (x, { Relu }) => Relu(x), (x, { Abs, Add }) => Add(Abs(x), -2)];
    for (const apply of functions) {
      for (const [scale, zeroPoint] of [
        [0.1, -28],
        [0.2, 3],
        [0.3, 0],
        [0.013, -128],
        [-0.2, 5],
      ]) {
        const steps = await check(
          (ops, sketch) => {
            const x = ops.DequantizeLinear(
              sketch.feed(bytes('uint8', [2000])),
              0.1,
              scalar('uint8', 100),
            );
            return ops.QuantizeLinear(apply(x, ops), scale, scalar('int8', zeroPoint));
          },
          { type: 'int8' },
        );
        assert.deepEqual(steps, ['FusedElementwise']);
      }
    }
  });

  test('an addition with its clamp is one step, within one of the answer', async () => {
    for (const dims of [[40, 33], [33], []]) {
      const steps = await check(
        ({ DequantizeLinear, Add, Clip, QuantizeLinear }, sketch) => {
          const a = DequantizeLinear(
            sketch.feed(bytes('uint8', [40, 33])),
            0.031,
            scalar('uint8', 120),
          );
          const b = DequantizeLinear(sketch.feed(bytes('int8', dims)), 0.017, scalar('int8', -9));
          return QuantizeLinear(Clip(Add(a, b), -1, 2.5), 0.023, scalar('int8', -20));
        },
        { type: 'int8', steps: 1 },
      );
      assert.equal(steps.length, dims.length === 2 ? 1 : 2);
    }
  });

  test('by a measured range', async () => {
    for (const [count, low, high] of [
      [1, 1, 2],
      [37, -4, -1],
      [9000, -1, 5],
      [5, 0, 0],
    ]) {
      const sketch = new Sketch();
      const outputs = sketch.applyMany(
        'DynamicQuantizeLinear',
        [sketch.input([count], low, high)],
        {},
        3,
      );
      for (const [i, type] of ['uint8', 'float32', 'uint8'].entries())
        sketch.output(outputs[i], type);
      await checkSketch(sketch, EXACT);
    }
  });

  test('refuses a scale that does not fit its axis', async () => {
    const inputs = [bytes('int8', [2, 3]), constant(floats([2]))];
    await assert.rejects(
      run('DequantizeLinear', inputs, {}, { outputs: ['float32'] }),
      /does not fit axis 1/,
    );
  });
});

describe('reductions', () => {
  test('over every subset of axes', async () => {
    for (const [type, dims] of [
      ['float32', [3, 1, 5, 7]],
      ['float32', [2, 90, 3, 140]],
      ['int32', [3, 2, 5, 7]],
      ['int64', [2, 3, 1, 301]],
      ['float64', [3, 2, 1, 7]],
    ]) {
      const sketch = new Sketch();
      const x = sketch.feed(randomTensor(type, dims, 0, 9));
      for (let mask = 1; mask < 16; mask++) {
        const axes = ints(...[0, 1, 2, 3].filter((axis) => (mask >> axis) & 1));
        for (const operator of ['ReduceSum', 'ReduceMean', 'ReduceMax', 'ReduceMin']) {
          sketch.output(sketch.ops[operator](x, axes, { keepdims: mask % 2 }), type);
        }
      }
      await checkSketch(sketch);
    }
  });

  test('a long sum does not drift', async () => {
    const mean = await run('ReduceMean', [tensor('float32', [1 << 21], () => 0.1)]);
    assertClose(mean, tensor('float32', [1], [0.1]), { absolute: 0, relative: 1e-5 });
  });

  test('of no elements give the identity of the type', async () => {
    for (const [operator, type, identity] of [
      ['ReduceProd', 'float32', 1],
      ['ReduceMax', 'int8', -128],
      ['ReduceMin', 'bool', 1],
      ['ReduceMax', 'uint64', 0],
      ['ReduceMin', 'int32', 2 ** 31 - 1],
    ]) {
      const got = await run(operator, [tensor(type, [2, 0]), constant(ints(1))]);
      assert.deepEqual(got.data, tensor(type, [2], () => identity).data, `${operator} of ${type}`);
    }
  });

  test('pool quantized channels without dequantizing them', async () => {
    for (const type of ['int8', 'uint8']) {
      const steps = await check(({ DequantizeLinear, ReduceMean }, sketch) => {
        const x = DequantizeLinear(
          sketch.feed(bytes(type, [2, 30, 31, 21])),
          0.03,
          scalar(type, 9),
        );
        return ReduceMean(x, ints(1, 2));
      });
      assert.deepEqual(steps, ['SumBytes', 'FusedElementwise']);
    }
  });

  test('softmax, ranks and running sums along each axis', async () => {
    for (const dims of [
      [2, 3, 150],
      [9, 140, 2],
    ]) {
      const sketch = new Sketch();
      const { Softmax, LogSoftmax, ArgMax, ArgMin, CumSum, Round, Cast } = sketch.ops;
      const x = sketch.input(dims, -9, 9);
      const tied = Round(x);
      for (let axis = 0; axis < 3; axis++) {
        sketch.output(Softmax(x, { axis }));
        sketch.output(LogSoftmax(x, { axis }));
        sketch.output(ArgMax(tied, { axis, keepdims: 0 }), 'int64');
        sketch.output(
          ArgMin(Cast(x, { to: ONNX_TYPES.int32 }), { axis, select_last_index: 1 }),
          'int64',
        );
        sketch.output(
          CumSum(tied, scalar('int32', axis), { exclusive: axis % 2, reverse: +(axis > 0) }),
        );
        for (const type of ['int32', 'int64', 'float64']) {
          const typed = Cast(tied, { to: ONNX_TYPES[type] });
          const options = { exclusive: +(axis > 0), reverse: +(type === 'int64') };
          sketch.output(CumSum(typed, scalar('int32', axis), options), type);
        }
        const [values, indices] = sketch.applyMany(
          'TopK',
          [tied, ints(2)],
          { axis, largest: axis % 2 },
          2,
        );
        sketch.output(values);
        sketch.output(indices, 'int64');
      }
      await checkSketch(sketch);
    }
  });

  test('norms over rows, planes and channels', async () => {
    const sketch = new Sketch();
    const { LayerNormalization, InstanceNormalization, LRN, Transpose, Relu } = sketch.ops;
    const x = sketch.input([2, 5, 100, 90], 1, 3);
    sketch.output(LayerNormalization(x, floats([90]), floats([90])));
    sketch.output(LayerNormalization(x, floats([100, 90]), { axis: 2 }));
    sketch.output(Relu(InstanceNormalization(x, floats([5]), floats([5]))));
    const channelsFirst = Transpose(x, { perm: [0, 3, 1, 2] });
    sketch.output(InstanceNormalization(channelsFirst, floats([90]), floats([90])));
    sketch.output(LRN(x, { size: 3, alpha: 0.3, bias: float(2) }));
    await checkSketch(sketch, { absolute: 1e-4 });
  });
});

test('half and double precision take the same operators', async () => {
  for (const [type, tolerance] of [
    ['float16', { absolute: 4e-3, relative: 4e-3 }],
    ['float64', {}],
  ]) {
    await check(({ Cast, Mul, Tanh, LayerNormalization, Softmax, ReduceMean }, sketch) => {
      const [x, scale, bias] = [[5, 9], [9], [9]].map((dims) =>
        Cast(sketch.input(dims), { to: ONNX_TYPES[type] }),
      );
      const y = Softmax(LayerNormalization(Mul(x, Tanh(scale)), scale, bias));
      return Cast(ReduceMean(y, ints(0)), { to: ONNX_TYPES.float32 });
    }, tolerance);
  }
});

test('any number of threads gives the same bits', async (t) => {
  const sketch = new Sketch();
  const { ReduceSum, InstanceNormalization, Softmax, Mul, Tanh } = sketch.ops;
  const x = sketch.input([1, 3, 600, 333]);
  for (const axes of [[1, 2, 3], [2], [3]]) sketch.output(ReduceSum(x, ints(...axes)));
  sketch.output(Tanh(Mul(InstanceNormalization(x, floats([3]), floats([3])), floats([333]))));
  sketch.output(Softmax(x, { axis: 2 }));
  sketch.output(sketch.applyMany('DynamicQuantizeLinear', [x], {}, 3)[0], 'uint8');

  const expected = await runOnce(buildOnnx(sketch.graph), sketch.graph.inputs);
  const model = await loadModel(buildOnnx(sketch.graph), { threads: 3 });
  t.after(() => model.dispose());
  assert.equal(model.runtime.threads, 3);
  // Workers start during the first runs, and join the later ones.
  for (let i = 0; i < 20; i++) {
    const got = await model.run(sketch.graph.inputs);
    for (const name of Object.keys(expected)) assert.deepEqual(got[name].data, expected[name].data);
  }
});
