import { compile, compileSync } from './builds.ts';
import type { EngineOptions } from './engine.ts';
import { invalidInput } from './errors.ts';
import { isNodeLike } from './host.ts';
import { LoadedModel } from './model.ts';
import { type LoadPlan, openDeclaration, openEngine, openEngineSync } from './open.ts';
import { CustomOperators } from './operators.ts';
import { buildUrl } from './package-files.ts';
import { openRemote, WorkerUnavailable } from './remote.ts';
import { chooseRuntime, withNote } from './setup.ts';
import { Transfer } from './sources.ts';
import type { Description, LoadOptions, LoadSyncOptions, Model, Runtime, Source } from './types.ts';

function wasmFor({ relaxedSimd, threads }: Runtime, options: LoadSyncOptions) {
  return options.wasm ?? buildUrl(relaxedSimd, threads > 1);
}

function forEngine(options: LoadSyncOptions): EngineOptions {
  return {
    ...options,
    registerOperators: (instance) => new CustomOperators(instance, options.operators),
  };
}

function planLoad(options: LoadOptions): LoadPlan {
  options.signal?.throwIfAborted();
  return {
    options: forEngine(options),
    runtime: chooseRuntime(options),
    moduleFor: async (runtime) => compile(wasmFor(runtime, options)),
    transfer: new Transfer(options),
  };
}

/** Loads an .onnx or .tflite model. The bytes decide the format, never the name. */
export async function loadModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  const plan = planLoad(options);
  if (options.worker) {
    try {
      return new LoadedModel(await openRemote(source, plan), options.state);
    } catch (error) {
      if (!(error instanceof WorkerUnavailable)) throw error;
      plan.runtime = withNote(
        plan.runtime,
        `${error.message}, so the model runs on the calling thread`,
      );
    }
  }
  return new LoadedModel(await openEngine(source, plan), options.state);
}

/** What a model's file declares, without reading its weights or its external files. */
export async function describeModel(
  source: Source,
  options: Omit<LoadOptions, 'worker'> = {},
): Promise<Description> {
  const { inputs, outputs, metadata, operators, signatures } = await openDeclaration(
    source,
    planLoad(options),
  );
  return { inputs, outputs, metadata, operators, signatures };
}

/** `loadModel` for hosts that cannot wait, such as AudioWorklets. Browsers must pass `wasm`. */
export function loadModelSync(source: Source, options: LoadSyncOptions = {}): Model {
  if ((options as LoadOptions).worker) throw invalidInput('loadModelSync cannot use a worker');
  if (!options.wasm && !isNodeLike) {
    throw invalidInput('loadModelSync needs the wasm option: bytes or a WebAssembly.Module');
  }
  const moduleFor = (runtime: Runtime) => compileSync(wasmFor(runtime, options));
  const engine = openEngineSync(source, forEngine(options), chooseRuntime(options), moduleFor);
  return new LoadedModel(engine, options.state);
}
