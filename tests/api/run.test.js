// What a model does, on the calling thread and through a worker.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel, loadModelSync } from '../../dist/index.js';
import { buildOnnx, node, tensor } from '../support/onnx-builder.js';
import {
  accumulator,
  checkRotated,
  counter,
  ENDLESS,
  identity,
  rotations,
  rowsOf,
  sumAndDifference,
  WIDTH,
} from './models.js';
import { failure, load } from './support.js';

const FEEDS = { a: [5, 7], b: [1, 2] };

for (const worker of [false, true]) {
  describe(worker ? 'in a worker' : 'on the calling thread', () => {
    test('describes its inputs, outputs and metadata', async (t) => {
      const model = await load(t, sumAndDifference, { worker });
      assert.deepEqual(model.inputs[1], { name: 'b', type: 'float32', dims: ['b_length'] });
      assert.deepEqual(
        model.outputs.map(({ name }) => name),
        ['sum', 'difference'],
      );
      assert.equal(model.metadata.author, 'Zoë 🙂');
      assert.equal(model.metadata.quoted, '"a\\b"\n');
      assert.deepEqual(model.signatures, {});
      await assert.rejects(
        model.run(FEEDS, { signature: 'other' }),
        failure('invalid-input', /"other"/),
      );
    });

    test('later runs never touch an output', async (t) => {
      const model = await load(t, sumAndDifference, { worker });
      const { sum } = await model.run(FEEDS);
      await model.run({ a: new Float32Array(1e6), b: 1 });
      assert.deepEqual(sum.data, Float32Array.of(6, 9));
      assert.deepEqual(sum.data.buffer, Float32Array.of(6, 9).buffer);
    });

    test('computes the outputs that are named, or fills given arrays', async (t) => {
      const model = await load(t, sumAndDifference, { worker });
      const run = (outputs) => model.run(FEEDS, { outputs });
      assert.deepEqual(Object.keys(await run(['difference'])), ['difference']);
      const sum = new Float32Array(4).subarray(1, 3);
      assert.equal((await run({ sum })).sum.data, sum);
      assert.deepEqual(new Float32Array(sum.buffer), Float32Array.of(0, 6, 9, 0));
      for (const wrong of [
        ['other'],
        { sum: new Float32Array(3) },
        { sum: new Int32Array(2) },
        'sum',
      ]) {
        await assert.rejects(run(wrong), failure('invalid-input'));
      }
      assert.deepEqual((await run()).difference.data, Float32Array.of(4, 5));
    });

    test('an error names the node and its shapes, and the next run is right', async (t) => {
      const model = await load(t, sumAndDifference, { worker });
      const mismatch = failure('invalid-input', /(?=.*"add")(?=.*\[2\])(?=.*\[3\])/s);
      // Enough failures to use up the stack, were any of it lost.
      for (let i = 0; i < 1000; i++)
        await assert.rejects(model.run({ a: [1, 2], b: [1, 2, 3] }), mismatch);
      assert.deepEqual((await model.run(FEEDS)).sum.data, Float32Array.of(6, 9));
    });

    test('overlapping runs queue, each with its feeds as they were', async (t) => {
      const model = await load(t, identity('uint8'), { worker });
      const x = Buffer.alloc(1);
      const runs = [1, 2, 3, 4].map((value) => model.run(x.fill(value)));
      x.fill(9);
      assert.deepEqual(
        (await Promise.all(runs)).map(({ y }) => y.data[0]),
        [1, 2, 3, 4],
      );
    });

    test('keeps state inside, until a feed overrides it or a reset', async (t) => {
      const model = await load(t, accumulator, { worker, state: { total: 'before' } });
      const doubled = async (feeds) => [...(await model.run(feeds)).doubled.data];
      assert.deepEqual(Object.keys(await model.run([1, 2])), ['doubled']);
      assert.deepEqual(await doubled({ x: [1, 2] }), [4, 8]);
      await assert.rejects(model.run([1]), failure('invalid-input'));
      assert.deepEqual([...(await model.run([1, 2], { outputs: ['total'] })).total.data], [3, 6]);
      assert.deepEqual(await doubled({ x: [1, 1], before: [10, 20] }), [22, 42]);
      const beforeReset = doubled([1, 1]);
      model.reset();
      const afterReset = doubled([1, 1]);
      assert.deepEqual(
        [await beforeReset, await afterReset],
        [
          [24, 44],
          [2, 2],
        ],
      );
    });

    test('refuses state that it does not have', async () => {
      for (const state of [{ other: 'before' }, { total: 'other' }]) {
        await assert.rejects(
          loadModel(accumulator, { worker, state }),
          failure('invalid-input', /"other"/),
        );
      }
    });

    test('an abort ends an endless loop, and a queued run', async (t) => {
      const model = await load(t, counter, { worker });
      const [first, second] = [new AbortController(), new AbortController()];
      const running = model.run(ENDLESS, { signal: first.signal });
      const queued = model.run(ENDLESS, { signal: second.signal });
      const last = model.run({ x: 2, count: 3 });
      setTimeout(() => second.abort('second'), 5);
      await assert.rejects(queued, (reason) => reason === 'second');
      setTimeout(() => first.abort('first'), 5);
      await assert.rejects(running, (reason) => reason === 'first');
      assert.equal((await last).y.data[0], 5);
    });

    test('an abort before the run starts leaves the state alone', async (t) => {
      const model = await load(t, accumulator, { worker, state: { total: 'before' } });
      const controller = new AbortController();
      const run = () => model.run([1, 1], { signal: controller.signal });
      const started = run();
      controller.abort();
      await assert.rejects(started, { name: 'AbortError' });
      await assert.rejects(run(), { name: 'AbortError' });
      assert.deepEqual([...(await model.run([1, 1])).doubled.data], [2, 2]);
    });

    test('a loop of short runs still hears its signal', async (t) => {
      const model = await load(t, identity(), { worker });
      const signal = AbortSignal.timeout(5);
      const loop = async () => {
        for (;;) await model.run(1, { signal });
      };
      await assert.rejects(loop, { name: 'TimeoutError' });
    });

    test('disposal fails runs in flight, queued and later', async () => {
      const model = await loadModel(counter, { worker });
      const runs = [model.run(ENDLESS), model.run(ENDLESS)];
      setTimeout(() => model[Symbol.dispose](), 5);
      await Promise.all(runs.map((run) => assert.rejects(run, failure('disposed'))));
      model.dispose();
      await assert.rejects(model.run(ENDLESS), failure('disposed'));
      await assert.rejects(model.profile(ENDLESS), failure('disposed'));
      assert.throws(() => model.runSync(ENDLESS), failure('disposed'));
      assert.throws(() => model.reset(), failure('disposed'));
      assert.equal(model.memory.total, 0);
    });

    test('profiles each step', async (t) => {
      const rows = await (await load(t, rotations(3), { worker })).profile(rowsOf(5));
      const products = rows.filter(({ flops }) => flops === 2 * 5 * WIDTH * WIDTH);
      assert.equal(products.length, 3);
      for (const { name, op, ms, dims } of products) {
        assert.ok(typeof name === 'string' && op && ms >= 0);
        assert.deepEqual(dims, [5, WIDTH]);
      }
    });

    test('stays within maxMemory, and recovers', async (t) => {
      const maxMemory = 4 * 2 ** 20;
      const model = await load(t, rotations(2), { worker, maxMemory });
      for (const rows of [5000, 20000])
        await assert.rejects(model.run(rowsOf(rows)), failure('out-of-memory'));
      checkRotated((await model.run(rowsOf(200))).y.data, rowsOf(200), 2);
      const { weights, arena, total } = model.memory;
      assert.ok(
        weights > 0 && arena >= 200 * WIDTH * 4 && weights + arena <= total && total <= maxMemory,
      );
    });
  });
}

