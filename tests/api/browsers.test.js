import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, describe } from 'node:test';
import { browserTest, launchBrowser, openPage, skipWithoutBrowser } from '../support/browser.js';
import { SHARED, skipWithoutShared } from '../support/cases.js';
import { ROOT, runProgram } from '../support/environment.js';
import { serve } from '../support/server.js';
import { assertFlat } from './support.js';

const ROUTES = { '/dist/': join(ROOT, 'dist'), '/tests/': join(ROOT, 'tests'), '/shared/': SHARED };

/** Calls a function of scenarios.js in the page. */
function play(page, name, argument) {
  return page.evaluate(
    async ([scenario, given]) => {
      const scenarios = await import('/tests/api/scenarios.js');
      return scenarios[scenario](await import('/dist/index.js'), given);
    },
    [name, argument],
  );
}

/** In the page: renders silence through the worklet, and resolves to what that reports. */
async function runWorklet() {
  const { fetchCase } = await import('/tests/support/fetch-case.js');
  const testCase = await fetchCase('/shared/models/silero_vad.onnx');
  const wasm = await (await fetch('/dist/lanewise-simd.wasm')).arrayBuffer();
  const context = new OfflineAudioContext(1, 512, 16000);
  await context.audioWorklet.addModule('/tests/api/worklet.js');
  const node = new AudioWorkletNode(context, 'detector', { processorOptions: { wasm, testCase } });
  node.connect(context.destination);
  const report = new Promise((resolve) => {
    node.port.onmessage = ({ data }) => resolve(data);
  });
  await context.startRendering();
  return report;
}

/** The resident size of Chromium's renderers. */
async function rendererBytes(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send('SystemInfo.getProcessInfo');
  await session.detach();
  const ids = processInfo.filter(({ type }) => type === 'renderer').map(({ id }) => id);
  const kilobytes = await runProgram('ps', ['-o', 'rss=', '-p', ids.join()]);
  return Math.max(...kilobytes.trim().split(/\s+/)) * 1024;
}

for (const name of ['chromium', 'firefox']) {
  describe(name, { skip: skipWithoutBrowser(name) }, () => {
    let browser;
    before(async () => {
      browser = await launchBrowser(name);
    });
    after(() => browser.close());

    /** A page that must log nothing. */
    async function visit(t, isolated) {
      const server = await serve(ROUTES, { isolated });
      t.after(server.close);
      const page = await openPage(browser, server.url);
      const logged = [];
      page.on('pageerror', (error) => logged.push(error.message));
      page.on('console', (message) => logged.push(message.text()));
      t.after(async () => {
        await page.close();
        assert.deepEqual(logged, []);
      });
      return page;
    }

    for (const isolated of [true, false]) {
      browserTest(`runs and aborts ${isolated ? 'with' : 'without'} isolation`, async (t) => {
        const page = await visit(t, isolated);
        for (const worker of [false, true]) {
          const options = { threads: 2, worker };
          const { threads, notes } = await play(page, 'runInLoop', { options });
          assert.equal(threads, isolated ? 2 : 1);
          assert.equal(/not cross-origin isolated/.test(notes.join()), !isolated);
          assert.doesNotMatch(notes.join(), /calling thread/);
          const outcome = await play(page, 'abortEndlessLoop', { options });
          assert.deepEqual(outcome, { error: 'TimeoutError', answer: 5 });
        }
      });
    }

    browserTest('a helper starts during a plain loop of runs', async (t) => {
      const page = await visit(t, true);
      const started = await page.evaluate(async () => {
        const { loadModel } = await import('/dist/index.js');
        const { rotations, rowsOf } = await import('/tests/api/models.js');
        const { postMessage } = Worker.prototype;
        let board;
        Worker.prototype.postMessage = function (message) {
          board = message.board;
          postMessage.call(this, message);
        };
        const model = await loadModel(rotations(2), { threads: 2 });
        const STARTED = 2;
        do await model.run(rowsOf(256));
        while (Atomics.load(board, STARTED) === 0);
        return Atomics.load(board, STARTED);
      });
      assert.equal(started, 1);
    });

    browserTest('falls back, with notes, when the scripts of workers are broken', async (t) => {
      const broken = (_, response) =>
        response.writeHead(200, { 'Content-Type': 'text/javascript' }).end('throw new Error("no")');
      const server = await serve(
        { ...ROUTES, '/dist/helper.js': broken, '/dist/worker.js': broken },
        { isolated: true },
      );
      t.after(server.close);
      const page = await openPage(browser, server.url);
      const playOnce = () => play(page, 'runInLoop', { options: { threads: 2, worker: true } });
      // The helper's failure is heard a little after it is started.
      let runtime = await playOnce();
      while (runtime.threads > 1) runtime = await playOnce();
      assert.match(runtime.notes.join('\n'), /on the calling thread\n.*on one thread/);
      await page.close();
    });

    browserTest('survives aborts, disposals and growth, and holds 50 models', async (t) => {
      const page = await visit(t, true);
      const { right, aborted, disposed } = await play(page, 'stress', { runs: 2000, seed: 2 });
      assert.ok(right > 1800 && aborted > 0 && disposed > 0, `${[right, aborted, disposed]}`);
      assert.equal(await play(page, 'holdMany', { count: 50 }), 50);
    });

    if (name === 'chromium') {
      for (const [use, scenario, batchSize] of [
        ['100,000 runs', 'runRepeatedly', { runs: 5000 }],
        ['1,000 loads and disposals', 'loadRepeatedly', { loads: 50 }],
        ['10,000 changes of shape', 'changeShapes', { changes: 500 }],
      ]) {
        browserTest(`memory is flat over ${use}`, async (t) => {
          const page = await visit(t, true);
          const sizes = [];
          for (let batch = 0; batch < 20; batch++) {
            await play(page, scenario, batchSize);
            sizes.push(await rendererBytes(browser));
          }
          assertFlat(sizes);
        });
      }
    }

    browserTest('Silero VAD runs in an AudioWorklet', { skip: skipWithoutShared }, async (t) => {
      const page = await visit(t, false);
      assert.equal(await page.evaluate(runWorklet), 'right');
    });
  });
}
