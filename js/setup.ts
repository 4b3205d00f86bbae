// Chooses the build and the number of threads, and notes why wherever it has to settle for less.
import { hasRelaxedSimd } from './features.ts';
import { coreCount, isNodeLike } from './host.ts';
import { hasFeature } from './instances.ts';
import { MAX_THREADS } from './pool-protocol.ts';
import { canSpawn } from './spawn.ts';
import type { LoadSyncOptions, Runtime } from './types.ts';

/** Beyond this, memory bandwidth runs out before the cores do. */
const MAX_DEFAULT_THREADS = 16;

function obstacleToThreads(): string | undefined {
  if (!canSpawn()) return 'this context cannot start workers';
  if (!isNodeLike && !globalThis.crossOriginIsolated)
    return 'the page is not cross-origin isolated';
  if (typeof SharedArrayBuffer === 'undefined') return 'there is no shared memory';
  return undefined;
}

export function withNote(runtime: Runtime, note: string): Runtime {
  return { ...runtime, notes: [...runtime.notes, note] };
}

export function onOneThread(runtime: Runtime, reason: string): Runtime {
  return withNote({ ...runtime, threads: 1 }, `${reason}, so the model runs on one thread`);
}

/** The best that the options and the host allow. */
export function chooseRuntime(options: LoadSyncOptions): Runtime {
  const wantsRelaxed = options.relaxedSimd !== false && !options.wasm;
  const relaxedSimd = wantsRelaxed && hasRelaxedSimd();
  const notes = wantsRelaxed && !relaxedSimd ? ['this engine has no relaxed SIMD'] : [];
  const runtime = { threads: 1, relaxedSimd, notes };
  if (options.threads === 1) return runtime;
  const obstacle = obstacleToThreads();
  if (obstacle) return onOneThread(runtime, obstacle);
  const threads = options.threads ?? Math.min(coreCount(), MAX_DEFAULT_THREADS);
  return { ...runtime, threads: Math.min(threads, MAX_THREADS) };
}

/** A module that was handed over decides the features. */
export function fitToModule(runtime: Runtime, module: WebAssembly.Module): Runtime {
  const fitted = { ...runtime, relaxedSimd: hasFeature(module, 'relaxed_simd') };
  if (runtime.threads === 1 || hasFeature(module, 'shared_memory')) return fitted;
  return onOneThread(fitted, 'the wasm given is not a threads build');
}
