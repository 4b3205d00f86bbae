// Files that C reads piece by piece, so that they never sit whole in linear memory.
import { builtin } from './host.ts';

export interface ByteFile {
  readonly size: number;
  /** The URL or path that it came from. */
  readonly location?: URL | string;
  read(offset: number, destination: Uint8Array): void;
  close(): void;
}

/** A download stays in the chunks it came in: joining them would copy it, and limit its size. */
export class MemoryFile implements ByteFile {
  readonly size: number = 0;
  readonly location: URL | undefined;
  readonly chunks: readonly Uint8Array[];
  readonly #starts: number[] = [];

  constructor(chunks: readonly Uint8Array[], location?: URL) {
    this.chunks = chunks;
    this.location = location;
    for (const chunk of chunks) {
      this.#starts.push(this.size);
      this.size += chunk.length;
    }
  }

  #chunkAt(offset: number): number {
    let low = 0;
    for (let high = this.chunks.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (this.#starts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  read(offset: number, destination: Uint8Array): void {
    for (let i = this.#chunkAt(offset), done = 0; done < destination.length; i++) {
      if (i === this.chunks.length) throw new RangeError('the bytes have shrunk');
      const begin = offset + done - this.#starts[i];
      const part = this.chunks[i].subarray(begin, begin + destination.length - done);
      destination.set(part, done);
      done += part.length;
    }
  }

  close(): void {}
}

/** The most that Node reads in one call is just under 2 GiB. */
const MAX_READ_BYTES = 2 ** 30;

class DiskFile implements ByteFile {
  readonly size: number;
  readonly location: string;
  readonly #descriptor: number;

  constructor(path: string, size: number) {
    this.size = size;
    this.location = path;
    this.#descriptor = builtin('fs').openSync(path, 'r');
  }

  read(offset: number, destination: Uint8Array): void {
    const { readSync } = builtin('fs');
    for (let done = 0; done < destination.length; ) {
      const size = Math.min(destination.length - done, MAX_READ_BYTES);
      const count = readSync(this.#descriptor, destination.subarray(done), 0, size, offset + done);
      if (count === 0) throw new RangeError(`${this.location} has shrunk`);
      done += count;
    }
  }

  close(): void {
    builtin('fs').closeSync(this.#descriptor);
  }
}

export function openDiskFile(path: string): ByteFile {
  // Opening a pipe would block, so look first.
  const status = builtin('fs').statSync(path);
  if (!status.isFile()) throw new Error('it is not a regular file');
  return new DiskFile(builtin('path').resolve(path), status.size);
}

/** The first `size` bytes, or as many as there are. */
export function readStart(file: ByteFile, size: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(Math.min(size, file.size));
  file.read(0, bytes);
  return bytes;
}
