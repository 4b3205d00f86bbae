// Very large graphs, and state under failure. `make bench ARGS='-s scaling'` times the ONNX ones.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { counter, ENDLESS } from '../api/models.js';
import { failure, load } from '../api/support.js';
import { runPython } from '../support/environment.js';
import { LARGE_GRAPHS } from '../support/large-graphs.js';
import { buildOnnx, ints, node, tensor } from '../support/onnx-builder.js';
import { scratchFolder } from '../support/scratch.js';

describe('a graph of 20,000 nodes is right, and takes under 5 kB a node', () => {
  const count = 20_000;
  for (const [name, draw] of Object.entries(LARGE_GRAPHS)) {
    test(name, async (t) => {
      const graph = draw(count);
      const model = await load(t, buildOnnx(graph), { threads: 1, maxMemory: count * 5000 });
      const [output] = Object.values(model.runSync(graph.inputs));
      assert.equal(output.data[0], graph.first);
    });
  }
});

describe('so is a TFLite graph of 10,000 operators', () => {
  const count = 10_000;
  const path = join(scratchFolder(), 'large.tflite');
  for (const kind of ['layers', 'branches', 'variables', 'ports']) {
    test(kind, async (t) => {
      await runPython(['tests/tflite/large_graphs.py', kind, count, path]);
      const model = await load(t, path, { threads: 1, maxMemory: count * 5000 });
      const [signature] = Object.keys(model.signatures);
      const feeds = model.inputs.map(() => [1, 1, 1, 1]);
      const [output] = Object.values(model.runSync(feeds, { signature }));
      assert.deepEqual([...output.data], [1, 1, 1, 1]);
    });
  }
});

describe('state is as it was', () => {
  const open = { type: 'float32', dims: ['batch'] };
  const accumulator = buildOnnx({
    inputs: { x: open, total: open, index: ints(0) },
    nodes: [node('Add', ['total', 'x'], 'next'), node('Gather', ['next', 'index'], 'y')],
    outputs: { y: 'float32', next: 'float32' },
  });
  const vector = (...values) => tensor('float32', [values.length], values);
  const valid = { x: vector(1, 2), index: ints(1) };

  for (const [name, feeds] of Object.entries({
    'after a step fails': { index: ints(2) },
    'after a run that overrode it fails': { total: vector(7, 7), index: ints(2) },
    'after a feed of it that does not fit': { total: vector(7, 7, 7) },
  })) {
    test(name, async (t) => {
      const model = await load(t, accumulator, { threads: 1, state: { next: 'total' } });
      for (const total of [2, 4, 6]) {
        assert.throws(() => model.runSync({ ...valid, ...feeds }), failure('invalid-input'));
        assert.equal(model.runSync(valid).y.data[0], total);
      }
      assert.equal(model.runSync({ ...valid, total: vector(7, 7) }).y.data[0], 9);
      assert.equal(model.runSync(valid).y.data[0], 11);
    });
  }

  test('after a run that overrode it is aborted', async (t) => {
    const model = await load(t, counter, { threads: 1, state: { y: 'x' } });
    const outputs = ['y'];
    assert.equal((await model.run({ count: 3 }, { outputs })).y.data[0], 3);
    const signal = AbortSignal.timeout(20);
    await assert.rejects(model.run({ ...ENDLESS, x: 50 }, { signal }), {
      name: 'TimeoutError',
    });
    assert.equal((await model.run({ count: 2 }, { outputs })).y.data[0], 5);
  });
});
