// Serving folders on loopback, and driving the browsers that are installed on this machine.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join, sep } from 'node:path';
import { test } from 'node:test';
import { chromium, firefox } from 'playwright-core';
import { findProgram, skipUnless } from './environment.js';

const CONTENT_TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.jpg': 'image/jpeg',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

const BLANK_PAGE = '<!doctype html><link rel="icon" href="data:,"><title>Test</title>';

/** A route that answers with `body`. */
export function respondWith(body, type = CONTENT_TYPES['.html']) {
  return (_request, response) => response.writeHead(200, { 'Content-Type': type }).end(body);
}

async function sendFile(response, folder, relativePath) {
  const path = join(folder, relativePath);
  const info = await stat(path).catch(() => undefined);
  if (!info?.isFile() || !path.startsWith(join(folder, sep))) return response.writeHead(404).end();
  response.writeHead(200, {
    'Content-Type': CONTENT_TYPES[extname(path)] ?? 'application/octet-stream',
    'Content-Length': info.size,
  });
  createReadStream(path).pipe(response);
}

/**
 * Starts a server and resolves to `{ url, close }`, where `url` has no trailing slash.
 *
 * `routes` maps a path's prefix to a folder (`'/dist/': folder`), or a whole path to a
 * `(request, response)` handler. `/` is a blank page unless a route says otherwise.
 * `isolated` sends the headers that allow threads.
 */
export async function serve(routes, { isolated = false, headers = {} } = {}) {
  const table = { '/': respondWith(BLANK_PAGE), ...routes };
  const prefixes = Object.keys(table)
    .filter((prefix) => typeof table[prefix] === 'string')
    .sort((a, b) => b.length - a.length);

  const server = createServer((request, response) => {
    response.setHeaders(new Headers({ ...(isolated && ISOLATION_HEADERS), ...headers }));
    const path = decodeURIComponent(new URL(request.url, 'http://localhost').pathname);
    if (typeof table[path] === 'function') return table[path](request, response);
    const prefix = prefixes.find((candidate) => path.startsWith(candidate));
    if (!prefix) return response.writeHead(404).end();
    return sendFile(response, table[prefix], path.slice(prefix.length) || 'index.html');
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

const BROWSERS = {
  chromium: {
    driver: chromium,
    path:
      process.env.LANEWISE_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome'),
  },
  // This channel speaks WebDriver BiDi, so a stock Firefox serves.
  firefox: {
    driver: firefox,
    channel: 'moz-firefox',
    path: process.env.LANEWISE_FIREFOX ?? findProgram('firefox', 'firefox-esr'),
  },
};

const missing = (name) => `${name} is not on PATH, and LANEWISE_${name.toUpperCase()} is not set`;

/** The `skip` option for a test that needs this browser. */
export function skipWithoutBrowser(name = 'chromium') {
  return skipUnless(BROWSERS[name].path, missing(name));
}

/** `test`, with a limit: Playwright would wait for ever on a page that has stopped answering. */
export function browserTest(title, ...rest) {
  const body = rest.pop();
  return test(title, { timeout: 240_000, ...rest[0] }, body);
}

/** Starts a headless 'chromium' or 'firefox', and resolves to Playwright's `Browser`. */
export function launchBrowser(name = 'chromium', options = {}) {
  const { driver, channel, path } = BROWSERS[name];
  if (!path) throw new Error(missing(name));
  return driver.launch({ channel, executablePath: path, ...options });
}

// Firefox refuses the media features that Playwright emulates by default.
const NO_EMULATION = { colorScheme: null, contrast: null, forcedColors: null, reducedMotion: null };

/** Opens `url` in a page with a cache and storage of its own. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage({ ...NO_EMULATION, ...options });
  await page.goto(url);
  return page;
}
