import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { Tensor } from '../../dist/index.js';
import { ARRAY_CLASSES } from '../support/compare.js';
import { identity, sumAndDifference } from './models.js';
import { failure, load } from './support.js';

const refused = (message) => failure('invalid-input', message);

describe('the forms of feeds', () => {
  test('a record, a list, or the one value', async (t) => {
    const model = await load(t, identity());
    const data = Float32Array.of(1, 2);
    const values = [data, [1, 2], { data, dims: [2] }, new Tensor('float32', data, [2])];
    for (const value of values) {
      for (const feeds of [{ x: value }, [value], value]) {
        assert.deepEqual(model.runSync(feeds), { y: new Tensor('float32', data, [2]) });
      }
    }
    assert.deepEqual(model.runSync(7).y.data, Float32Array.of(7));
    assert.deepEqual(model.runSync([]).y.dims, [0]);
  });

  test('an input named data is told from a tensor', async (t) => {
    const model = await load(t, identity('float32', ['n'], ['data', 'y']));
    const tensor = { data: [3], dims: [1] };
    for (const feeds of [tensor, { data: tensor }, { data: [3] }]) {
      assert.equal(model.runSync(feeds).y.data[0], 3);
    }
  });

  test('missing, unknown and extra feeds are named', async (t) => {
    const model = await load(t, sumAndDifference);
    assert.throws(
      () => model.runSync({ a: [1] }),
      refused(/"b" \(float32 \[b_length\]\) is missing/),
    );
    assert.throws(() => model.runSync({ a: 1, b: 1, c: 1 }), refused(/no input "c".*"a", "b"/));
    assert.throws(() => model.runSync([1, 2, 3]), refused(/3 feeds/));
    assert.throws(() => model.runSync(Float32Array.of(1)), refused(/by name or in a list/));
    for (const b of [null, 'text', {}, new ArrayBuffer(4), new DataView(new ArrayBuffer(4))]) {
      assert.throws(() => model.runSync({ a: 1, b }), refused(/input "b"/));
    }
    assert.throws(() => model.runSync(new Map([['a', 1]])), refused(/not Map/));
    await assert.rejects(model.run(), refused(/"a".*missing/));
  });

  test('__proto__ and constructor are ordinary names', async (t) => {
    for (const names of [
      ['__proto__', 'constructor'],
      ['constructor', '__proto__'],
    ]) {
      const model = await load(t, identity('float32', [1], names));
      assert.throws(() => model.runSync({}), refused(/is missing/));
      const outputs = model.runSync({ [names[0]]: [5] });
      assert.equal(Object.getPrototypeOf(outputs), Object.prototype);
      assert.deepEqual(Object.entries(outputs), [[names[1], new Tensor('float32', [5])]]);
    }
  });

  test('views with offsets, shared buffers and arrays of other realms', async (t) => {
    const model = await load(t, identity());
    const shared = new Float32Array(new SharedArrayBuffer(16)).fill(2);
    const foreign = runInNewContext('Float32Array.of(2, 2)');
    for (const x of [Float32Array.of(9, 2, 2, 9).subarray(1, 3), shared.subarray(2), foreign]) {
      assert.deepEqual(model.runSync(x).y.data, Float32Array.of(2, 2));
    }
  });

  test('a detached array does not pass for an empty one', async (t) => {
    const model = await load(t, identity());
    const x = new Float32Array(4);
    structuredClone(x, { transfer: [x.buffer] });
    assert.throws(() => model.runSync(x), refused(/detached/));
  });
});

