// Turns the arguments of a run into plain, checked data, and its results into tensors.
import {
  copyElements,
  isArrayOf,
  isTypedArray,
  type TensorData,
  type TensorType,
} from './elements.ts';
import { invalidInput, kindOf, quoteAll } from './errors.ts';
import { describePort, prepareFeeds, type Value } from './feeds.ts';
import { isRecord } from './options.ts';
import { adoptTensor } from './tensor.ts';
import type { Description, Outputs, Port, RunOptions, Signature, TensorLike } from './types.ts';

/** A signature, with what its runs need worked out once. */
export interface Entry extends Signature {
  index: number;
  requiredInputs: number[];
  defaultOutputs: number[];
}

/** What an engine needs for one run. It can be posted to a worker. */
export interface Request {
  signature: number;
  values: (Value | undefined)[];
  outputs: readonly number[];
}

/** One output. Its data is a copy, or the target that was given for it. */
export interface Result {
  type: TensorType;
  data: TensorData;
  dims: number[];
}

export type Targets = readonly (TensorData | undefined)[];

export interface Call {
  entry: Entry;
  request: Request;
  /** The caller's arrays to fill, in the order of request.outputs. */
  targets?: Targets;
}

export function indexOfPort(ports: readonly Port[], name: string, kind: string): number {
  const index = ports.findIndex((port) => port.name === name);
  if (index >= 0) return index;
  const names = quoteAll(ports.map((port) => port.name));
  throw invalidInput(`there is no ${kind} "${name}": the ${kind}s are ${names}`);
}

function createEntry(
  { inputs, outputs }: Signature,
  index: number,
  state: Readonly<Record<string, string>>,
): Entry {
  const stateInputs = new Set(Object.values(state));
  return {
    inputs,
    outputs,
    index,
    requiredInputs: [...inputs.keys()].filter((i) => !stateInputs.has(inputs[i].name)),
    defaultOutputs: [...outputs.keys()].filter((i) => !Object.hasOwn(state, outputs[i].name)),
  };
}

/** The main graph's entry under `undefined`, and each signature's under its name. */
export type Entries = Map<string | undefined, Entry>;

export function createEntries(
  description: Description,
  signatureNames: readonly string[],
  state: Readonly<Record<string, string>>,
): Entries {
  const entries: Entries = new Map([[undefined, createEntry(description, 0, state)]]);
  for (const [i, name] of signatureNames.entries()) {
    entries.set(name, createEntry(description.signatures[name], i + 1, {}));
  }
  return entries;
}

function targetFor(output: Port, given: TensorData | TensorLike | null): TensorData | undefined {
  if (given === null || given === undefined) return undefined;
  const data = isTypedArray(given) ? given : given.data;
  if (isTypedArray(data) && isArrayOf(output.type, data)) return data;
  throw invalidInput(
    `output ${describePort(output)} cannot be written to ${kindOf(data ?? given)}`,
  );
}

export function prepareCall(entries: Entries, feeds: unknown, options?: RunOptions): Call {
  const entry = entries.get(options?.signature);
  if (!entry) {
    const names = quoteAll([...entries.keys()].slice(1) as string[]);
    throw invalidInput(`there is no signature "${options?.signature}": the model has ${names}`);
  }
  const values = prepareFeeds(feeds, entry.inputs, entry.requiredInputs);
  const request = { signature: entry.index, values, outputs: entry.defaultOutputs };
  const choice = options?.outputs;
  if (choice === undefined) return { entry, request, targets: undefined };
  const isList = Array.isArray(choice);
  if (!isList && !isRecord(choice)) {
    throw invalidInput(`outputs is a list of names or a record of arrays, not ${kindOf(choice)}`);
  }
  const names: string[] = isList ? choice : Object.keys(choice);
  request.outputs = names.map((name) => indexOfPort(entry.outputs, name, 'output'));
  const targets = isList
    ? undefined
    : Object.values(choice).map((given, i) => targetFor(entry.outputs[request.outputs[i]], given));
  return { entry, request, targets };
}

/** Gives a request its own copy of the feeds, for a run that starts later. */
export function snapshot(request: Request): Request {
  const values = request.values.map(
    (value) => value && { data: copyOf(value.data), dims: value.dims.slice() },
  );
  return { ...request, values };
}

/** A Buffer's own slice() would share its memory. */
function copyOf(data: TensorData): TensorData {
  return Object.getPrototypeOf(Uint8Array.prototype).slice.call(data);
}

const ORDINARY_PROPERTY = { enumerable: true, writable: true, configurable: true };

export function collectOutputs({ entry, request, targets }: Call, results: Result[]): Outputs {
  const outputs: Outputs = {};
  for (let i = 0; i < results.length; i++) {
    const port = entry.outputs[request.outputs[i]];
    const { type, data, dims } = results[i];
    const target = targets?.[i];
    if (target && target !== data) {
      if (target.length !== data.length || type !== port.type) {
        throw invalidInput(
          `output "${port.name}" is ${type} [${dims}], which does not fit ${kindOf(target)}(${target.length})`,
        );
      }
      copyElements(target, data);
    }
    const value = adoptTensor(type, target ?? data, dims, port.quantization);
    if (port.name !== '__proto__') outputs[port.name] = value;
    else Object.defineProperty(outputs, port.name, { value, ...ORDINARY_PROPERTY });
  }
  return outputs;
}
