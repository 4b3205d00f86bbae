// What differs between hosts. Node's modules are reached through process.getBuiltinModule(), which
// Bun and Deno have too, so one entry serves every host and bundlers find nothing to resolve.
import type * as fs from 'node:fs';
import type * as os from 'node:os';
import type * as path from 'node:path';
import type * as timers from 'node:timers';
import type * as url from 'node:url';
import type * as workerThreads from 'node:worker_threads';

interface Builtins {
  fs: typeof fs;
  os: typeof os;
  path: typeof path;
  timers: typeof timers;
  url: typeof url;
  worker_threads: typeof workerThreads;
}

export const isNodeLike = typeof globalThis.process?.getBuiltinModule === 'function';

/** Only where `isNodeLike`. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  return globalThis.process.getBuiltinModule(`node:${name}`) as Builtins[Name];
}

export function coreCount(): number {
  if (isNodeLike) return builtin('os').availableParallelism();
  return globalThis.navigator?.hardwareConcurrency ?? 1;
}

/** In milliseconds. AudioWorklets have no `performance`. */
export function now(): number {
  return (globalThis.performance ?? Date).now();
}

/** Resolves after the event loop has turned. Timers would do, but browsers delay them. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (isNodeLike) builtin('timers').setImmediate(resolve);
    else if (typeof MessageChannel === 'undefined') resolve();
    else {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => {
        port1.close();
        resolve();
      };
      port2.postMessage(null);
    }
  });
}
