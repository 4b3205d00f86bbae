// Applies the recipes of docs/migrating.md to app/, and compares it with itself on onnxruntime.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, describe, test } from 'node:test';
import * as vite from 'vite';
import { browserTest, launchBrowser, openPage } from '../support/browser.js';
import { SHARED, skipWithoutShared } from '../support/cases.js';
import { CACHE, ROOT, runProgram } from '../support/environment.js';
import { hubFolder } from '../support/hub.js';
import { codeBlocks } from '../support/markdown.js';
import { scratchFolder } from '../support/scratch.js';
import { serve } from '../support/server.js';

const LIBRARIES = { '@huggingface/transformers': '4.3.2', '@ricky0123/vad-web': '0.0.31' };
const TEXT_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json')));
const recipe = (file) => codeBlocks('docs/migrating.md').find(({ tag }) => tag === file).code;

const models = scratchFolder();
let expected;

async function installApp(settings) {
  const folder = scratchFolder();
  cpSync(join(import.meta.dirname, 'app'), folder, { recursive: true });
  const manifest = {
    type: 'module',
    ...settings,
    dependencies: { ...LIBRARIES, ...settings.dependencies },
  };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  await runProgram('npm', ['install', '--prefer-offline', '--ignore-scripts'], { cwd: folder });
  return folder;
}

async function gatherModels(app) {
  const minilm = await hubFolder('Xenova/all-MiniLM-L6-v2', [...TEXT_FILES, 'onnx/model.onnx']);
  const decoder = await hubFolder('distilbert/distilgpt2', TEXT_FILES);
  const detectors = join(app, 'node_modules/@ricky0123/vad-web/dist');
  const files = {
    minilm,
    ...Object.fromEntries(TEXT_FILES.map((name) => [`distilgpt2/${name}`, join(decoder, name)])),
    'distilgpt2/onnx/model.onnx': join(CACHE, 'models/distilgpt2.onnx/model.onnx'),
    'silero_vad_legacy.onnx': join(detectors, 'silero_vad_legacy.onnx'),
    'silero_vad_v5.onnx': join(detectors, 'silero_vad_v5.onnx'),
    'speech.wav': join(SHARED, 'media/speech.wav'),
  };
  for (const [name, target] of Object.entries(files)) {
    mkdirSync(dirname(join(models, name)), { recursive: true });
    symlinkSync(target, join(models, name));
  }
}

async function runInNode(app) {
  const output = await runProgram(process.execPath, ['server.js', models], { cwd: app });
  return JSON.parse(output.trim().split('\n').at(-1));
}

async function runInVite(t, root, mode) {
  const files = await serve({ '/models/': models });
  t.after(files.close);
  const listening = { host: '127.0.0.1', proxy: { '/models': files.url } };
  const config = { root, logLevel: 'error', server: listening, preview: listening };
  if (mode === 'built') await vite.build(config);
  const server =
    mode === 'built'
      ? await vite.preview(config)
      : await (await vite.createServer(config)).listen();
  const browser = await launchBrowser();
  t.after(() => Promise.all([browser.close(), server.close()]));
  const page = await openPage(browser, server.resolvedUrls.local[0]);
  return page.evaluate(() => globalThis.results);
}

function assertClose(got, wanted, tolerance) {
  assert.equal(got.length, wanted.length);
  const error = Math.max(...got.map((value, i) => Math.abs(value - wanted[i])));
  assert.ok(error <= tolerance, `off by ${error}`);
}

function assertSameOnLanewise({ embeddings, text, speech, runtime }) {
  assert.deepEqual([runtime, speech.runtime], [version, version]);
  assertClose(embeddings, expected.embeddings, 1e-5);
  assert.equal(text, expected.text);
  assert.deepEqual(speech.stretches, expected.speech.stretches);
  assertClose(speech.chances, expected.speech.chances, 1e-4);
}

describe('transformers.js and vad-web', { skip: skipWithoutShared }, () => {
  const apps = {};
  before(async () => {
    const packed = scratchFolder();
    await runProgram('npm', ['pack', '--ignore-scripts', '--pack-destination', packed]);
    const tarball = `file:${join(packed, `lanewise-${version}.tgz`)}`;
    apps.overrides = await installApp(
      JSON.parse(recipe('package.json').replace(/file:[^"]*/, tarball)),
    );
    apps.alias = await installApp({ dependencies: { lanewise: tarball } });
    writeFileSync(join(apps.alias, 'vite.config.js'), recipe('vite.config.js'));
    await gatherModels(apps.alias);
    // The alias means nothing to Node, which therefore runs onnxruntime.
    expected = await runInNode(apps.alias);
  });

  test('on onnxruntime, the app has results to compare with', (t) => {
    t.diagnostic(JSON.stringify([expected.text, expected.speech.stretches]));
    assert.deepEqual([expected.runtime, expected.speech.runtime], [undefined, undefined]);
    assert.equal(expected.embeddings.length, 2 * 384);
    assert.ok(expected.text.split(' ').length > 10 && expected.speech.stretches.length >= 2);
  });

  test('the overrides leave no onnxruntime installed', () => {
    const cwd = apps.overrides;
    const manifests = readdirSync(cwd, { recursive: true }).filter((path) =>
      /node_modules\/onnxruntime-\w+\/package\.json$/.test(path),
    );
    const names = manifests.map((path) => JSON.parse(readFileSync(join(cwd, path))).name);
    assert.deepEqual(new Set(names), new Set(['lanewise']));
  });

  test('the overrides in Node', async () => assertSameOnLanewise(await runInNode(apps.overrides)));

  for (const name of ['overrides', 'alias']) {
    for (const mode of ['built', 'in development']) {
      browserTest(`the ${name} in Vite, ${mode}`, { timeout: 600_000 }, async (t) =>
        assertSameOnLanewise(await runInVite(t, apps[name], mode)),
      );
    }
  }
});