test('runSync throws while a run is in flight, and when its signal is aborted', async (t) => {
  const model = await load(t, identity());
  const run = model.run(1);
  assert.throws(() => model.runSync(2), failure('invalid-input', /in flight/));
  await run;
  assert.throws(() => model.runSync(2, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  assert.equal(model.runSync(2).y.data[0], 2);
});

test('says what cannot cross to a worker', async (t) => {
  const model = await load(t, identity(), { worker: true });
  assert.throws(() => model.runSync(1), failure('unsupported', /runSync.*worker/));
  const operators = { Other: { infer() {}, run() {} } };
  await assert.rejects(
    loadModel(identity(), { worker: true, operators }),
    failure('unsupported', /operators.*worker/),
  );
});

test('names that are not valid UTF-8 come out with replacement characters', async (t) => {
  const name = Uint8Array.of(0x61, 0xff, 0xc0, 0x80, 0xed, 0xa0, 0x80, 0x01, 0xe2, 0x82);
  const standIn = '#'.repeat(name.length);
  const bytes = Buffer.from(identity('float32', [1], [standIn, 'y']));
  while (bytes.includes(standIn)) bytes.set(name, bytes.indexOf(standIn));
  const model = await load(t, bytes);
  assert.equal(model.inputs[0].name, 'a\ufffd\ufffd\ufffd\x01\ufffd');
  assert.equal(model.runSync({ [model.inputs[0].name]: 4 }).y.data[0], 4);
});

test('optimize: false runs the graph as written', async (t) => {
  const bytes = buildOnnx({
    inputs: { x: tensor('float32', [1, 2]) },
    constants: { w: tensor('float32', [2, 2], [1, 0, 0, 1]) },
    nodes: [node('MatMul', ['x', 'w'], 'product'), node('Relu', 'product', 'y')],
    outputs: { y: 'float32' },
  });
  const [fused, plain] = [await load(t, bytes), await load(t, bytes, { optimize: false })];
  for (const model of [fused, plain]) assert.deepEqual([...model.runSync([-1, 2]).y.data], [0, 2]);
  assert.ok((await fused.profile([1, 2])).length < (await plain.profile([1, 2])).length);
});

test('editing what a model lists does not change the model', async (t) => {
  const model = await load(t, sumAndDifference);
  model.inputs.pop();
  model.inputs[0].dims[0] = 1;
  assert.deepEqual(model.runSync(FEEDS).sum.data, Float32Array.of(6, 9));
});

test("a disposed model's memory goes to its like, not to a small model", async (t) => {
  // A helper that has yet to leave the last run would keep its memory from being reused.
  const options = { threads: 1 };
  const large = await loadModel(rotations(7), options);
  await large.run(rowsOf(20000));
  const { total } = large.memory;
  large.dispose();
  const small = loadModelSync(identity(), options);
  const again = loadModelSync(rotations(7), options);
  t.after(() => [small, again].map((model) => model.dispose()));
  assert.ok(small.memory.total < total / 4);
  assert.equal(again.memory.total, total);
  checkRotated(again.runSync(rowsOf(3)).y.data, rowsOf(3), 7);
});
