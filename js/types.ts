// The public interfaces.
/// <reference lib="esnext.disposable" preserve="true" />
import type { Elements, Scalar, TensorData, TensorType } from './elements.ts';
import type { Quantization } from './quantization.ts';
import type { Tensor } from './tensor.ts';

export type Bytes = ArrayBufferLike | ArrayBufferView;

/** A string is a URL, or in Node, Bun and Deno a path. */
export type Source = string | URL | Response | Blob | Bytes;

/** One of a model's inputs or outputs. */
export interface Port {
  readonly name: string;
  readonly type: TensorType;
  /** An open dimension is a string: the file's name for it, or '?'. */
  readonly dims: readonly (number | string)[];
  /** Present where the file does not even give the number of dimensions; `dims` is then empty. */
  readonly unknownRank?: true;
  readonly quantization?: Quantization;
}

export interface Signature {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

export interface TensorLike {
  readonly type?: string;
  readonly data: Elements;
  readonly dims: readonly number[];
}

export type Feed = TensorLike | Elements | Scalar;

/** By name, in input order, or the one value of a one-input model. */
export type Feeds = Readonly<Record<string, Feed>> | readonly (Feed | undefined)[] | Feed;

export type Outputs = Record<string, Tensor>;

export interface RunOptions {
  signal?: AbortSignal;
  /** The name of a TFLite signature, whose names the feeds and outputs then use. */
  signature?: string;
  /** The outputs to compute: their names, or by name an array of the right size to fill. */
  outputs?: readonly string[] | Readonly<Record<string, TensorData | TensorLike | null>>;
}

export interface Progress {
  loaded: number;
  /** 0 while it is not known. */
  total: number;
}

export interface TensorShape {
  type: TensorType;
  dims: readonly number[];
}

export type Attribute =
  | Scalar
  | string
  | Uint8Array
  | Tensor
  | readonly Attribute[]
  | { readonly [name: string]: Attribute };

export type Attributes = Readonly<Record<string, Attribute>>;

/** An optional input that the node leaves out is undefined in both functions. */
export interface CustomOperator {
  /** The types of first input that it serves. By default, all. */
  types?: readonly TensorType[];
  /** Gives each output's type and shape. It runs again when the inputs' shapes change. */
  infer(inputs: TensorShape[], attributes: Attributes): readonly TensorShape[];
  /** Fills the outputs' data before it returns. */
  run(inputs: Tensor[], outputs: Tensor[], attributes: Attributes): void;
}

export interface LoadSyncOptions {
  /** The most threads that work on a run. By default, what the machine and the page allow. */
  threads?: number;
  /** Files of weights, by the names that the model gives them. */
  externalData?: Readonly<Record<string, Source>>;
  /** By "domain:name" in ONNX, bare in its default domain, and by custom code in TFLite. */
  operators?: Readonly<Record<string, CustomOperator | readonly CustomOperator[]>>;
  /** `{ [output]: input }`: each such output feeds that input on the next run. */
  state?: Readonly<Record<string, string>>;
  /** `false` gives bit-identical results on every machine. */
  relaxedSimd?: boolean;
  /** The most bytes of linear memory that the model may use. */
  maxMemory?: number;
  /** One of the package's four builds, for hosts that need it handed over. */
  wasm?: Source | WebAssembly.Module;
  /** `false` runs the graph as written, with no fusion or change of layout: for debugging. */
  optimize?: boolean;
}

export interface LoadOptions extends LoadSyncOptions {
  /** Loads and runs the model off the calling thread. */
  worker?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface Runtime {
  readonly threads: number;
  readonly relaxedSimd: boolean;
  /** The reason for each fallback. */
  readonly notes: readonly string[];
}

/** In bytes. `total` is the size of linear memory. */
export interface MemoryUse {
  readonly weights: number;
  readonly arena: number;
  readonly total: number;
}

export interface ProfileRow {
  name: string;
  op: string;
  ms: number;
  flops: number;
  dims: number[];
}

/** What a model's file declares. */
export interface Description extends Signature {
  /** ONNX metadata properties as text, and TFLite metadata buffers as bytes. */
  readonly metadata: Readonly<Record<string, string | Uint8Array>>;
  /** How many of each operator the file has, apart from those that compute nothing. */
  readonly operators: Readonly<Record<string, number>>;
  /** A TFLite model's signatures, by name. */
  readonly signatures: Readonly<Record<string, Signature>>;
}

export interface Model extends Description {
  /** How it runs, with the reason for any fallback. */
  readonly runtime: Runtime;
  readonly memory: MemoryUse;
  /** Overlapping calls queue, and each sees its feeds as they were when it was made. */
  run(feeds?: Feeds, options?: RunOptions): Promise<Outputs>;
  /** Checks `signal` only on entry, and throws while a `run` is in flight. */
  runSync(feeds?: Feeds, options?: RunOptions): Outputs;
  /** Runs once, and gives a row for each step that ran. */
  profile(feeds?: Feeds, options?: RunOptions): Promise<ProfileRow[]>;
  /** Clears `state` and a TFLite model's variables, after the runs that are already queued. */
  reset(): void;
  /** Releases its memory for reuse or collection, and fails unfinished runs. Harmless twice. */
  dispose(): void;
  [Symbol.dispose](): void;
}
