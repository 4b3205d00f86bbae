// The messages between a model that has `worker: true` and its worker. One job is open at a time.
import type { ErrorCode } from './errors.ts';
import { MemoryFile } from './files.ts';
import type { Request } from './request.ts';
import {
  isAddress,
  isBytes,
  isResponse,
  locate,
  openSource,
  type Transfer,
  viewOf,
} from './sources.ts';
import type { LoadSyncOptions, MemoryUse, Progress, Runtime, Source } from './types.ts';

/** A Response cannot be posted, so it travels as what was read from it. */
export type PostedSource = { source: Source } | { chunks: readonly Uint8Array[]; url?: string };

export type ToWorker =
  | {
      kind: 'load';
      model: PostedSource;
      externalData: [string, PostedSource][];
      options: LoadSyncOptions;
    }
  | { kind: 'module'; module: WebAssembly.Module }
  | { kind: 'run' | 'profile'; request: Request; isAbortable: boolean }
  | { kind: 'abort' | 'reset' };

export interface Status {
  runtime: Runtime;
  memory: MemoryUse;
}

export type FromWorker =
  | { kind: 'ready' | 'aborted' }
  | { kind: 'compile'; runtime: Runtime }
  | { kind: 'progress'; progress: Progress }
  | { kind: 'done'; value: unknown; status: Status }
  | { kind: 'failed'; code: ErrorCode; message: string };

/** Adds to `buffers` what may be moved to the worker, and need not be copied again. */
export async function packSource(
  source: Source,
  buffers: ArrayBuffer[],
  transfer: Transfer,
): Promise<PostedSource> {
  // A relative URL means something else in the worker.
  if (isAddress(source)) return { source: String(locate(source)) };
  if (isBytes(source)) {
    const copy = viewOf(source).slice();
    buffers.push(copy.buffer);
    return { source: copy };
  }
  if (!isResponse(source)) return { source };
  const { chunks, location } = (await openSource(source, transfer)) as MemoryFile;
  return { chunks, url: location?.href };
}

export function unpackSource(posted: PostedSource): Source {
  if ('source' in posted) return posted.source;
  const file = new MemoryFile(posted.chunks, posted.url ? new URL(posted.url) : undefined);
  // openSource() passes a file through, though the public type does not say so.
  return file as unknown as Source;
}
