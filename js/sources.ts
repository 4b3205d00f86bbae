// Opens every kind of source as a file, with errors that say where it was and what came back.
import { causedBy, invalidInput, kindOf, LanewiseError } from './errors.ts';
import { type ByteFile, MemoryFile, openDiskFile, readStart } from './files.ts';
import { builtin, isNodeLike } from './host.ts';
import type { Bytes, LoadOptions, Progress, Source } from './types.ts';

/** One load's signal, and its progress summed over the files that it reads. */
export class Transfer {
  readonly signal: AbortSignal | undefined;
  readonly #onProgress: LoadOptions['onProgress'];
  readonly #files: Progress[] = [];

  constructor({ signal, onProgress }: Pick<LoadOptions, 'signal' | 'onProgress'> = {}) {
    this.signal = signal;
    this.#onProgress = onProgress;
  }

  /** Settles as `work` does, or at once when the load is aborted. */
  unlessAborted<Value>(work: Promise<Value>): Promise<Value> {
    const { signal } = this;
    if (!signal) return work;
    return new Promise((resolve, reject) => {
      const abort = () => reject(signal.reason);
      if (signal.aborted) abort();
      signal.addEventListener('abort', abort);
      work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    });
  }

  /** Returns the function that reports one more file's progress. */
  track(): (loaded: number, total: number) => void {
    const index = this.#files.push({ loaded: 0, total: 0 }) - 1;
    return (loaded, total) => {
      this.#files[index] = { loaded, total };
      const sum = (key: keyof Progress) => this.#files.reduce((all, file) => all + file[key], 0);
      const isKnown = this.#files.every((file) => file.total >= file.loaded);
      this.#onProgress?.({ loaded: sum('loaded'), total: isKnown ? sum('total') : 0 });
    };
  }
}

// These go by tag or shape, because a value from another realm is not an instance of our classes.
export function isBytes(source: unknown): source is Bytes {
  return ArrayBuffer.isView(source) || kindOf(source).endsWith('ArrayBuffer');
}

export function isAddress(source: unknown): source is string | URL {
  return typeof source === 'string' || kindOf(source) === 'URL';
}

export function isResponse(source: unknown): source is Response {
  return typeof source === 'object' && source !== null && 'ok' in source && 'body' in source;
}

function isBlob(source: unknown): source is Blob {
  return kindOf(source) === 'Blob' || kindOf(source) === 'File';
}

export function checkSource(source: unknown): void {
  if ([isAddress, isResponse, isBlob, isBytes].some((isKind) => isKind(source))) return;
  throw invalidInput(
    `a source is a URL, a path, a Response, a Blob or bytes, not ${kindOf(source)}`,
  );
}

