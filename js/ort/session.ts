import type { TensorType } from '../elements.ts';
import { invalidInput, kindOf, LanewiseError } from '../errors.ts';
import { loadModel } from '../load.ts';
import { checkKind, optionsFrom } from '../options.ts';
import type { Tensor } from '../tensor.ts';
import type { LoadOptions, Model, Port, Runtime, Source, TensorLike } from '../types.ts';
import { env } from './env.ts';

type ExternalFile = string | { path: string; data: Source };

export declare namespace InferenceSession {
  /** Options that are not listed are accepted and do nothing. */
  interface SessionOptions extends Record<string, unknown> {
    intraOpNumThreads?: number;
    externalData?: readonly ExternalFile[];
  }
  interface RunOptions extends Record<string, unknown> {
    terminate?: boolean;
  }
  interface ValueMetadata {
    readonly name: string;
    readonly isTensor: true;
    readonly type: TensorType;
    readonly shape: readonly (number | string)[];
  }
  type FeedsType = Readonly<Record<string, TensorLike>>;
  type FetchesType = readonly string[] | Readonly<Record<string, Tensor | null>>;
  type OnnxValueMapType = Record<string, Tensor>;
  type ReturnType = OnnxValueMapType;
}

type SessionOptions = InferenceSession.SessionOptions;
type RunOptions = InferenceSession.RunOptions;
type Fetches = InferenceSession.FetchesType;

function toPathAndSource(file: ExternalFile): [string, Source] {
  if (typeof file === 'string') return [file, file];
  if (typeof file?.path === 'string') return [file.path, file.data];
  throw invalidInput('each entry of externalData must be a path, or have a path and data');
}

function toLoadOptions(options?: SessionOptions): LoadOptions {
  const { intraOpNumThreads, externalData } = optionsFrom(options);
  checkKind('externalData', externalData, Array.isArray(externalData), 'a list');
  return {
    threads: intraOpNumThreads || env.wasm.numThreads || undefined,
    worker: env.wasm.proxy,
    relaxedSimd: env.wasm.simd === 'fixed' ? false : undefined,
    externalData: Object.fromEntries(Array.from(externalData ?? [], toPathAndSource)),
  };
}

function partOf(buffer: unknown, byteOffset: number, byteLength?: number): Uint8Array {
  // A Uint8Array would copy any other source, and ignore the range.
  if (!kindOf(buffer).endsWith('ArrayBuffer'))
    throw invalidInput(`with a byteOffset the model must be an ArrayBuffer, not ${kindOf(buffer)}`);
  try {
    return new Uint8Array(buffer as ArrayBufferLike, byteOffset, byteLength);
  } catch {
    throw invalidInput('byteOffset and byteLength must lie within the buffer');
  }
}

function toMetadata({ name, type, dims }: Port): InferenceSession.ValueMetadata {
  return { name, isTensor: true, type, shape: dims.map((dim) => (dim === '?' ? '' : dim)) };
}

export class InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  /** The threads and the build in use. onnxruntime's sessions have no such member. */
  readonly runtime: Runtime;
  readonly #model: Model;

  private constructor(model: Model) {
    this.#model = model;
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map(toMetadata);
    this.outputMetadata = model.outputs.map(toMetadata);
    this.runtime = model.runtime;
  }

  static create(source: Source, options?: SessionOptions): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    source: Source,
    second?: SessionOptions | number,
    third?: SessionOptions | number,
    fourth?: SessionOptions,
  ): Promise<InferenceSession> {
    if (typeof second !== 'number')
      return new InferenceSession(await loadModel(source, toLoadOptions(second)));
    const [byteLength, options] = typeof third === 'object' ? [undefined, third] : [third, fourth];
    return InferenceSession.create(partOf(source, second, byteLength), options);
  }

  run(
    feeds: InferenceSession.FeedsType,
    options?: RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  run(
    feeds: InferenceSession.FeedsType,
    fetches: Fetches,
    options?: RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  async run(
    feeds: InferenceSession.FeedsType,
    second?: Fetches | RunOptions,
    third?: RunOptions,
  ): Promise<InferenceSession.ReturnType> {
    const fetches = second && this.#isFetches(second) ? second : undefined;
    const options = fetches ? third : (second as RunOptions | undefined);
    if (options?.terminate)
      throw new LanewiseError('operator-failed', 'the run was asked to terminate');
    const outputs = await this.#model.run(feeds, fetches && { outputs: fetches });
    if (fetches && !Array.isArray(fetches)) {
      for (const [name, target] of Object.entries(fetches)) if (target) outputs[name] = target;
    }
    return outputs;
  }

  /** As in onnxruntime, a record is taken for fetches if it names an output. */
  #isFetches(argument: Fetches | RunOptions): argument is Fetches {
    return (
      Array.isArray(argument) || this.outputNames.some((name) => Object.hasOwn(argument, name))
    );
  }

  async release(): Promise<void> {
    this.#model.dispose();
  }

  /** These two are accepted and record nothing: `model.profile()` does that job. */
  startProfiling(): void {}
  endProfiling(): void {}
}
