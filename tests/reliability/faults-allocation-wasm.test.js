// Each allocation that a call of the public API makes in the wasm fails in turn.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { mock, test } from 'node:test';
import {
  imageToTensor,
  loadModelSync,
  nonMaxSuppression,
  softmax,
  topK,
} from '../../dist/index.js';
import { accumulator, checkRotated, customAdd, rotations, rowsOf } from '../api/models.js';
import { make } from '../support/environment.js';
import { scratchFolder } from '../support/scratch.js';

const folder = scratchFolder();
const wasm = join(folder, 'lanewise-relaxed-threads.wasm');
const wraps = ['malloc', 'calloc', 'aligned_alloc', 'free'].map((name) => `-Wl,--wrap=${name}`);
await make(
  wasm,
  `CUSTOM_FOLDER=${folder}`,
  'OPERATORS=tests/reliability/allocation_hooks.c',
  `LDFLAGS=-O1 -sERROR_ON_UNDEFINED_SYMBOLS=0 -Wno-js-compiler ${wraps.join(' ')}`,
);

/** How many allocations are left until the one that fails. Below zero, none will. */
let countdown = -1;
let liveAllocations = 0;
const instances = [];

const hooks = {
  mayAllocate: () => countdown-- !== 0 && ++liveAllocations > 0,
  freed: () => liveAllocations--,
};
const { Instance } = WebAssembly;
mock.method(WebAssembly, 'Instance', function WithHooks(module, { env, host }) {
  instances.push(new Instance(module, { env, host: { ...host, ...hooks } }));
  return instances.at(-1);
});

/** Calls `action` with its allocation number `doomed` failing. Gives its `value` or its `error`. */
function failingAt(doomed, action) {
  countdown = doomed;
  try {
    return { value: action(), wasReached: countdown < 0 };
  } catch (error) {
    return { error, wasReached: countdown < 0 };
  } finally {
    countdown = -1;
  }
}

const neighbour = loadModelSync(rotations(1), { wasm, threads: 1 });

/**
 * `prepare` gives a fresh action each time. After each failure the same action must give `expected`
 * and a neighbour must still run. Returns how many allocations there were.
 */
function failEachAllocation(prepare, expected) {
  for (let doomed = 0; ; doomed++) {
    const action = prepare();
    const { value, error, wasReached } = failingAt(doomed, action);
    if (!wasReached) {
      assert.deepEqual(error ?? value, expected);
      return doomed;
    }
    assert.equal(error?.code, 'out-of-memory', `allocation ${doomed}: ${error}`);
    assert.deepEqual(action(), expected);
    checkRotated(neighbour.runSync(rowsOf(1)).y.data, rowsOf(1), 1);
  }
}

test('a load and a run with a custom operator, which leak nothing', (t) => {
  const adder = {
    infer: ([a]) => [a],
    run: ([a, b], [sum], { bias }) => sum.data.set([a.data[0] + b.data[0] + bias]),
  };
  const bytes = customAdd({ attributes: { bias: 0.5 } });
  const operators = { 'tutorial:Custom_Add': adder };
  const loadAndRun = () => {
    const model = loadModelSync(bytes, { wasm, threads: 1, operators, maxMemory: 2 ** 22 });
    try {
      return model.runSync({ a: 1, b: 2 }).sum.data[0];
    } finally {
      model.dispose();
    }
  };
  neighbour.runSync(rowsOf(1));
  const [instancesBefore, liveBefore] = [instances.length, liveAllocations];
  const count = failEachAllocation(() => loadAndRun, 3.5);
  t.diagnostic(`${count} allocations`);
  assert.ok(count > 10);
  for (const { exports } of instances.slice(instancesBefore)) exports.destroy();
  assert.equal(liveAllocations, liveBefore);
});

test('a load in the instance that a failed load left', () => {
  const loadAndRun = () => {
    const model = loadModelSync(rotations(2), { wasm, threads: 1 });
    try {
      return checkRotated(model.runSync(rowsOf(2)).y.data, rowsOf(2), 2);
    } finally {
      model.dispose();
    }
  };
  const before = instances.length;
  assert.ok(failEachAllocation(() => loadAndRun, undefined) > 5);
  assert.equal(instances.length, before + 1);
});

test('a run that overrides state', () => {
  const prepare = () => {
    const model = loadModelSync(accumulator, { wasm, threads: 1, state: { total: 'before' } });
    return () => {
      const { doubled } = model.runSync({ x: [1, 2], before: [10, 20] });
      model.dispose();
      return [...doubled.data];
    };
  };
  assert.ok(failEachAllocation(prepare, [22, 44]) > 2);
});

test('a run goes on without a helper whose stack cannot be had', (t) => {
  const x = rowsOf(256);
  let survived = 0;
  for (let doomed = 0, isOver = false; !isOver; doomed++) {
    const model = loadModelSync(rotations(3), { wasm, threads: 3, maxMemory: 2 ** 24 });
    t.after(() => model.dispose());
    const { value, error, wasReached } = failingAt(doomed, () => model.runSync(x));
    if (error) assert.equal(error.code, 'out-of-memory');
    else checkRotated(value.y.data, x, 3);
    checkRotated(model.runSync(x).y.data, x, 3);
    if (wasReached && !error) survived++;
    isOver = !wasReached;
  }
  assert.equal(survived, 2);
});

const picture = { data: new Uint8Array(4 * 2000 * 8).fill(255), width: 2000, height: 8 };
const input = { name: 'x', type: 'uint8', dims: [1, 5, 1000, 3] };
const scores = Float32Array.from({ length: 50_000 }, (_, i) => i);
const sameBoxes = Float32Array.from({ length: 4 * scores.length }, (_, i) => (i >> 1) & 1);

// Their workspace is kept, so each call is larger than the last, and has to allocate it again.
for (const [name, action, expected, needsScratch] of [
  ['softmax', () => [...softmax([3, 3])], [0.5, 0.5], false],
  ['imageToTensor', () => [...new Set(imageToTensor(picture, input).data)], [255], true],
  ['topK', () => topK(scores, 1), [{ index: 49_999, value: 49_999 }], true],
  ['nonMaxSuppression', () => nonMaxSuppression(sameBoxes, scores), [49_999], true],
]) {
  test(name, () => {
    assert.equal(failingAt(0, action).error?.code, 'out-of-memory');
    assert.deepEqual(action(), expected);
    const before = liveAllocations;
    assert.equal(failEachAllocation(() => action, expected) > 0, needsScratch);
    assert.equal(liveAllocations, before);
  });
}
