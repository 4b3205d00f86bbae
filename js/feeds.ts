// Checks feeds in all their forms against a signature's inputs. Every run comes through here, so
// the path of a right feed builds no strings and copies no data.
import { convertElements } from './convert.ts';
import {
  ARRAY_CLASSES,
  countOf,
  type Elements,
  isDetached,
  isElements,
  isShape,
  isType,
  MAX_RANK,
  type TensorData,
} from './elements.ts';
import { invalidInput, kindOf, quoteAll } from './errors.ts';
import type { Port, TensorLike } from './types.ts';

/** Data of exactly an input's type, in a shape that the input accepts. */
export interface Value {
  data: TensorData;
  dims: readonly number[];
}

export function describePort({ name, type, dims, unknownRank }: Port): string {
  return `"${name}" (${type}${unknownRank ? '' : ` [${dims}]`})`;
}

/** For functions that are handed one of a model's inputs. */
export function checkPort(input: Port): void {
  if (Array.isArray(input?.dims) && isType(input.type)) return;
  throw invalidInput(`expected an input of a model, such as model.inputs[0], not ${kindOf(input)}`);
}

function refuse(input: Port, problem: string): Error {
  return invalidInput(`input ${describePort(input)} ${problem}`);
}

function isScalar(value: unknown): boolean {
  return typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';
}

function refuseCount(input: Port, data: Elements, expected: string): Error {
  return refuse(input, `needs ${expected} elements, but got ${data.length}`);
}

/** The shape of bare data, where the input leaves no doubt about it. */
function impliedDims(data: Elements, input: Port): readonly number[] {
  let fixedCount = 1;
  let openCount = 0;
  for (const dim of input.dims) {
    if (typeof dim === 'number') fixedCount *= dim;
    else openCount++;
  }
  if (openCount > 2 || input.unknownRank) {
    throw refuse(input, 'has a shape that bare data does not settle: pass { data, dims }');
  }
  if (openCount === 0) {
    if (data.length !== fixedCount) throw refuseCount(input, data, `${fixedCount}`);
    return input.dims as readonly number[];
  }
  const length = data.length && data.length / fixedCount;
  if (!Number.isInteger(length)) throw refuseCount(input, data, `a multiple of ${fixedCount}`);
  return input.dims.map((dim) => (typeof dim === 'number' ? dim : --openCount ? 1 : length));
}

function fits(dims: readonly number[], input: Port): boolean {
  if (input.unknownRank) return dims.length <= MAX_RANK;
  if (dims.length !== input.dims.length) return false;
  for (let i = 0; i < dims.length; i++) {
    if (dims[i] !== input.dims[i] && typeof input.dims[i] === 'number') return false;
  }
  return true;
}

function checkedDims(data: Elements, dims: unknown, input: Port): readonly number[] {
  if (!isShape(dims)) throw refuse(input, 'needs dims that are an array of whole numbers');
  if (countOf(dims) !== data.length) {
    throw refuseCount(input, data, `for the shape [${dims}] exactly ${countOf(dims)}`);
  }
  if (fits(dims, input)) return dims;
  if (input.dims.length === 0 && dims.length === 1 && dims[0] === 1) return [];
  throw refuse(input, `cannot take the shape [${dims}]`);
}

export function prepareValue(feed: unknown, input: Port): Value {
  const tensor = (isElements(feed) || isScalar(feed) ? undefined : feed) as TensorLike | undefined;
  const given = tensor ? tensor.data : feed;
  const data = isScalar(given) ? [given] : given;
  if (!isElements(data)) {
    throw refuse(input, `needs an array, a number or { data, dims }, but got ${kindOf(feed)}`);
  }
  if (isDetached(data)) throw refuse(input, 'got an array whose buffer is detached');
  const dims =
    tensor?.dims === undefined ? impliedDims(data, input) : checkedDims(data, tensor.dims, input);
  const type = tensor?.type;
  const isPlainMatch = type === undefined || type === input.type;
  if (isPlainMatch && input.type !== 'bool' && data instanceof ARRAY_CLASSES[input.type]) {
    return { data, dims };
  }
  if (type !== undefined && !isType(type)) throw refuse(input, `cannot take the type "${type}"`);
  return { data: convertElements(data, type, input.type, `input ${describePort(input)}`), dims };
}

/** Whether `feeds` is itself a value, and not a list or record of them. */
function isSingleValue(feeds: unknown, inputs: readonly Port[]): boolean {
  if (typeof feeds !== 'object' || feeds === null || ArrayBuffer.isView(feeds)) return true;
  if (Array.isArray(feeds)) return false;
  return 'dims' in feeds && 'data' in feeds && !inputs.some(({ name }) => name === 'dims');
}

function namesOf(inputs: readonly Port[]): string {
  return quoteAll(inputs.map(({ name }) => name));
}

/** The feeds in input order. */
function arrange(feeds: unknown, inputs: readonly Port[], required: readonly number[]): unknown[] {
  if (feeds === undefined) return [];
  const isData =
    Array.isArray(feeds) && required.length === 1 && (feeds.length === 0 || isScalar(feeds[0]));
  if (isData || isSingleValue(feeds, inputs)) {
    if (required.length !== 1 && inputs.length !== 1) {
      throw invalidInput(`pass feeds by name or in a list: the inputs are ${namesOf(inputs)}`);
    }
    const list = [];
    list[required[0] ?? 0] = feeds;
    return list;
  }
  if (Array.isArray(feeds)) {
    if (feeds.length <= inputs.length) return feeds;
    throw invalidInput(`got ${feeds.length} feeds, but the inputs are ${namesOf(inputs)}`);
  }
  const record = feeds as Record<string, unknown>;
  const names = Object.keys(record);
  if (names.length === 0 && kindOf(feeds) !== 'Object') {
    throw invalidInput(`feeds are a record, a list or one value, not ${kindOf(feeds)}`);
  }
  let known = 0;
  const list = inputs.map(({ name }) => {
    if (!Object.hasOwn(record, name)) return undefined;
    known++;
    return record[name];
  });
  if (known < names.length) {
    const unknown = names.find((key) => !inputs.some(({ name }) => name === key));
    throw invalidInput(`there is no input "${unknown}": the inputs are ${namesOf(inputs)}`);
  }
  return list;
}

/** A value for each input. `required` lists those that must have one; the rest hold state. */
export function prepareFeeds(
  feeds: unknown,
  inputs: readonly Port[],
  required: readonly number[],
): (Value | undefined)[] {
  const list = arrange(feeds, inputs, required);
  for (const index of required) {
    if (list[index] === undefined) throw refuse(inputs[index], 'is missing');
  }
  return inputs.map((input, i) =>
    list[i] === undefined ? undefined : prepareValue(list[i], input),
  );
}