describe('shapes', () => {
  test('bare data settles one open dimension, or a batch of 1 and another', async (t) => {
    const dimsFor = async (declared) =>
      (await load(t, identity('float32', declared))).runSync(new Float32Array(12)).y.dims;
    assert.deepEqual(await dimsFor([3, 4]), [3, 4]);
    assert.deepEqual(await dimsFor([2, 'n', 2]), [2, 3, 2]);
    assert.deepEqual(await dimsFor(['batch', 'n', 3]), [1, 4, 3]);
    await assert.rejects(dimsFor([5]), refused(/needs 5 elements, but got 12/));
    await assert.rejects(dimsFor(['n', 5]), refused(/a multiple of 5/));
    await assert.rejects(dimsFor(['a', 'b', 'c']), refused(/pass \{ data, dims \}/));
  });

  test('given dims must fit the data and the input', async (t) => {
    const model = await load(t, identity('float32', ['n', 2]));
    const data = new Float32Array(4);
    for (const dims of [[4], [1, 4], [3, 2], [-2, -2], [2.5, 2], ['2', 2], 4, [2 ** 32, 0]]) {
      assert.throws(() => model.runSync({ data, dims }), refused(/input "x" \(float32 \[n,2\]\)/));
    }
    assert.deepEqual(model.runSync({ data: [], dims: [0, 2] }).y.dims, [0, 2]);
  });

  test('shape [1] serves for a scalar', async (t) => {
    const model = await load(t, identity('int64', []));
    for (const x of [5, 5n, [5], { data: BigInt64Array.of(5n), dims: [1] }]) {
      assert.deepEqual(model.runSync({ x }).y, new Tensor('int64', [5n], []));
    }
  });

  test('an input of unknown rank takes any shape', async (t) => {
    const model = await load(t, identity('float32', null));
    assert.equal(model.inputs[0].unknownRank, true);
    assert.deepEqual(model.runSync({ data: [1, 2], dims: [1, 2, 1] }).y.dims, [1, 2, 1]);
    assert.throws(() => model.runSync({ data: [1], dims: Array(9).fill(1) }), refused());
  });
});

describe('types', () => {
  test('every type passes through unchanged', async (t) => {
    for (const [type, ArrayClass] of Object.entries(ARRAY_CLASSES)) {
      const data = ArrayClass.from([1, 0, 1], type.endsWith('int64') ? BigInt : Number);
      const { y } = (await load(t, identity(type))).runSync(data);
      assert.deepEqual({ ...y }, { type, dims: [3], data });
    }
  });

  const convert = async (t, type, x) => [...(await load(t, identity(type))).runSync({ x }).y.data];

  test('what loses nothing is converted', async (t) => {
    assert.deepEqual(await convert(t, 'int64', Int32Array.of(-7, 9)), [-7n, 9n]);
    assert.deepEqual(await convert(t, 'int64', [2n ** 63n - 1n]), [2n ** 63n - 1n]);
    assert.deepEqual(await convert(t, 'int8', Float32Array.of(-128, 127)), [-128, 127]);
    assert.deepEqual(await convert(t, 'uint8', Uint8ClampedArray.of(255)), [255]);
    assert.deepEqual(await convert(t, 'float32', BigInt64Array.of(3n)), [3]);
    assert.deepEqual(await convert(t, 'bool', [true, false, 1]), [1, 0, 1]);
  });

  test('what could lose something is refused', async (t) => {
    const cases = [
      ['int32', [1.5]],
      ['int32', [Number.NaN]],
      ['int32', [2n ** 31n]],
      ['int8', Uint8Array.of(128)],
      ['uint64', [-1]],
      ['int64', [2 ** 53]],
      ['bool', Uint8Array.of(2)],
      ['float32', [1, '2']],
      ['float32', [1, undefined]],
      ['float32', [[1], [2]]],
      ['float32', { type: 'string', data: [1], dims: [1] }],
    ];
    for (const [type, x] of cases) await assert.rejects(convert(t, type, x), refused(/input "x"/));
  });

  test('a Uint16Array is bits only for a 16-bit float tensor', async (t) => {
    const data = Uint16Array.of(0x3c00);
    assert.deepEqual(await convert(t, 'float16', data), [0x3c00]);
    assert.deepEqual(await convert(t, 'float32', data), [0x3c00]);
    assert.deepEqual(await convert(t, 'float32', { type: 'float16', data, dims: [1] }), [1]);
    assert.deepEqual(await convert(t, 'bfloat16', { type: 'float16', data, dims: [1] }), [0x3f80]);
    assert.deepEqual(
      await convert(t, 'float16', { type: 'uint16', data: Uint16Array.of(1), dims: [1] }),
      [0x3c00],
    );
    assert.deepEqual(await convert(t, 'float16', [1, -2]), [0x3c00, 0xc000]);
  });
});
