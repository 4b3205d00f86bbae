// Starts the browsers and Node processes in which measurements are taken.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchBrowser, openPage } from '../support/browser.js';
import { enginePath } from '../support/engines.js';
import { ROOT } from '../support/environment.js';
import { LARGE_GRAPHS } from '../support/large-graphs.js';
import { buildOnnx } from '../support/onnx-builder.js';
import { respondWith, serve } from '../support/server.js';

export const HOSTS = ['chromium', 'firefox', 'node', 'node20', 'node22', 'node24'];

const PEERS = '/project/tests/node_modules';
const IMPORTS = { '@litertjs/wasm-utils': `${PEERS}/@litertjs/wasm-utils/dist/index.js` };
const PAGE = `<!doctype html><link rel="icon" href="data:,">
<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script><body>`;

function sendLargeGraph(request, response) {
  const query = new URL(request.url, 'http://localhost').searchParams;
  response.end(buildOnnx(LARGE_GRAPHS[query.get('name')](Number(query.get('count')))));
}

/** Serves the checkout, the baseline build, large graphs, and `folders` of cases by their names. */
export function serveBench(folders, { baseline }) {
  const routes = { '/': respondWith(PAGE), '/project/': ROOT, '/large': sendLargeGraph };
  if (baseline) routes['/baseline/'] = baseline;
  for (const [name, folder] of Object.entries(folders)) routes[`/cases/${name}/`] = folder;
  return serve(routes, { isolated: true });
}

async function startBrowser(name, { url, baseline, flags, verbose }) {
  const browser = await launchBrowser(name, { args: flags });
  const page = await openPage(browser, url);
  if (verbose) page.on('console', (message) => console.error(message.text()));
  return {
    title: `${name} ${browser.version()}`,
    entries: {
      lanewise: '/project/dist/index.js',
      baseline: baseline && '/baseline/index.js',
      ort: `${PEERS}/onnxruntime-web/dist/ort.wasm.min.mjs`,
      liteRt: `${PEERS}/@litertjs/core/dist/index.js`,
      liteRtWasm: `${PEERS}/@litertjs/core/wasm/`,
    },
    call: (request) =>
      page.evaluate(async ({ name, settings, subject }) => {
        const measurements = await import('/project/tests/bench/host/measurements.js');
        return measurements[name](settings, subject);
      }, request),
    close: () => browser.close(),
  };
}

function startNode(name, { baseline, flags }) {
  const execPath = name === 'node' ? process.execPath : enginePath(name, 'bin/node');
  const child = fork(new URL('host/node.js', import.meta.url), { execPath, execArgv: flags });
  const exited = once(child, 'exit').then(([code, signal]) => [
    { error: `Node ended with ${signal ?? code}` },
  ]);
  const moduleAt = (...path) => pathToFileURL(join(...path)).href;
  return {
    title: name === 'node' ? `node ${process.versions.node}` : name,
    // LiteRT.js does not run in Node.
    entries: {
      lanewise: moduleAt(ROOT, 'dist/index.js'),
      baseline: baseline && moduleAt(baseline, 'index.js'),
      ort: 'onnxruntime-web',
    },
    async call(request) {
      child.send(request);
      const [{ result, error }] = await Promise.race([once(child, 'message'), exited]);
      if (error) throw new Error(error);
      return result;
    },
    close() {
      child.kill('SIGKILL');
      return exited;
    },
  };
}

/** One browser or Node, with one thread count. It starts when needed, and again after a failure. */
export class Host {
  #name;
  #options;
  #running;
  title;

  constructor(name, options) {
    this.#name = name;
    this.#options = options;
  }

  /** What a measurement is given; starts the host. */
  async settings() {
    const { url, threads, plain, peers, profile, effort } = this.#options;
    const start = this.#name.startsWith('node') ? startNode : startBrowser;
    this.#running ??= await start(this.#name, this.#options);
    this.title = this.#running.title;
    const limitAt = (build) => `${url}/project/build/${build}/limit.wasm`;
    const limits = { plain: limitAt('plain'), relaxed: limitAt('relaxed') };
    const entries = { ...this.#running.entries, limits };
    return { threads, relaxedSimd: !plain, peers, profile, effort, entries };
  }

  /** Calls an export of host/measurements.js. A crash or a hang becomes a problem in the result. */
  async measure(name, subject) {
    const settings = await this.settings();
    const { timeout } = this.#options;
    let timer;
    const deadline = new Promise((_, reject) => {
      timer = setTimeout(reject, timeout * 1000, new Error(`no answer in ${timeout} s`));
    });
    const result = await Promise.race([
      this.#running.call({ name, settings, subject }),
      deadline,
    ]).catch((error) => ({ times: {}, problems: { measurement: error.message } }));
    clearTimeout(timer);
    if (Object.keys(result.problems).length > 0) await this.close();
    return result;
  }

  async close() {
    await this.#running?.close();
    this.#running = undefined;
  }
}
