import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as lanewise from '../../dist/index.js';
import { listCases, readCase, skipWithoutShared } from '../support/cases.js';
import { abortEndlessLoop, holdMany, runInLoop, stress } from './scenarios.js';
import { inOwnProcess } from './support.js';

describe('outputs are bit-identical for any thread count', { skip: skipWithoutShared }, () => {
  for (const name of listCases()) {
    test(name, async () => {
      const { path, inputs } = readCase(name);
      const bitsWith = async (threads) => {
        const model = await lanewise.loadModel(path, { threads });
        const outputs = Object.values(await model.run(inputs));
        model.dispose();
        return outputs.map(({ data }) => Buffer.from(data.buffer));
      };
      const expected = await bitsWith(1);
      for (const threads of [2, 5]) {
        const got = await bitsWith(threads);
        assert.ok(
          got.every((bytes, i) => bytes.equals(expected[i])),
          `${threads} threads differ`,
        );
      }
    });
  }
});

for (const worker of [false, true]) {
  const options = { threads: 3, worker };
  test(`runs and aborts with ${JSON.stringify(options)}`, async () => {
    assert.equal((await runInLoop(lanewise, { options })).threads, 3);
    assert.deepEqual(await abortEndlessLoop(lanewise, { options }), {
      error: 'TimeoutError',
      answer: 5,
    });
  });
}

test('10,000 runs with aborts, disposals and growth give no wrong answer', async () => {
  const { right, aborted, disposed } = await stress(lanewise, { runs: 10_000, seed: 1 });
  assert.ok(right > 9000 && aborted > 0 && disposed > 0, `${[right, aborted, disposed]}`);
});

test('50 models can be alive at once', async () => {
  assert.equal(await holdMany(lanewise, { count: 50 }), 50);
});

describe('the pool', () => {
  test('starts only for work worth sharing, serves all models, and ends after them', async () => {
    const counts = await inOwnProcess(async ({ loadModel, rotations, rowsOf }) => {
      const { once } = await import('node:events');
      const workers = [];
      process.on('worker', (worker) => workers.push(worker));
      const countAfter = async (model, rows) => {
        await model.run(rowsOf(rows));
        await new Promise(setImmediate);
        return workers.length;
      };
      const load = () => loadModel(rotations(2), { threads: 3 });
      const [first, second] = [await load(), await load()];
      const seen = [
        await countAfter(first, 1),
        await countAfter(first, 512),
        await countAfter(second, 512),
      ];
      first.dispose();
      second.dispose();
      for (const worker of workers) worker.ref();
      await Promise.all(workers.map((worker) => once(worker, 'exit')));
      const third = await load();
      return [...seen, await countAfter(third, 512), third.runtime.threads];
    });
    assert.deepEqual(counts, [0, 2, 2, 4, 3]);
  });

  test('lets a script exit with no dispose', async () => {
    const result = await inOwnProcess(async ({ loadModel, rotations, rowsOf }) => {
      for (const worker of [false, true]) {
        const model = await loadModel(rotations(2), { threads: 2, worker });
        for (let run = 0; run < 50; run++) await model.run(rowsOf(512));
      }
      return 'finished';
    });
    assert.equal(result, 'finished');
  });

  test('sleeps when idle', async () => {
    const share = await inOwnProcess(async ({ loadModel, rotations, rowsOf }) => {
      const { setTimeout: sleep } = await import('node:timers/promises');
      const model = await loadModel(rotations(2), { threads: 2 });
      for (let run = 0; run < 50; run++) await model.run(rowsOf(512));
      // Start-up and compilation end in time; a spinning worker would keep this loop going.
      for (;;) {
        const before = process.cpuUsage();
        await sleep(200);
        const { user, system } = process.cpuUsage(before);
        if (user + system < 2000) return 'asleep';
      }
    });
    assert.equal(share, 'asleep');
  });

  test('gives way to one thread, with a note, where workers are refused', async () => {
    const flags = [
      process.allowedNodeEnvironmentFlags.has('--permission')
        ? '--permission'
        : '--experimental-permission',
      '--allow-fs-read=*',
    ];
    const script = async (all) => {
      const scenarios = await import('./scenarios.js');
      return scenarios.runInLoop(all, { options: { threads: 2, worker: true } });
    };
    const { threads, notes } = await inOwnProcess(script, { flags });
    assert.equal(threads, 1);
    assert.match(notes.join('\n'), /on the calling thread\n.*on one thread/);
  });

  test('gives way to one thread where shared memory is refused', async () => {
    const { threads, notes } = await inOwnProcess(async (all) => {
      WebAssembly.Memory = class extends WebAssembly.Memory {
        constructor(descriptor) {
          if (descriptor.shared || descriptor.maximum > 10000) throw new RangeError('too much');
          super(descriptor);
        }
      };
      return (await import('./scenarios.js')).runInLoop(all, { options: { threads: 2 } });
    });
    assert.equal(threads, 1);
    assert.match(notes.join(), /shared memory was refused/);
  });
});

describe('a worker that dies', () => {
  test('fails the run that it holds, with worker: true', async () => {
    const codes = await inOwnProcess(async ({ loadModel, counter, ENDLESS }) => {
      const started = new Promise((resolve) => process.once('worker', resolve));
      const model = await loadModel(counter, { worker: true });
      const outcome = () => model.run(ENDLESS).catch(({ code }) => code);
      const first = outcome();
      (await started).terminate();
      return [await first, await outcome()];
    });
    assert.deepEqual(codes, ['operator-failed', 'operator-failed']);
  });

  test('fails the run that it was helping, and the next run is right', async () => {
    const code = await inOwnProcess(async ({ loadModel, rotations, rowsOf, checkRotated }) => {
      // A stack outside the memory makes the helper trap as soon as it has work.
      const { prototype } = (await import('node:worker_threads')).Worker;
      const { postMessage } = prototype;
      prototype.postMessage = function (message) {
        postMessage.call(this, { ...message, stackTop: 2 ** 30 });
      };
      const model = await loadModel(rotations(4), { threads: 2 });
      const x = rowsOf(1024);
      let error;
      while (!error)
        error = await model.run(x).then(
          () => undefined,
          (reason) => reason,
        );
      checkRotated((await model.run(x)).y.data, x, 4);
      return error.code;
    });
    assert.equal(code, 'operator-failed');
  });

  test('from outside never hangs a run, and the next is right', async () => {
    const threads = await inOwnProcess(async ({ loadModel, rotations, rowsOf, checkRotated }) => {
      const started = new Promise((resolve) => process.once('worker', resolve));
      const model = await loadModel(rotations(40), { threads: 2 });
      const x = rowsOf(2048);
      for (let i = 0; i < 3; i++) await model.run(x);
      const run = model.run(x).catch((error) => error);
      await (await started).terminate();
      // It depends on whether the helper held work at that moment.
      const outcome = await run;
      if (outcome.code !== 'operator-failed') checkRotated(outcome.y.data, x, 40);
      checkRotated((await model.run(x)).y.data, x, 40);
      return model.runtime.threads;
    });
    assert.equal(threads, 1);
  });
});
