// Drives Firefox with no automation protocol, behind the few Playwright methods that tests use.
// In a WebDriver session, `new Worker()` inside a worker blocks for ever about one time in fifty.
// So each page is a browser of its own, and fetches its calls from the server that it came from.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, on, once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { runProgram } from './environment.js';
import { addRoutes, respondWith } from './server.js';

const PREFERENCES = {
  'network.dns.disabled': true,
  // A page may wait long for its next call, and a call may keep it busy as long.
  'network.http.response.timeout': 0,
  'dom.max_script_run_time': 0,
  // A welcome would put the page in the background.
  'browser.aboutwelcome.enabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'termsofuse.bypassNotification': true,
};

/** Runs in the page. Each call is a module, since a Content-Security-Policy may forbid eval. */
async function answerCalls(folder) {
  const logs = [];
  for (const type of ['debug', 'error', 'info', 'log', 'warn']) {
    console[type] = (...parts) => logs.push({ type, text: parts.join(' ') });
  }
  addEventListener('error', ({ message }) => logs.push({ text: message }));
  addEventListener('unhandledrejection', ({ reason }) => logs.push({ text: String(reason) }));
  addEventListener('securitypolicyviolation', (event) =>
    logs.push({ type: 'error', text: `${event.violatedDirective} blocked ${event.blockedURI}` }),
  );
  for (let count = 0; ; count++) {
    const outcome = await import(`${folder}/call.js?${count}`)
      .then(({ call }) => call())
      .then(
        (value) => ({ value }),
        (error) => ({ error: String(error) }),
      );
    const body = JSON.stringify({ ...outcome, logs: logs.splice(0) });
    await fetch(`${folder}/answer`, { method: 'POST', body });
  }
}

const script = (source) => respondWith(source, 'text/javascript');

/** Emits 'console' and 'pageerror'. Arguments and results travel as JSON, one call at a time. */
class Page extends EventEmitter {
  #settings;
  #profile;
  #process;
  #exit;
  #requests = on(this, 'request');

  constructor(settings) {
    super();
    this.#settings = settings;
  }

  /** The page must come from `serve()`, and name its resources by absolute paths. */
  async goto(url) {
    const folder = `/firefox-${randomUUID()}`;
    const html = await (await fetch(url)).text();
    addRoutes(url, {
      [`${folder}/`]: respondWith(`${html}<script type="module" src="${folder}/page.js"></script>`),
      [`${folder}/page.js`]: script(`(${answerCalls})('${folder}')`),
      [`${folder}/call.js`]: (...exchange) => this.emit('request', ...exchange),
      [`${folder}/answer`]: async (request, response) => {
        this.emit('answer', await json(request));
        response.end();
      },
    });
    this.#profile = await mkdtemp(join(tmpdir(), 'lanewise-firefox-'));
    const lines = Object.entries(PREFERENCES).map(
      ([name, value]) => `user_pref("${name}", ${value});`,
    );
    await writeFile(join(this.#profile, 'user.js'), lines.join('\n'));
    const { executablePath, args = [] } = this.#settings;
    const address = Object.assign(new URL(url), { pathname: `${folder}/` });
    const options = ['--headless', '--no-remote', '--profile', this.#profile, ...args];
    this.#process = spawn(executablePath, [...options, address.href], { stdio: 'ignore' });
    this.#exit = once(this.#process, 'exit');
    await this.evaluate(() => {});
  }

  async #call(source) {
    const { value: exchange } = await this.#requests.next();
    script(`export const call = () => ${source}`)(...exchange);
    const [answer] = await once(this, 'answer');
    return answer;
  }

  async evaluate(inPage, argument) {
    const { value, error, logs } = await Promise.race([
      this.#call(`(${inPage})(${JSON.stringify(argument)})`),
      this.#exit.then(() => ({ error: 'Firefox has ended', logs: [] })),
    ]);
    for (const { type, text } of logs) {
      if (type) this.emit('console', { type: () => type, text: () => text });
      else this.emit('pageerror', new Error(text));
    }
    if (error) throw new Error(error);
    return value;
  }

  async close() {
    if (!this.#process) return;
    this.#process.kill('SIGKILL');
    await this.#exit;
    // Its child processes may still be writing.
    await rm(this.#profile, { recursive: true, force: true, maxRetries: 10 });
  }
}

export async function launchFirefox(settings) {
  const [version] = (await runProgram(settings.executablePath, ['--version'])).match(/\d[\d.]*/);
  const pages = [];
  return {
    version: () => version,
    newPage() {
      pages.push(new Page(settings));
      return pages.at(-1);
    },
    close: () => Promise.all(pages.map((page) => page.close())),
  };
}
