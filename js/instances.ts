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

/** Beyond this many spares, one is reused even if it is larger than the model needs. */
const MAX_IDLE_SPARES = 8;

/** Any model may have this much memory on top of its file's size. */
const SLACK_BYTES = 2 ** 20;

/**
 * The size of the file that each reusable instance last held. One with a limit of its own is not
 * reused, since a memory's maximum is fixed.
 */
const fileSizes = new WeakMap<Instance, number>();

/** Memory cannot shrink, so a small model is not given what a large one left, nor keeps it alive. */
function takeSpare(module: WebAssembly.Module, fileSize: number): Instance | undefined {
  const candidates: { reference: WeakRef<Instance>; instance: Instance }[] = [];
  for (const reference of spares) {
    const instance = reference.deref();
    if (!instance) spares.delete(reference);
    else if (instance.module === module) candidates.push({ reference, instance });
  }
  candidates.sort((a, b) => a.instance.heap.size - b.instance.heap.size);
  const choices = [
    ...candidates.filter(({ instance }) => fileSizes.get(instance) === fileSize),
    ...candidates.filter(({ instance }) => instance.heap.size <= fileSize + SLACK_BYTES),
    ...(candidates.length > MAX_IDLE_SPARES ? candidates : []),
  ];
  // The old model is destroyed only now, and that fails while a helper is still inside it.
  const spare = choices.find(({ instance }) => instance.exports.destroy());
  if (spare) spares.delete(spare.reference);
  return spare?.instance;
}

export function recycle(instance: Instance): void {
  instance.callbacks = undefined;
  if (fileSizes.has(instance) && !instance.crash) spares.add(new WeakRef(instance));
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

export function createInstance(module: WebAssembly.Module, maxMemory?: number): Instance {
  const memory = createMemory(hasFeature(module, 'shared_memory'), maxMemory);
  try {
    return new Instance(module, memory);
  } catch (cause) {
    throw causedBy('load-failed', 'the wasm is not a build of this version of lanewise', cause);
  }
}

/** An instance for a model whose file has this size. */
export function acquire(
  module: WebAssembly.Module,
  fileSize: number,
  maxMemory?: number,
): Instance {
  if (maxMemory !== undefined) return createInstance(module, maxMemory);
  const instance = takeSpare(module, fileSize) ?? createInstance(module);
  fileSizes.set(instance, fileSize);
  return instance;
}
