// Finds and compiles the wasm: each of the four builds at most once.
import { causedBy, kindOf, LanewiseError } from './errors.ts';
import { hasSimd } from './features.ts';
import { type ByteFile, readStart } from './files.ts';
import {
  isAddress,
  locate,
  nameOf,
  openSource,
  openSourceSync,
  readResponse,
  refuseStandIn,
  request,
  Transfer,
} from './sources.ts';
import type { Source } from './types.ts';

/** Spelled out, because that is how bundlers find the files. */
export function buildUrl(relaxed: boolean, shared: boolean): URL {
  if (relaxed) {
    return shared
      ? new URL('./lanewise-relaxed-threads.wasm', import.meta.url)
      : new URL('./lanewise-relaxed.wasm', import.meta.url);
  }
  return shared
    ? new URL('./lanewise-simd-threads.wasm', import.meta.url)
    : new URL('./lanewise-simd.wasm', import.meta.url);
}

export function isModule(wasm: unknown): wasm is WebAssembly.Module {
  return kindOf(wasm) === 'WebAssembly.Module';
}

// By address, and by the object that holds the bytes.
const byAddress = new Map<string, Promise<WebAssembly.Module>>();
const compiledByAddress = new Map<string, WebAssembly.Module>();
const byBytes = new WeakMap<object, WebAssembly.Module>();

function compileFailure(location: URL | string | undefined, cause: unknown): LanewiseError {
  if (!hasSimd()) return new LanewiseError('unsupported', 'this engine has no WebAssembly SIMD');
  return causedBy('load-failed', `could not compile ${nameOf(location ?? 'the wasm')}`, cause);
}

function readWasm(file: ByteFile): Uint8Array<ArrayBuffer> {
  try {
    refuseStandIn(file, 'WebAssembly');
    return readStart(file, file.size);
  } finally {
    file.close();
  }
}

async function compileFile(file: ByteFile): Promise<WebAssembly.Module> {
  return WebAssembly.compile(readWasm(file)).catch((cause) => {
    throw compileFailure(file.location, cause);
  });
}

async function compileAddress(address: string | URL): Promise<WebAssembly.Module> {
  const url = locate(address);
  if (typeof url === 'string') return compileFile(openSourceSync(url));
  const response = await request(url, {});
  // Streaming overlaps with the download and lets browsers cache the machine code, but it insists
  // on the right content type.
  if (response.headers.get('content-type') !== 'application/wasm') {
    return compileFile(await readResponse(response, url, new Transfer()));
  }
  const copy = response.clone();
  return WebAssembly.compileStreaming(response).catch(async () =>
    // A server that goes by the file's name labels a Git LFS pointer as wasm too.
    compileFile(await readResponse(copy, url, new Transfer())),
  );
}

async function compileCached(wasm: Source | WebAssembly.Module): Promise<WebAssembly.Module> {
  if (isModule(wasm)) return wasm;
  if (!isAddress(wasm)) {
    const module = byBytes.get(wasm) ?? (await compileFile(await openSource(wasm, new Transfer())));
    byBytes.set(wasm, module);
    return module;
  }
  const key = String(wasm);
  let module = compiledByAddress.get(key);
  if (module) return module;
  try {
    if (!byAddress.has(key)) byAddress.set(key, compileAddress(wasm));
    module = await (byAddress.get(key) as Promise<WebAssembly.Module>);
    compiledByAddress.set(key, module);
    return module;
  } finally {
    byAddress.delete(key);
  }
}

function compileCachedSync(wasm: Source | WebAssembly.Module): WebAssembly.Module {
  if (isModule(wasm)) return wasm;
  let module = isAddress(wasm) ? compiledByAddress.get(String(wasm)) : byBytes.get(wasm);
  if (module) return module;
  const file = openSourceSync(wasm);
  const bytes = readWasm(file);
  try {
    module = new WebAssembly.Module(bytes);
  } catch (cause) {
    throw compileFailure(file.location, cause);
  }
  if (isAddress(wasm)) compiledByAddress.set(String(wasm), module);
  else byBytes.set(wasm, module);
  return module;
}

let latest: WebAssembly.Module | undefined;

/** For work that needs the kernels but no model, which any build can do. */
export function latestModule(): WebAssembly.Module | undefined {
  return latest;
}

export async function compile(wasm: Source | WebAssembly.Module): Promise<WebAssembly.Module> {
  latest = await compileCached(wasm);
  return latest;
}

export function compileSync(wasm: Source | WebAssembly.Module): WebAssembly.Module {
  latest = compileCachedSync(wasm);
  return latest;
}
