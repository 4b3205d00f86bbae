// Drives the built demo in Chromium. Requests for MiniLM are answered from the hub's local cache.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe } from 'node:test';
import { createServer } from 'vite';
import { browserTest, launchBrowser, skipWithoutBrowser } from '../support/browser.js';
import { make, ROOT, runPython } from '../support/environment.js';
import { hubFolder } from '../support/hub.js';
import { smallModels } from '../support/scratch.js';
import { serve } from '../support/server.js';

const SITE = join(ROOT, 'web-demo/dist');
const HUB = 'https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/';
const MINILM_FILES = ['tokenizer.json', 'tokenizer_config.json', 'onnx/model_quantized.onnx'];

let browser;
let isolated;
let plain;
let models;
let hubMirror;

/** Opens the demo, and fails the test on any console error or any request that leaves the site. */
async function openDemo(t, { server = isolated, expectedErrors, ...options } = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(120_000);
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => {
    if (message.type() === 'error' && !expectedErrors?.test(message.text()))
      problems.push(message.text());
  });
  await page.route(
    (url) => url.protocol !== 'blob:' && url.origin !== server.url,
    async (route) => {
      const url = route.request().url();
      if (url.startsWith(HUB))
        return route.fulfill({
          path: join(hubMirror, url.slice(HUB.length)),
          headers: { 'Access-Control-Allow-Origin': '*' },
        });
      problems.push(`requested ${url}`);
      return route.abort();
    },
  );
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(`${server.url}/site/`);
  assert.equal(await settled(page, 'vision'), '');
  return page;
}

/** What a panel says once its task has ended. */
function settled(page, panel) {
  return page.locator(`#${panel}-status:is([data-state=done], [data-state=error])`).textContent();
}

function barValues(page, id) {
  return page
    .locator(`#${id} data`)
    .evaluateAll((items) => items.map((item) => Number(item.value)));
}

/** Waits for a single face box, centred at these shares of the picture's width and height. */
function oneFaceAt(page, x, y) {
  return page.waitForFunction(
    ([x, y]) => {
      const [box, other] = document.querySelectorAll('.face');
      if (!box || other) return false;
      const across = (box.offsetLeft + box.offsetWidth / 2) / box.offsetParent.offsetWidth;
      const down = (box.offsetTop + box.offsetHeight / 2) / box.offsetParent.offsetHeight;
      return Math.hypot(across - x, down - y) < 0.05;
    },
    [x, y],
  );
}

/** How opaque the cut-out person is at a point of the picture. */
function personAt(page, x, y) {
  return page
    .locator('#person')
    .evaluate(
      (canvas, [x, y]) =>
        canvas.getContext('2d').getImageData(x * canvas.width, y * canvas.height, 1, 1).data[3],
      [x, y],
    );
}

