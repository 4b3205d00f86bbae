import { compile, compileSync } from './builds.ts';
import type { EngineOptions } from './engine.ts';
import { invalidInput } from './errors.ts';
import { isNodeLike } from './host.ts';
import { LoadedModel } from './model.ts';
import { type LoadPlan, openDeclaration, openEngine, openEngineSync } from './open.ts';
import { CustomOperators } from './operators.ts';
import { checkKind, checkRecord, liveSignal, optionsFrom } from './options.ts';
import { buildUrl } from './package-files.ts';
import { openRemote, WorkerUnavailable } from './remote.ts';
import { chooseRuntime, withNote } from './setup.ts';
import { Transfer } from './sources.ts';
import type { Description, LoadOptions, LoadSyncOptions, Model, Runtime, Source } from './types.ts';

function checkOptions(given: LoadOptions | undefined): LoadOptions {
  const options = optionsFrom(given);
  const { threads, maxMemory, onProgress } = options;
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1)) {
    throw invalidInput(`threads must be a whole number from 1, not ${String(threads)}`);
  }
  if (maxMemory !== undefined && !(typeof maxMemory === 'number' && maxMemory >= 0)) {
    throw invalidInput(`maxMemory must be a number of bytes, not ${String(maxMemory)}`);
  }
  checkKind('onProgress', onProgress, typeof onProgress === 'function', 'a function');
  for (const name of ['externalData', 'operators', 'state'] as const) {
    checkRecord(name, options[name]);
  }
  return options;
}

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
  liveSignal(options);
  return {
    options: forEngine(options),
    runtime: chooseRuntime(options),
    moduleFor: async (runtime) => compile(wasmFor(runtime, options)),
    transfer: new Transfer(options),
  };
}

/** Loads an .onnx or .tflite model. The bytes decide the format, never the name. */
export async function loadModel(source: Source, options?: LoadOptions): Promise<Model> {
  const plan = planLoad(checkOptions(options));
  if (options?.worker) {
    try {
      return new LoadedModel(await openRemote(source, plan), options?.state);
    } catch (error) {
      if (!(error instanceof WorkerUnavailable)) throw error;
      plan.runtime = withNote(
        plan.runtime,
        `${error.message}, so the model runs on the calling thread`,
      );
    }
  }
  return new LoadedModel(await openEngine(source, plan), options?.state);
}

/** What a model's file declares, without reading its weights or its external files. */
export async function describeModel(
  source: Source,
  options?: Omit<LoadOptions, 'worker'>,
): Promise<Description> {
  const { inputs, outputs, metadata, operators, signatures } = await openDeclaration(
    source,
    planLoad(checkOptions(options)),
  );
  return { inputs, outputs, metadata, operators, signatures };
}

/** `loadModel` for hosts that cannot wait, such as AudioWorklets. Browsers must pass `wasm`. */
export function loadModelSync(source: Source, options?: LoadSyncOptions): Model {
  const checked = checkOptions(options);
  if (checked.worker) throw invalidInput('loadModelSync cannot use a worker');
  if (!checked.wasm && !isNodeLike) {
    throw invalidInput('loadModelSync needs the wasm option: bytes or a WebAssembly.Module');
  }
  const moduleFor = (runtime: Runtime) => compileSync(wasmFor(runtime, checked));
  const engine = openEngineSync(source, forEngine(checked), chooseRuntime(checked), moduleFor);
  return new LoadedModel(engine, checked.state);
}
