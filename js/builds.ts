// Compiles the wasm: each of the four builds at most once.
import { causedBy, kindOf, LanewiseError } from './errors.ts';
import { hasSimd } from './features.ts';
import { type ByteFile, readStart } from './files.ts';
import {
  checkSource,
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

function isModule(wasm: unknown): wasm is WebAssembly.Module {
  return kindOf(wasm) === 'WebAssembly.Module';
}

/** One source's module. Loads that overlap share the promise. */
interface Compilation {
  module?: WebAssembly.Module;
  pending?: Promise<WebAssembly.Module>;
}

const byAddress = new Map<string, Compilation>();
const byObject = new WeakMap<object, Compilation>();

function compilationOf(wasm: Source | WebAssembly.Module): Compilation {
  if (isModule(wasm)) return { module: wasm };
  checkSource(wasm);
  const known = isAddress(wasm) ? byAddress.get(String(wasm)) : byObject.get(wasm);
  const compilation = known ?? {};
  if (isAddress(wasm)) byAddress.set(String(wasm), compilation);
  else byObject.set(wasm, compilation);
  return compilation;
}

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

async function compileSource(source: Source): Promise<WebAssembly.Module> {
  const url = isAddress(source) ? locate(source) : undefined;
  if (typeof url !== 'object') return compileFile(await openSource(source, new Transfer()));
  let response = await request(url, {});
  // Streaming overlaps with the download and lets browsers cache the machine code, but it insists
  // on the right content type.
  if (response.headers.get('content-type') === 'application/wasm') {
    try {
      return await WebAssembly.compileStreaming(response);
    } catch {
      // Only the bytes can say what is wrong: a Git LFS pointer is labelled as wasm too.
      response = await request(url, {});
    }
  }
  return compileFile(await readResponse(response, url, new Transfer()));
}

function compileFileSync(file: ByteFile): WebAssembly.Module {
  const bytes = readWasm(file);
  try {
    return new WebAssembly.Module(bytes);
  } catch (cause) {
    throw compileFailure(file.location, cause);
  }
}

let latest: WebAssembly.Module | undefined;

/** For work that needs the kernels but no model, which any build can do. */
export function latestModule(): WebAssembly.Module | undefined {
  return latest;
}

export async function compile(wasm: Source | WebAssembly.Module): Promise<WebAssembly.Module> {
  const compilation = compilationOf(wasm);
  if (!compilation.module) {
    // A failure is not kept, since the next try may find the network back.
    compilation.pending ??= compileSource(wasm as Source).finally(() => {
      compilation.pending = undefined;
    });
    compilation.module = await compilation.pending;
  }
  latest = compilation.module;
  return latest;
}

export function compileSync(wasm: Source | WebAssembly.Module): WebAssembly.Module {
  const compilation = compilationOf(wasm);
  compilation.module ??= compileFileSync(openSourceSync(wasm));
  latest = compilation.module;
  return latest;
}