async function dropFile(page, selector, name, bytes) {
  const dataTransfer = await page.evaluateHandle(
    ([name, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
      return transfer;
    },
    [name, Buffer.from(bytes).toString('base64')],
  );
  await page.dispatchEvent(selector, 'drop', { dataTransfer });
}

async function race(page) {
  await page.click('#start-race');
  assert.match(await settled(page, 'race'), /was [\d.,]+ times as fast here/);
  assert.ok((await barValues(page, 'race-times')).every((ms) => ms > 0));
  const [ours, theirs] = await barValues(page, 'race-sizes');
  assert.ok(ours > 50e3 && theirs > 1e6);
  const [difference, magnitude] = await barValues(page, 'race-difference');
  assert.ok(magnitude > 0 && difference <= 1e-3 * magnitude, `${difference} of ${magnitude}`);
}

describe('the demo', { skip: skipWithoutBrowser() }, () => {
  before(async () => {
    await make('demo-build');
    models = await smallModels();
    hubMirror = await hubFolder('Xenova/all-MiniLM-L6-v2', MINILM_FILES);
    // Not at the root, as on a host of many static sites.
    isolated = await serve({ '/site/': SITE }, { isolated: true });
    plain = await serve({ '/site/': SITE });
    await runPython([join(import.meta.dirname, 'pictures.py'), join(SITE, 'portrait.png'), models]);
    const args = [
      '--use-fake-device-for-media-stream',
      `--use-file-for-fake-video-capture=${join(models, 'film.mjpeg')}`,
    ];
    browser = await launchBrowser('chromium', { args });
  });
  after(() => Promise.all([browser?.close(), isolated?.close(), plain?.close()]));

  browserTest('opens on the sample, on a phone and with no isolation', async (t) => {
    const page = await openDemo(t, { server: plain, viewport: { width: 360, height: 740 } });
    await oneFaceAt(page, 0.44, 0.24);
    assert.ok((await personAt(page, 0.4, 0.6)) > 240 && (await personAt(page, 0.9, 0.05)) < 15);
    assert.ok(Number(await page.textContent('#frame-time')) > 0);
    assert.equal(await page.textContent('#threads'), '1');
    assert.match(await page.textContent('#runtime-notes'), /not cross-origin isolated/);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await page.uncheck('#show-faces');
    assert.equal(await page.isVisible('.face'), false);
  });

  browserTest('finds the face in a dropped photo, and refuses what is not one', async (t) => {
    const page = await openDemo(t);
    await dropFile(page, '#stage', 'wide.jpg', readFileSync(join(models, 'wide.jpg')));
    assert.equal(await settled(page, 'vision'), '');
    await oneFaceAt(page, 0.56, 0.41);

    await page.setInputFiles('#photo-file', join(models, 'weights.bin'));
    assert.match(await settled(page, 'vision'), /weights\.bin is not a picture/);
  });

  browserTest('follows the camera until it is stopped', async (t) => {
    const page = await openDemo(t, { permissions: ['camera'] });
    await page.click('#use-camera');
    assert.equal(await settled(page, 'vision'), '');
    await oneFaceAt(page, 0.44, 0.41);
    await oneFaceAt(page, 0.56, 0.41);
    await page.getByText('Stop the camera').click();
    await page.getByText('Use my camera').waitFor();
    await settled(page, 'vision');
    await oneFaceAt(page, 0.44, 0.24);
  });

  browserTest('says so when the camera is refused', async (t) => {
    const page = await openDemo(t, { permissions: [] });
    await page.click('#use-camera');
    assert.match(await settled(page, 'vision'), /camera was refused/);
  });

  browserTest('ranks sentences by meaning, after a failed and a cancelled download', async (t) => {
    const page = await openDemo(t, { expectedErrors: /ERR_INTERNET_DISCONNECTED/ });
    await page.route(`${HUB}tokenizer.json`, (route) => route.abort('internetdisconnected'), {
      times: 1,
    });
    await page.press('#load-embedder', 'Enter');
    assert.match(await settled(page, 'search'), /Are you offline/);

    await page.route(`${HUB}onnx/*`, () => page.keyboard.press('Enter'), { times: 1 });
    await page.keyboard.press('Enter');
    assert.match(await settled(page, 'search'), /cancelled/);

    await page.click('#load-embedder');
    assert.match(await settled(page, 'search'), /Ranked 7 sentences/);
    const best = page.locator('#ranking li').first();
    assert.match(await best.textContent(), /tomatoes/);
    await page.fill('#sentences', 'Stocks fell.\n<b>A kitten naps.</b>\n\n');
    await page.fill('#query', 'a sleepy cat');
    assert.match(await settled(page, 'search'), /Ranked 2 sentences/);
    assert.match(await best.textContent(), /<b>A kitten naps/);
    await page.fill('#query', '');
    assert.equal(await settled(page, 'search'), 'Type a query.');
  });

  browserTest(
    "runs a visitor's model with its data file, and races it against onnxruntime-web",
    async (t) => {
      const page = await openDemo(t);
      await page.setInputFiles('#model-files', join(models, 'external.onnx'));
      assert.match(await settled(page, 'inspect'), /weights\.bin/);
      await page.setInputFiles(
        '#model-files',
        ['weights.bin', 'external.onnx'].map((name) => join(models, name)),
      );
      assert.match(await settled(page, 'inspect'), /external\.onnx .* is ready/);
      assert.match(await page.textContent('#model-inputs'), /float32 \[rows, 64\]/);
      await page.getByLabel('rows').fill('300');
      await page.keyboard.press('Enter');
      assert.match(await settled(page, 'inspect'), /ran in 1 step\b/);
      assert.match(await page.textContent('#model-outputs'), /float32 \[300, 32\]/);
      assert.equal((await barValues(page, 'operator-times')).length, 1);
      assert.match(await page.textContent('#weight-bytes'), /^[\d.]+ kB$/);
      await race(page);
    },
  );

  browserTest('says what is wrong with a model, and shows its names as text', async (t) => {
    const page = await openDemo(t);
    const drop = async (name) => {
      await dropFile(page, '#model-drop', name, readFileSync(join(models, name)));
      return settled(page, 'inspect');
    };
    assert.match(await drop('unsupported.onnx'), /Frobnicate.*Twiddle/s);
    assert.match(await drop('weights.bin'), /ONNX|TFLite/i);
    assert.match(await drop('odd_names.onnx'), /is ready/);
    assert.match(await page.textContent('#model-inputs'), /<img src=x>/);
  });

  browserTest('races LiteRT.js, which it loads only then', async (t) => {
    const page = await openDemo(t, { server: plain });
    const loaded = () =>
      page.evaluate(() =>
        performance
          .getEntriesByType('resource')
          .map(({ name }) => name)
          .join(),
      );
    assert.doesNotMatch(await loaded(), /litert|onnxruntime/);
    await page.selectOption('#race-model', 'detector');
    await race(page);
    assert.match(await loaded(), /litert/);
  });

  browserTest('is served with isolation in development, where the race works too', async (t) => {
    const settings = {
      root: join(ROOT, 'web-demo'),
      base: '/site/',
      logLevel: 'error',
      server: { host: '127.0.0.1' },
    };
    const vite = await (await createServer(settings)).listen();
    const page = await openDemo(t, {
      server: { url: new URL(vite.resolvedUrls.local[0]).origin },
    }).finally(() => t.after(() => vite.close()));
    assert.equal(await page.textContent('#runtime-notes'), '');
    assert.ok(await page.evaluate(() => crossOriginIsolated));
    await race(page);
  });
});
