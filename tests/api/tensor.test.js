import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { quantize, Tensor } from '../../dist/index.js';
import { readCase, skipWithoutShared } from '../support/cases.js';
import { numbersOf } from '../support/compare.js';
import { failure, load } from './support.js';

describe('Tensor', () => {
  test('keeps an array of its type, and converts others', () => {
    const data = Int32Array.of(1, 2);
    assert.equal(new Tensor('int32', data, [2, 1]).data, data);
    assert.deepEqual(new Tensor('int64', [1, 2]).data, BigInt64Array.of(1n, 2n));
    assert.equal(new Tensor(BigUint64Array.of(1n), []).type, 'uint64');
    assert.equal(new Tensor([true]).type, 'bool');
  });

  test('refuses what does not fit', () => {
    for (const args of [
      ['float32', [1], [2]],
      ['string', ['a']],
      ['int8', [300]],
      ['int8', 3],
    ]) {
      assert.throws(() => new Tensor(...args), failure('invalid-input'));
    }
  });

  for (const [type, infinity] of [
    ['float16', 0x7c00],
    ['bfloat16', 0x7f80],
  ]) {
    const bits = Uint16Array.from({ length: 65536 }, (_, i) => i);
    const values = numbersOf({ type, data: bits });

    test(`decodes and encodes every ${type}`, () => {
      assert.deepEqual([...new Tensor(type, bits).toFloat32()], [...values]);
      const encoded = new Tensor(type, values).data;
      for (const i of bits) {
        if (Number.isNaN(values[i])) assert.ok(Number.isNaN(values[encoded[i]]));
        else assert.equal(encoded[i], i);
      }
    });

    test(`rounds to the nearest ${type}, and ties to the even one`, () => {
      const below = [...bits.subarray(0, infinity - 1)];
      const between = (share) => below.map((i) => values[i] + share * (values[i + 1] - values[i]));
      // Closer to a tie than float32 can tell.
      const HAIR = 2 ** -30;
      assert.deepEqual([...new Tensor(type, between(0.5 - HAIR)).data], below);
      assert.deepEqual(
        [...new Tensor(type, between(0.5)).data],
        below.map((i) => i + (i % 2)),
      );
      assert.deepEqual(
        [...new Tensor(type, between(0.5 + HAIR)).data],
        below.map((i) => i + 1),
      );
      assert.deepEqual([...new Tensor(type, [1e39, -1e39]).data], [infinity, infinity | 0x8000]);
    });
  }
});

describe('quantize', () => {
  const port = { name: 'x', type: 'int8', dims: ['n'], quantization: { scale: 0.5, zeroPoint: 3 } };

  test('rounds and clamps, and toFloat32 goes back', () => {
    const tensor = quantize([0, 1.1, -1000, 1000], port);
    assert.deepEqual(tensor.data, Int8Array.of(3, 5, -128, 127));
    assert.deepEqual(tensor.toFloat32(), Float32Array.of(0, 1, -65.5, 62));
  });

  test('follows the channels of an axis', () => {
    const quantization = { scale: 1, zeroPoint: 0, axis: 1, scales: [1, 2], zeroPoints: [0, 10] };
    const values = Float32Array.of(4, 4, 4, 4, 8, 8, 8, 8);
    const tensor = quantize(values, { ...port, dims: ['n', 2, 2], quantization });
    assert.deepEqual(tensor.data, Int8Array.of(4, 4, 12, 12, 8, 8, 14, 14));
    assert.deepEqual(tensor.toFloat32(), values);
  });

  test('does not turn NaN into a number', () => {
    assert.throws(() => quantize([Number.NaN], port), failure('invalid-input', /NaN/));
  });

  test('only converts for an input that is not quantized', () => {
    const tensor = quantize([0.5], { name: 'x', type: 'float32', dims: [1, 1] });
    assert.deepEqual(tensor, new Tensor('float32', [0.5], [1, 1]));
  });

  test("uses a real model's scales", { skip: skipWithoutShared }, async (t) => {
    const { path, inputs } = readCase('models/kws_int8.tflite');
    const model = await load(t, path);
    const { scale, zeroPoint } = model.inputs[0].quantization;
    const tensor = quantize(
      Array.from(inputs[0].data, (x) => scale * (x - zeroPoint)),
      model.inputs[0],
    );
    assert.deepEqual(tensor.data, inputs[0].data);
    const [probabilities] = Object.values(await model.run(tensor));
    const total = probabilities.toFloat32().reduce((a, b) => a + b);
    assert.ok(Math.abs(total - 1) < 0.03, `the probabilities add up to ${total}`);
  });
});
