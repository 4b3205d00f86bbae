// Loads a model on the calling thread.
import type { Declaration } from './describe.ts';
import { Engine, type EngineOptions } from './engine.ts';
import { LanewiseError } from './errors.ts';
import { openExternal, openExternalSync } from './external.ts';
import type { ByteFile } from './files.ts';
import { acquire, SharedMemoryRefused } from './instances.ts';
import { fitToModule, onOneThread } from './setup.ts';
import { nameOf, openSource, openSourceSync, refuseStandIn, type Transfer } from './sources.ts';
import type { Runtime, Source } from './types.ts';

/** What an asynchronous load works with. */
export interface LoadPlan {
  options: EngineOptions;
  /** The best that the options and the host allow. */
  runtime: Runtime;
  moduleFor(runtime: Runtime): Promise<WebAssembly.Module>;
  transfer: Transfer;
}

/** The files and the engine of one load, which it releases however the load ends. */
class Loading {
  readonly model: ByteFile;
  readonly externals: ByteFile[] = [];
  runtime: Runtime;
  readonly #options: EngineOptions;
  #engine: Engine | undefined;

  constructor(model: ByteFile, options: EngineOptions, runtime: Runtime) {
    this.model = model;
    this.#options = options;
    this.runtime = runtime;
  }

  /** Returns false after settling for a lesser `runtime`, whose module is to be tried next. */
  instantiate(module: WebAssembly.Module): boolean {
    const { maxMemory, wasm } = this.#options;
    try {
      const instance = acquire(module, this.model.size, maxMemory);
      this.#engine = new Engine(instance, fitToModule(this.runtime, module));
      return true;
    } catch (error) {
      if (!(error instanceof SharedMemoryRefused) || wasm) throw error;
      this.runtime = onOneThread(this.runtime, 'shared memory was refused');
      return false;
    }
  }

  /** Reads the graph, but not the weights. */
  import(): Declaration {
    const { model } = this;
    refuseStandIn(model, 'a model');
    try {
      return (this.#engine as Engine).import(model, this.#options);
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
    for (const file of [this.model, ...this.externals]) file.close();
  }
}

export function openEngineSync(
  source: Source,
  options: EngineOptions,
  preferred: Runtime,
  moduleFor: (runtime: Runtime) => WebAssembly.Module,
): Engine {
  const model = openSourceSync(source);
  const loading = new Loading(model, options, preferred);
  try {
    while (!loading.instantiate(moduleFor(loading.runtime)));
    for (const name of loading.import().externalFiles) {
      loading.externals.push(openExternalSync(name, model, options.externalData));
    }
    return loading.finish();
  } finally {
    loading.release();
  }
}

/** Reads the graph, and then has `proceed` take what it wants before the load is released. */
async function withGraph<Outcome>(
  source: Source,
  { options, runtime, moduleFor, transfer }: LoadPlan,
  proceed: (loading: Loading, declaration: Declaration) => Promise<Outcome>,
): Promise<Outcome> {
  // The wasm compiles while the model arrives. If both fail, the model's error is reported.
  let compiling = moduleFor(runtime);
  compiling.catch(() => {});
  const loading = new Loading(await openSource(source, transfer), options, runtime);
  try {
    while (!loading.instantiate(await transfer.unlessAborted(compiling))) {
      compiling = moduleFor(loading.runtime);
    }
    return await proceed(loading, loading.import());
  } finally {
    loading.release();
  }
}

export function openDeclaration(source: Source, plan: LoadPlan): Promise<Declaration> {
  return withGraph(source, plan, async (_, declaration) => declaration);
}

export function openEngine(source: Source, plan: LoadPlan): Promise<Engine> {
  const { options, transfer } = plan;
  return withGraph(source, plan, async (loading, { externalFiles }) => {
    for (const name of externalFiles) {
      loading.externals.push(
        await openExternal(name, loading.model, options.externalData, transfer),
      );
    }
    transfer.signal?.throwIfAborted();
    return loading.finish();
  });
}
