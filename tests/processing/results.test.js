import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { nonMaxSuppression, softmax, Tensor, topK } from '../../dist/index.js';

const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 200 });
// Quarters, so that there are ties and that sums are exact.
const score = fc.integer({ min: -60, max: 60 }).map((value) => value / 4);
const listOf = (item) => fc.array(item, { maxLength: 150, size: 'max' });

function assertSoftmax(got, logits) {
  const powers = logits.map((value) => Math.exp(value - Math.max(...logits)));
  const total = powers.reduce((sum, value) => sum + value, 0);
  assert.equal(got.length, logits.length);
  for (const [i, power] of powers.entries()) assert.ok(Math.abs(got[i] - power / total) < 1e-6);
}

test('softmax matches a plain loop', () => {
  check(listOf(score), (logits) => assertSoftmax(softmax(logits), logits));
  assertSoftmax(softmax([1000, 999, -Infinity]), [1000, 999, -Infinity]);
  assert.ok(softmax([1, Number.NaN]).every(Number.isNaN));
});

test("softmax takes a tensor's rows apart, and leaves its argument alone", () => {
  const logits = new Tensor('float32', [1, 2, 3, 9, 0, -4], [2, 3]);
  const rows = softmax(logits);
  assertSoftmax(rows.subarray(0, 3), [1, 2, 3]);
  assertSoftmax(rows.subarray(3), [9, 0, -4]);
  assert.deepEqual([...logits.data], [1, 2, 3, 9, 0, -4]);
});

test('topK matches a stable sort', () => {
  check(listOf(score), fc.nat(170), (values, k) => {
    const sorted = values
      .map((value, index) => ({ index, value }))
      .sort((a, b) => b.value - a.value);
    assert.deepEqual(topK(Float32Array.from(values), k), sorted.slice(0, k));
  });
});

test('a tensor stands for its real values', () => {
  const quantized = new Tensor('uint8', [10, 30, 20]);
  quantized.quantization = { scale: 0.5, zeroPoint: 10 };
  for (const tensor of [
    quantized,
    new Tensor('float16', [0, 10, 5]),
    new Tensor('int64', [0, 10, 5]),
  ]) {
    assert.deepEqual(topK(tensor, 1), [{ index: 1, value: 10 }]);
    assertSoftmax(softmax(tensor), [0, 10, 5]);
  }
});

function overlap(a, b) {
  const shared = (axis) =>
    Math.max(0, Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]));
  const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);
  return (shared(0) * shared(1)) / (area(a) + area(b) - shared(0) * shared(1));
}

test('nonMaxSuppression matches a plain loop, in both formats', () => {
  const side = fc.integer({ min: 1, max: 12 });
  const detection = fc.record({ centred: fc.tuple(side, side, side, side), score });
  const settings = fc.record({
    iouThreshold: fc.constantFrom(0, 0.25, 0.5, 1),
    scoreThreshold: score,
    limit: fc.nat(40),
  });
  check(listOf(detection), settings, (detections, options) => {
    const centred = detections.map((item) => item.centred);
    const corners = centred.map(([x, y, w, h]) => [x - w / 2, y - h / 2, x + w / 2, y + h / 2]);
    const scores = detections.map((item) => item.score);
    const kept = [];
    for (const i of [...scores.keys()].sort((a, b) => scores[b] - scores[a])) {
      const isFree = kept.every((j) => overlap(corners[i], corners[j]) <= options.iouThreshold);
      if (isFree && scores[i] > options.scoreThreshold && kept.length < options.limit) kept.push(i);
    }
    assert.deepEqual(nonMaxSuppression(corners, scores, options), kept);
    assert.deepEqual(
      nonMaxSuppression(centred.flat(), scores, { ...options, format: 'center' }),
      kept,
    );
  });
});

test('mistakes are refused by name', () => {
  const box = [0, 0, 1, 1];
  const mistakes = [
    [() => softmax(undefined), /takes a tensor or an array/],
    [() => softmax(['1']), /element 0 is string/],
    [() => topK([1], -1), /k is a whole number/],
    [() => topK([1], 1.5), /k is a whole number/],
    [() => nonMaxSuppression(box, [1, 2]), /2 scores need 8 box coordinates/],
    [() => nonMaxSuppression(box, [1], { iouThreshold: 50 }), /from 0 to 1/],
    [() => nonMaxSuppression(box, [1], { format: 'xywh' }), /format is/],
  ];
  for (const [call, message] of mistakes) assert.throws(call, { code: 'invalid-input', message });
});
