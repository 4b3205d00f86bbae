import { buildUrl, compile, compileSync } from './builds.ts';
import { invalidInput } from './errors.ts';
import { isNodeLike } from './host.ts';
import { LoadedModel } from './model.ts';
import { type Build, openEngine, openEngineSync } from './open.ts';
import { chooseRuntime } from './setup.ts';
import { openSource, openSourceSync, Transfer } from './sources.ts';
import type { LoadOptions, LoadSyncOptions, Model, Runtime, Source } from './types.ts';

function wasmFor({ relaxedSimd, threads }: Runtime, options: LoadSyncOptions) {
  return options.wasm ?? buildUrl(relaxedSimd, threads > 1);
}

async function compileBuild(runtime: Runtime, options: LoadSyncOptions): Promise<Build> {
  return { runtime, module: await compile(wasmFor(runtime, options)) };
}

/** Loads an .onnx or .tflite model. The bytes decide the format, never the name. */
export async function loadModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  options.signal?.throwIfAborted();
  const transfer = new Transfer(options);
  const compiling = compileBuild(chooseRuntime(options), options);
  // If the model fails to arrive, that is the error to report.
  compiling.catch(() => {});
  const file = await openSource(source, transfer);
  try {
    return new LoadedModel(
      await openEngine(await compiling, file, options, transfer),
      options.state,
    );
  } finally {
    file.close();
  }
}

/** `loadModel` for hosts that cannot wait, such as AudioWorklets. Browsers must pass `wasm`. */
export function loadModelSync(source: Source, options: LoadSyncOptions = {}): Model {
  if ((options as LoadOptions).worker) throw invalidInput('loadModelSync cannot use a worker');
  if (!options.wasm && !isNodeLike) {
    throw invalidInput('loadModelSync needs the wasm option: bytes or a WebAssembly.Module');
  }
  const runtime = chooseRuntime(options);
  const build = { runtime, module: compileSync(wasmFor(runtime, options)) };
  const file = openSourceSync(source);
  try {
    return new LoadedModel(openEngineSync(build, file, options), options.state);
  } finally {
    file.close();
  }
}
