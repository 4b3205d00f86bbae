// Makes instances, and reuses those of disposed models. Engines are slow to collect wasm memories,
// shared ones above all, so a program that loads model after model would otherwise keep growing.
import { causedBy, LanewiseError, messageOf } from './errors.ts';
import { PAGE_BYTES } from './heap.ts';
import { Instance } from './instance.ts';

/** The Makefile's INITIAL_MEMORY and MAXIMUM_MEMORY. */
const INITIAL_PAGES = 8;
const MAXIMUM_PAGES = 65536;

/** Phones refuse to reserve much address space, so smaller maxima are tried down to this. */
const SMALLEST_RETRY_PAGES = 4096;

export function hasFeature(
  module: WebAssembly.Module,
  feature: 'relaxed_simd' | 'shared_memory',
): boolean {
  return WebAssembly.Module.exports(module).some(({ name }) => name === `has_${feature}`);
}

/** Held weakly: a spare is either reused or collected, whichever comes first. */
const spares = new Set<WeakRef<Instance>>();

/** An instance with a limit of its own is not reused, since a memory's maximum is fixed. */
const reusable = new WeakSet<Instance>();

function takeSpare(module: WebAssembly.Module): Instance | undefined {
  for (const reference of spares) {
    const instance = reference.deref();
    if (!instance) spares.delete(reference);
    else if (instance.module === module && instance.exports.destroy()) {
      spares.delete(reference);
      return instance;
    }
  }
  return undefined;
}

export function recycle(instance: Instance): void {
  instance.callbacks = undefined;
  if (reusable.has(instance) && !instance.crash) spares.add(new WeakRef(instance));
}

export class SharedMemoryRefused extends LanewiseError {}

function createMemory(shared: boolean, maxMemory = Number.POSITIVE_INFINITY): WebAssembly.Memory {
  let maximum = Math.min(Math.floor(maxMemory / PAGE_BYTES), MAXIMUM_PAGES);
  if (maximum < INITIAL_PAGES) {
    const least = INITIAL_PAGES * PAGE_BYTES;
    throw new LanewiseError(
      'out-of-memory',
      `maxMemory is ${maxMemory}, below the least, ${least}`,
    );
  }
  for (; ; maximum >>= 1) {
    try {
      return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared });
    } catch (cause) {
      if (maximum > SMALLEST_RETRY_PAGES) continue;
      const Failure = shared ? SharedMemoryRefused : LanewiseError;
      throw new Failure('out-of-memory', `could not create a memory: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
}

export function acquire(module: WebAssembly.Module, maxMemory: number | undefined): Instance {
  const spare = maxMemory === undefined && takeSpare(module);
  if (spare) return spare;
  const memory = createMemory(hasFeature(module, 'shared_memory'), maxMemory);
  try {
    const instance = new Instance(module, memory);
    if (maxMemory === undefined) reusable.add(instance);
    return instance;
  } catch (cause) {
    throw causedBy('load-failed', 'the wasm is not a build of this version of lanewise', cause);
  }
}
