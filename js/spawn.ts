// Starts and talks to workers in the same way on every host.
import { messageOf } from './errors.ts';
import { builtin, isNodeLike } from './host.ts';
import { leftBehind } from './package-files.ts';

export interface Channel {
  post(message: unknown, transfer?: ArrayBuffer[]): void;
  listen(listener: (message: never) => void): void;
  /** Ends the worker, from either side. */
  close(): void;
}

export interface Thread extends Channel {
  /** Whether the worker keeps a Node process alive. */
  keepAlive(isKept: boolean): void;
}

/** Through a variable, so that bundlers do not also copy the scripts as plain assets. */
const moduleUrl = import.meta.url;

function spawnInNode(script: URL, onFailure: (reason: string) => void): Thread {
  // The process's own options, such as --input-type, need not suit our script.
  const worker = new (builtin('worker_threads').Worker)(script, { execArgv: [] });
  worker.on('error', (error) => onFailure(messageOf(error)));
  worker.on('exit', () => onFailure('it exited'));
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    listen: (listener) => worker.on('message', listener as (message: unknown) => void),
    close: () => void worker.terminate(),
    keepAlive: (isKept) => (isKept ? worker.ref() : worker.unref()),
  };
}

/** A worker's script must be of the page's origin, but it may import one from a CDN. */
function startFromOtherOrigin(name: string): Worker | undefined {
  if (!/^https?:/.test(moduleUrl) || new URL(moduleUrl).origin === globalThis.origin) return;
  const source = `import ${JSON.stringify(new URL(name, moduleUrl))}`;
  const script = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  const worker = new Worker(script, { type: 'module' });
  URL.revokeObjectURL(script);
  return worker;
}

export function canSpawn(): boolean {
  return isNodeLike || typeof Worker === 'function';
}

/** `start` spells out `new Worker(new URL(name, import.meta.url))`, for bundlers to find. */
export function spawn(
  name: string,
  start: () => Worker,
  onFailure: (reason: string) => void,
): Thread {
  if (isNodeLike) return spawnInNode(new URL(name, moduleUrl), onFailure);
  const url = leftBehind(name);
  const worker = url
    ? new Worker(url, { type: 'module' })
    : (startFromOtherOrigin(name) ?? start());
  worker.onerror = (event) => {
    event.preventDefault();
    onFailure(event.message || `${name} could not be loaded`);
  };
  worker.onmessageerror = () => onFailure('a message could not be delivered');
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    listen: (listener) => worker.addEventListener('message', ({ data }) => listener(data as never)),
    close: () => worker.terminate(),
    keepAlive: () => {},
  };
}

/** Inside a worker: the way to the thread that started it. */
export function parentChannel(): Channel {
  const port = (isNodeLike && builtin('worker_threads').parentPort) || globalThis;
  const scope = port as unknown as MessagePort;
  return {
    post: (message, transfer = []) => scope.postMessage(message, transfer),
    listen: (listener) => scope.addEventListener('message', ({ data }) => listener(data as never)),
    close: () => scope.close(),
  };
}
