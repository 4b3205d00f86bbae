// Loads a model on the calling thread.
import { Engine } from './engine.ts';
import { LanewiseError } from './errors.ts';
import { openExternal, openExternalSync } from './external.ts';
import type { ByteFile } from './files.ts';
import { acquire } from './instances.ts';
import { fitToModule } from './setup.ts';
import { nameOf, refuseStandIn, type Transfer } from './sources.ts';
import type { LoadSyncOptions, Runtime } from './types.ts';

export interface Build {
  module: WebAssembly.Module;
  runtime: Runtime;
}

function importModel({ module, runtime }: Build, file: ByteFile, options: LoadSyncOptions): Engine {
  refuseStandIn(file, 'a model');
  const instance = acquire(module, options.maxMemory);
  try {
    return new Engine(instance, fitToModule(runtime, module), file, options);
  } catch (error) {
    if (error instanceof LanewiseError && error.code === 'invalid-model' && file.location) {
      throw new LanewiseError(error.code, `${nameOf(file.location)}: ${error.message}`);
    }
    throw error;
  }
}

export function openEngineSync(build: Build, file: ByteFile, options: LoadSyncOptions): Engine {
  const engine = importModel(build, file, options);
  const externals: ByteFile[] = [];
  try {
    for (const name of engine.declaration.externalFiles) {
      externals.push(openExternalSync(name, file, options.externalData));
    }
    engine.compile(externals);
    return engine;
  } catch (error) {
    engine.dispose();
    throw error;
  } finally {
    for (const external of externals) external.close();
  }
}

export async function openEngine(
  build: Build,
  file: ByteFile,
  options: LoadSyncOptions,
  transfer: Transfer,
): Promise<Engine> {
  const engine = importModel(build, file, options);
  const externals: ByteFile[] = [];
  try {
    for (const name of engine.declaration.externalFiles) {
      externals.push(await openExternal(name, file, options.externalData, transfer));
    }
    transfer.signal?.throwIfAborted();
    engine.compile(externals);
    return engine;
  } catch (error) {
    engine.dispose();
    throw error;
  } finally {
    for (const external of externals) external.close();
  }
}
