// An instance of the wasm that holds no model, for work on pictures and results.
import { compileSync, latestModule } from '../builds.ts';
import { LanewiseError } from '../errors.ts';
import type { Heap } from '../heap.ts';
import { isNodeLike } from '../host.ts';
import type { Instance } from '../instance.ts';
import { createInstance } from '../instances.ts';
import { buildUrl } from '../package-files.ts';
import { chooseRuntime } from '../setup.ts';

/** From wasm/workspace.c, image.c and results.c. Out of memory, they return 0; suppress(), -1. */
interface Exports {
  reserveWorkspace(bytes: number): number;
  setImageAxis(
    isVertical: boolean,
    pictureLength: number,
    from: number,
    to: number,
    tensorLength: number,
    margin: number,
    length: number,
  ): void;
  setImageChannel(channel: number, scale: number, bias: number): void;
  convertImage(
    output: number,
    type: number,
    pixels: number,
    channels: number,
    planar: boolean,
    blueFirst: boolean,
  ): number;
  softmax(rows: number, length: number, values: number): void;
  topK(length: number, values: number, count: number, indices: number): number;
  suppress(
    count: number,
    boxes: number,
    scores: number,
    limit: number,
    scoreThreshold: number,
    overlapThreshold: number,
    centered: boolean,
    indices: number,
  ): number;
}

const MOST_BYTES = 2 ** 31;
const REGION_ALIGNMENT = 16;

/** Memory cannot shrink, so an instance that a large photo has grown is left to the collector. */
const MOST_BYTES_KEPT = 64 * 2 ** 20;

let holder: { deref(): Instance | undefined } | undefined;

function findModule(caller: string): WebAssembly.Module {
  const module = latestModule();
  if (module) return module;
  if (!isNodeLike) {
    throw new LanewiseError(
      'load-failed',
      `${caller} uses the wasm that comes with the first model: call it after loadModel() has resolved`,
    );
  }
  const { relaxedSimd, threads } = chooseRuntime({});
  return compileSync(buildUrl(relaxedSimd, threads > 1));
}

/**
 * Calls `job` with the address of a region of each of these sizes in bytes. A job that runs out of
 * memory returns undefined, which is thrown as `out-of-memory`.
 */
export function withWorkspace<Result>(
  caller: string,
  sizes: readonly number[],
  job: (exports: Exports, heap: Heap, regions: number[]) => Result | undefined,
): Result {
  const instance = holder?.deref() ?? createInstance(findModule(caller), MOST_BYTES);
  const exports = instance.exports as unknown as Exports;
  let total = 0;
  const offsets = sizes.map((bytes) => {
    const offset = total;
    total += Math.ceil(bytes / REGION_ALIGNMENT) * REGION_ALIGNMENT;
    return offset;
  });

  const start = total < MOST_BYTES ? exports.reserveWorkspace(Math.max(total, 1)) : 0;
  const result = start
    ? job(
        exports,
        instance.heap,
        offsets.map((offset) => start + offset),
      )
    : undefined;
  holder = instance.heap.size > MOST_BYTES_KEPT ? new WeakRef(instance) : { deref: () => instance };
  if (result === undefined)
    throw new LanewiseError('out-of-memory', `${caller} could not get ${total} bytes`);
  return result;
}
