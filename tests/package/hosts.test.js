// Every host runs a real model from the packed tarball, with no configuration for lanewise.
import assert from 'node:assert/strict';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import { publint } from 'publint';
import * as vite from 'vite';
import * as vite7 from 'vite7';
import webpack from 'webpack';
import { browserTest, launchBrowser, openPage, skipWithoutBrowser } from '../support/browser.js';
import { enginePath, skipWithoutEngine } from '../support/engines.js';
import { ROOT, runProgram } from '../support/environment.js';
import { ISOLATION_HEADERS, respondWith, serve } from '../support/server.js';
import { createProject } from './project.js';

const ONE_THREAD = [{ threads: 1 }];
const EVERY_WAY = [
  { threads: 1 },
  { threads: 2 },
  { threads: 1, worker: true },
  { threads: 2, worker: true },
  { threads: 1, relaxedSimd: false },
  { threads: 2, relaxedSimd: false },
];

let project;
let tarball;
const inProject = (path) => join(project.folder, path);

before(async () => {
  project = await createProject();
  tarball = await project.pack();
  await project.install(tarball);
});
after(() => project.remove());

describe('the package', () => {
  test('passes publint', async () => {
    const pkgDir = inProject('node_modules/lanewise');
    assert.deepEqual((await publint({ pkgDir, pack: false, level: 'warning' })).messages, []);
  });

  test('passes attw', () =>
    runProgram(join(ROOT, 'tests/node_modules/.bin/attw'), [tarball, '--profile', 'esm-only']));
});

describe('on a server', () => {
  const hosts = {
    'this Node by import': [process.execPath, 'server.js'],
    'Node 20 by import': [enginePath('node20', 'bin/node'), 'server.js'],
    'Node 20 by require': [enginePath('node20', 'bin/node'), 'server.cjs'],
    'Node 24 by require': [enginePath('node24', 'bin/node'), 'server.cjs'],
    Bun: [enginePath('bun', 'bin/bun'), 'server.js'],
    Deno: [enginePath('deno', 'deno'), 'run', '--allow-read', 'server.js'],
  };
  for (const [name, [program, ...args]] of Object.entries(hosts)) {
    test(name, { skip: skipWithoutEngine(program) }, async () => {
      const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1' };
      for (const options of EVERY_WAY) {
        const settings = { cwd: project.folder, env, timeout: 60_000 };
        const output = await runProgram(program, [...args, JSON.stringify(options)], settings);
        project.check(JSON.parse(output), options.threads);
      }
    });
  }

  const workerd = enginePath('workerd', 'bin/workerd');
  test('workerd, given the wasm', { skip: skipWithoutEngine(workerd) }, async () => {
    await esbuild.build({
      entryPoints: [inProject('edge.js')],
      outdir: inProject('edge'),
      bundle: true,
      format: 'esm',
      external: ['*.wasm'],
      loader: { '.tflite': 'binary' },
      target: 'es2022',
    });
    const output = await runProgram(workerd, ['test', inProject('edge.capnp')]);
    project.check(JSON.parse(output), 1);
  });
});

function describeBrowser(name, defineTests) {
  describe(`in ${name}`, { skip: skipWithoutBrowser(name) }, () => {
    let browser;
    before(async () => {
      browser = await launchBrowser(name);
    });
    after(() => browser.close());

    defineTests(async (url, ways) => {
      const page = await openPage(browser, url);
      const errors = [];
      page.on('pageerror', (error) => errors.push(error.message));
      page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
      for (const options of ways) {
        const result = await page.evaluate((given) => globalThis.detect(given), options);
        project.check(result, options.threads);
      }
      assert.deepEqual(errors, []);
      await page.close();
    });
  });
}

/** Serves the model and a folder of the project for the length of a test. */
async function serveApp(context, folder, { script, headers } = {}) {
  await cp(inProject('public/model.tflite'), inProject(`${folder}/model.tflite`));
  const page = `<!doctype html><link rel="icon" href="data:,"><script type="module" src="${script}"></script>`;
  const routes = { '/': inProject(folder), '/script.html': respondWith(page) };
  const server = await serve(routes, { isolated: true, headers });
  context.after(server.close);
  return server.url;
}

async function serveUnbundled(context, query, headers) {
  const url = await serveApp(context, '.', { script: '/unbundled-page.js', headers });
  const defaults = { context: 'page', entry: '/node_modules/lanewise/dist/index.js' };
  return `${url}/script.html?${new URLSearchParams({ ...defaults, ...query })}`;
}

function defineUnbundledTests(visit) {
  browserTest("a module script under script-src 'self' 'wasm-unsafe-eval'", async (context) => {
    const headers = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" };
    await visit(await serveUnbundled(context, {}, headers), EVERY_WAY);
  });

  browserTest('a CDN on another origin', async (context) => {
    const headers = { 'Access-Control-Allow-Origin': '*' };
    const cdn = await serve({ '/': inProject('node_modules/lanewise') }, { headers });
    context.after(cdn.close);
    await visit(await serveUnbundled(context, { entry: `${cdn.url}/dist/index.js` }), EVERY_WAY);
  });

  browserTest('a module worker', async (context) => {
    await visit(await serveUnbundled(context, { context: 'worker' }), EVERY_WAY);
  });
}

describeBrowser('firefox', defineUnbundledTests);

describeBrowser('chromium', (visit) => {
  defineUnbundledTests(visit);

  browserTest('a service worker', async (context) => {
    await visit(await serveUnbundled(context, { context: 'serviceWorker' }), ONE_THREAD);
  });

  for (const { version, createServer, build } of [vite, vite7]) {
    browserTest(`the development server of Vite ${version}`, async (context) => {
      const server = await createServer({
        root: project.folder,
        logLevel: 'warn',
        server: { host: '127.0.0.1', headers: ISOLATION_HEADERS },
      });
      context.after(() => server.close());
      await server.listen();
      await visit(server.resolvedUrls.local[0], EVERY_WAY);
    });

    browserTest(`a build by Vite ${version}`, async (context) => {
      await build({ root: project.folder, logLevel: 'warn', build: { outDir: 'vite' } });
      await visit(await serveApp(context, 'vite'), EVERY_WAY);
    });
  }

  browserTest('webpack', async (context) => {
    const stats = await promisify(webpack)({
      mode: 'production',
      context: project.folder,
      entry: './page.js',
      output: { path: inProject('webpack') },
      performance: false,
    });
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString('errors-warnings'));
    const url = await serveApp(context, 'webpack', { script: '/main.js' });
    await visit(`${url}/script.html`, EVERY_WAY);
  });

  browserTest('esbuild, given the wasm', async (context) => {
    await esbuild.build({
      entryPoints: [inProject('page-with-wasm.js')],
      outdir: inProject('esbuild'),
      bundle: true,
      format: 'esm',
      loader: { '.wasm': 'file' },
    });
    const url = await serveApp(context, 'esbuild', { script: '/page-with-wasm.js' });
    await visit(`${url}/script.html`, ONE_THREAD);
  });
});
