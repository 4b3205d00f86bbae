import { buildUrl, compile, compileSync } from './builds.ts';
import { invalidInput } from './errors.ts';
import { isNodeLike } from './host.ts';
import { LoadedModel } from './model.ts';
import { openEngine, openEngineSync } from './open.ts';
import { openRemote, WorkerUnavailable } from './remote.ts';
import { chooseRuntime, withNote } from './setup.ts';
import { Transfer } from './sources.ts';
import type { LoadOptions, LoadSyncOptions, Model, Runtime, Source } from './types.ts';

function wasmFor({ relaxedSimd, threads }: Runtime, options: LoadSyncOptions) {
  return options.wasm ?? buildUrl(relaxedSimd, threads > 1);
}

/** Loads an .onnx or .tflite model. The bytes decide the format, never the name. */
export async function loadModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  options.signal?.throwIfAborted();
  const transfer = new Transfer(options);
  const moduleFor = async (runtime: Runtime) => compile(wasmFor(runtime, options));
  let runtime = chooseRuntime(options);
  if (options.worker) {
    try {
      const remote = await openRemote(source, options, runtime, moduleFor, transfer);
      return new LoadedModel(remote, options.state);
    } catch (error) {
      if (!(error instanceof WorkerUnavailable)) throw error;
      runtime = withNote(runtime, `${error.message}, so the model runs on the calling thread`);
    }
  }
  const engine = await openEngine(source, options, runtime, moduleFor, transfer);
  return new LoadedModel(engine, options.state);
}

/** `loadModel` for hosts that cannot wait, such as AudioWorklets. Browsers must pass `wasm`. */
export function loadModelSync(source: Source, options: LoadSyncOptions = {}): Model {
  if ((options as LoadOptions).worker) throw invalidInput('loadModelSync cannot use a worker');
  if (!options.wasm && !isNodeLike) {
    throw invalidInput('loadModelSync needs the wasm option: bytes or a WebAssembly.Module');
  }
  const moduleFor = (runtime: Runtime) => compileSync(wasmFor(runtime, options));
  const engine = openEngineSync(source, options, chooseRuntime(options), moduleFor);
  return new LoadedModel(engine, options.state);
}
