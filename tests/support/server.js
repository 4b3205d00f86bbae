// Serves folders and handlers on loopback.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join, sep } from 'node:path';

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

const tablesByOrigin = new Map();

/** Gives the running server of `url` more handlers, by whole path. */
export function addRoutes(url, handlers) {
  Object.assign(tablesByOrigin.get(new URL(url).origin), handlers);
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
  const url = `http://127.0.0.1:${server.address().port}`;
  tablesByOrigin.set(url, table);

  return {
    url,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}
