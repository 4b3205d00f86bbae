// Loads a model on the calling thread.
import { Engine } from './engine.ts';
import { LanewiseError } from './errors.ts';
import { openExternal, openExternalSync } from './external.ts';
import type { ByteFile } from './files.ts';
import type { Instance } from './instance.ts';
import { acquire, SharedMemoryRefused } from './instances.ts';
import { fitToModule, onOneThread } from './setup.ts';
import { nameOf, openSource, openSourceSync, refuseStandIn, type Transfer } from './sources.ts';
import type { LoadSyncOptions, Runtime, Source } from './types.ts';

/** The files and the engine of one load, which it releases however the load ends. */
class Loading {
  readonly #options: LoadSyncOptions;
  readonly #model: ByteFile;
  readonly externals: ByteFile[] = [];
  #engine: Engine | undefined;

  constructor(model: ByteFile, options: LoadSyncOptions) {
    this.#model = model;
    this.#options = options;
  }

  /** Reads the graph, and returns the names of its external files. */
  import(instance: Instance, runtime: Runtime): string[] {
    const model = this.#model;
    this.#engine = new Engine(instance, fitToModule(runtime, instance.module));
    refuseStandIn(model, 'a model');
    try {
      return this.#engine.import(model, this.#options);
    } catch (error) {
      if (error instanceof LanewiseError && error.code === 'invalid-model' && model.location) {
        throw new LanewiseError(error.code, `${nameOf(model.location)}: ${error.message}`);
      }
      throw error;
    }
  }

  /** Reads the weights, and hands over the engine. */
  finish(): Engine {
    const engine = this.#engine as Engine;
    for (const file of this.externals) refuseStandIn(file, 'a file of weights');
    engine.compile(this.externals);
    this.#engine = undefined;
    return engine;
  }

  release(): void {
    this.#engine?.dispose();
    for (const file of [this.#model, ...this.externals]) file.close();
  }
}

/** What to try when no instance could be made. It throws `error` if nothing is left. */
function fallBack(error: unknown, runtime: Runtime, options: LoadSyncOptions): Runtime {
  if (!(error instanceof SharedMemoryRefused) || options.wasm) throw error;
  return onOneThread(runtime, 'shared memory was refused');
}

export function openEngineSync(
  source: Source,
  options: LoadSyncOptions,
  preferred: Runtime,
  moduleFor: (runtime: Runtime) => WebAssembly.Module,
): Engine {
  const model = openSourceSync(source);
  const loading = new Loading(model, options);
  try {
    let runtime = preferred;
    let instance: Instance;
    try {
      instance = acquire(moduleFor(runtime), options.maxMemory);
    } catch (error) {
      runtime = fallBack(error, runtime, options);
      instance = acquire(moduleFor(runtime), options.maxMemory);
    }
    for (const name of loading.import(instance, runtime)) {
      loading.externals.push(openExternalSync(name, model, options.externalData));
    }
    return loading.finish();
  } finally {
    loading.release();
  }
}

export async function openEngine(
  source: Source,
  options: LoadSyncOptions,
  preferred: Runtime,
  moduleFor: (runtime: Runtime) => Promise<WebAssembly.Module>,
  transfer: Transfer,
): Promise<Engine> {
  // The wasm compiles while the model arrives. If both fail, the model's error is reported.
  const compiling = moduleFor(preferred);
  compiling.catch(() => {});
  const model = await openSource(source, transfer);
  const loading = new Loading(model, options);
  try {
    let runtime = preferred;
    let instance: Instance;
    try {
      instance = acquire(await transfer.unlessAborted(compiling), options.maxMemory);
    } catch (error) {
      runtime = fallBack(error, runtime, options);
      instance = acquire(await transfer.unlessAborted(moduleFor(runtime)), options.maxMemory);
    }
    for (const name of loading.import(instance, runtime)) {
      loading.externals.push(await openExternal(name, model, options.externalData, transfer));
    }
    transfer.signal?.throwIfAborted();
    return loading.finish();
  } finally {
    loading.release();
  }
}
