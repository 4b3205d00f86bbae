import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openDimensions, sampleFeeds } from '../../dist/index.js';

const inputs = [
  { name: 'ids', type: 'int64', dims: ['batch', 'length'] },
  { name: 'cache', type: 'float16', dims: ['batch', 2, 'past_length', '?'] },
  { name: 'pixels', type: 'uint8', dims: [4, 'length'] },
];

test('open dimensions are listed once each, by name or by place', () => {
  assert.deepEqual(Object.fromEntries(openDimensions(inputs)), {
    batch: 1,
    length: 64,
    past_length: 0,
    'cache[3]': 64,
  });
});

test('samples follow the sizes given, and are safe and repeatable', () => {
  const sizes = new Map([
    ['length', 3],
    ['past_length', 5],
  ]);
  const { ids, cache, pixels } = sampleFeeds(inputs, sizes);
  assert.deepEqual(
    [ids.dims, cache.dims, pixels.dims],
    [
      [1, 3],
      [1, 2, 5, 64],
      [4, 3],
    ],
  );
  assert.deepEqual([...ids.data], [1n, 1n, 1n]);
  assert.ok(
    cache.toFloat32().every((value) => value >= 0 && value <= 1) && new Set(cache.data).size > 100,
  );
  assert.deepEqual(sampleFeeds(inputs, sizes).pixels, pixels);
  assert.throws(() => sampleFeeds(inputs, new Map([['length', 1e9]])), { code: 'invalid-input' });
});