/** A URL to fetch, or as a string a path to read. */
export function locate(address: string | URL): URL | string {
  const text = String(address);
  try {
    if (isNodeLike && text.startsWith('file:')) return builtin('url').fileURLToPath(text);
    if (isNodeLike && !/^(https?|blob|data):/i.test(text)) return text;
    return new URL(text, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch (cause) {
    throw causedBy('load-failed', `could not load ${text}`, cause);
  }
}

/** For messages. A data URL holds the whole file. */
export function nameOf(location: URL | string | undefined): string {
  const name = String(location ?? 'the data');
  return name.startsWith('data:') ? 'the data URL' : name;
}

function checkStatus(response: Response, location: URL | undefined): void {
  if (response.ok) return;
  const status = `${response.status} ${response.statusText}`.trim();
  throw new LanewiseError(
    'load-failed',
    `could not load ${nameOf(location)}: the server answered ${status}`,
  );
}

/** Turns what fetch or a stream threw into our error, unless the load was aborted. */
async function loading<Value>(
  location: URL | undefined,
  signal: AbortSignal | undefined,
  action: () => Promise<Value>,
): Promise<Value> {
  try {
    return await action();
  } catch (cause) {
    signal?.throwIfAborted();
    throw causedBy('load-failed', `could not load ${nameOf(location)}`, cause);
  }
}

export async function request(url: URL, init: RequestInit): Promise<Response> {
  const response = await loading(url, init.signal ?? undefined, () => fetch(url, init));
  checkStatus(response, url);
  return response;
}

async function readStream(
  open: () => ReadableStream<Uint8Array> | null,
  total: number,
  location: URL | undefined,
  transfer: Transfer,
): Promise<MemoryFile> {
  const { signal } = transfer;
  const report = transfer.track();
  const reader = await loading(location, signal, async () => open()?.getReader());
  // A stream that has already failed refuses to be cancelled, which is as good.
  const cancel = () => reader?.cancel().catch(() => {});
  signal?.addEventListener('abort', cancel);
  const chunks: Uint8Array[] = [];
  let loaded = 0;
  try {
    while (reader && !signal?.aborted) {
      const { value } = await loading(location, signal, () => reader.read());
      if (!value) break;
      chunks.push(value);
      loaded += value.length;
      report(loaded, total);
    }
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
  signal?.throwIfAborted();
  if (loaded !== total) report(loaded, loaded);
  return new MemoryFile(chunks, location);
}

export function readResponse(
  response: Response,
  location: URL | undefined,
  transfer: Transfer,
): Promise<MemoryFile> {
  const { headers } = response;
  // The length of a compressed body is not that of the file.
  const total = headers.has('content-encoding') ? 0 : Number(headers.get('content-length')) || 0;
  return readStream(() => response.body, total, location, transfer);
}

export function viewOf(bytes: Bytes): Uint8Array {
  try {
    return ArrayBuffer.isView(bytes)
      ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      : new Uint8Array(bytes);
  } catch (cause) {
    throw causedBy('load-failed', 'could not read the bytes', cause);
  }
}

/** Opens bytes, or a path. */
export function openSourceSync(source: unknown): ByteFile {
  if (isBytes(source)) return new MemoryFile([viewOf(source)]);
  const path = isNodeLike && isAddress(source) ? locate(source) : undefined;
  if (typeof path !== 'string') {
    throw invalidInput(`loadModelSync reads bytes, or in Node a path, but got ${kindOf(source)}`);
  }
  try {
    return openDiskFile(path);
  } catch (cause) {
    throw causedBy('load-failed', `could not load ${path}`, cause);
  }
}

export async function openSource(
  source: Source | MemoryFile,
  transfer: Transfer,
): Promise<ByteFile> {
  if (source instanceof MemoryFile) return source;
  checkSource(source);
  if (isBlob(source)) return readStream(() => source.stream(), source.size, undefined, transfer);
  if (isResponse(source)) {
    const location = source.url ? new URL(source.url) : undefined;
    checkStatus(source, location);
    return readResponse(source, location, transfer);
  }
  if (isAddress(source)) {
    const url = locate(source);
    if (typeof url !== 'string') {
      return readResponse(await request(url, { signal: transfer.signal }), url, transfer);
    }
  }
  const file = openSourceSync(source);
  try {
    transfer.track()(file.size, file.size);
  } catch (error) {
    file.close();
    throw error;
  }
  return file;
}

const STAND_INS: [RegExp, string][] = [
  [
    /^(\xef\xbb\xbf)?\s*<(!doctype\s+html|html|head|body|meta|link|title|script|div|!--)/i,
    'an HTML page. Check the address: many servers answer with a page when a file is missing',
  ],
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer. Fetch the real file with `git lfs pull`'],
];

/** Refuses what servers and checkouts commonly give in place of a binary file. */
export function refuseStandIn(file: ByteFile, expected: string): void {
  const start = String.fromCharCode(...readStart(file, 256));
  for (const [pattern, found] of STAND_INS) {
    if (!pattern.test(start)) continue;
    throw new LanewiseError(
      file.location ? 'load-failed' : 'invalid-model',
      `${nameOf(file.location)} is not ${expected} but ${found}`,
    );
  }
}
