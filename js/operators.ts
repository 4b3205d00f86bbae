// Custom operators written in JavaScript. They work on copies of their tensors, so that one which
// keeps its arrays, or writes to its inputs, cannot harm the model.
import { convertElements } from './convert.ts';
import { ARRAY_CLASSES, countOf, isShape, isType, MAX_RANK, TYPES } from './elements.ts';
import { invalidInput, LanewiseError } from './errors.ts';
import { type Heap, TENSOR_BYTES, type TensorHeader } from './heap.ts';
import type { Instance } from './instance.ts';
import { adoptTensor, type Tensor } from './tensor.ts';
import type { Attribute, Attributes, CustomOperator, LoadOptions, TensorShape } from './types.ts';

/** In the order of lw_attribute_kind. */
const KINDS = ['int', 'float', 'bool', 'string', 'tensor', 'bytes', 'nested'] as const;

/** As wasm/describe.c writes it. */
interface RawAttribute {
  name: string;
  kind: number;
  isList: number;
  count: number;
  address: number;
  items: unknown[];
}

function readHeaders(heap: Heap, address: number, count: number): (TensorHeader | undefined)[] {
  return Array.from({ length: count }, (_, i) => heap.readHeader(address + i * TENSOR_BYTES));
}

function readTensor(heap: Heap, { type, dims, address }: TensorHeader): Tensor {
  return adoptTensor(type, heap.read(type, address, countOf(dims)), dims);
}

function narrowInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function readAttribute(heap: Heap, raw: RawAttribute): Attribute {
  const { count, address, items } = raw;
  const oneOrAll = (values: Attribute[]) => (raw.isList ? values : values[0]);
  switch (KINDS[raw.kind]) {
    case 'int':
      return oneOrAll(
        [...(heap.read('int64', address, count) as BigInt64Array)].map(narrowInteger),
      );
    case 'float':
      return oneOrAll([...heap.read('float64', address, count)]);
    case 'bool':
      return oneOrAll([...heap.read('bool', address, count)].map(Boolean));
    case 'string':
      return oneOrAll(items as string[]);
    case 'tensor': {
      const headers = readHeaders(heap, address, count) as TensorHeader[];
      return oneOrAll(headers.map((header) => readTensor(heap, header)));
    }
    case 'bytes':
      return heap.read('uint8', address, count) as Uint8Array;
    case 'nested':
      return raw.isList
        ? (items as RawAttribute[]).map((item) => readAttribute(heap, item))
        : readAttributes(heap, items as RawAttribute[]);
  }
}

function readAttributes(heap: Heap, list: RawAttribute[]): Attributes {
  return Object.fromEntries(list.map((raw) => [raw.name, readAttribute(heap, raw)]));
}

/** AudioWorklets have no TextEncoder. */
function encodeUtf8(text: string): Uint8Array {
  const bytes = encodeURIComponent(text).match(/%..|./g) ?? [];
  return Uint8Array.from(bytes, (byte) =>
    byte.length > 1 ? Number.parseInt(byte.slice(1), 16) : byte.charCodeAt(0),
  );
}

function typeMask(key: string, operator: CustomOperator): number {
  if (typeof operator?.infer !== 'function' || typeof operator.run !== 'function') {
    throw invalidInput(`the operator "${key}" needs the functions infer and run`);
  }
  const { types = TYPES } = operator;
  if (!Array.isArray(types) || types.length === 0 || !types.every(isType)) {
    throw invalidInput(`the types of the operator "${key}" must be some of ${TYPES.join(', ')}`);
  }
  return types.reduce((mask, type) => mask | (1 << TYPES.indexOf(type)), 0);
}

export class CustomOperators {
  readonly #instance: Instance;
  readonly #operators: CustomOperator[] = [];
  /** By their address, which is fixed for a node. */
  readonly #attributes = new Map<number, Attributes>();

  /** Registers them with the model that the instance is about to import. */
  constructor(instance: Instance, operators: LoadOptions['operators']) {
    this.#instance = instance;
    for (const [key, registrations] of Object.entries(operators ?? {})) {
      for (const operator of [registrations].flat()) {
        const types = typeMask(key, operator);
        const number = this.#operators.push(operator) - 1;
        // A TFLite custom code may hold a colon too, so the whole key is also a bare name.
        this.#add('', key, types, number);
        const colon = key.indexOf(':');
        if (colon < 0) continue;
        const domain = key.slice(0, colon);
        this.#add(domain === 'ai.onnx' ? '' : domain, key.slice(colon + 1), types, number);
      }
    }
  }

  #add(domain: string, name: string, types: number, number: number): void {
    const instance = this.#instance;
    const [domainAddress, nameAddress] = [domain, name].map((text) => {
      const bytes = encodeUtf8(text);
      const address = instance.exports.allocateName(bytes.length);
      if (!address) throw new LanewiseError('out-of-memory', 'no room for an operator name');
      instance.heap.write('uint8', address, bytes);
      return address;
    });
    instance.check(instance.exports.addOperator(domainAddress, nameAddress, types, number));
  }

  /** Serves the lw_call at this address. */
  call(address: number, isInferring: boolean): void {
    const { heap } = this.#instance;
    const [number, inputCount, outputCount, attributeCount, inputsAt, outputsAt, attributesAt] =
      heap.read('int32', address, 7) as Int32Array;
    const operator = this.#operators[number];
    const attributes = this.#attributesAt(attributesAt, attributeCount);
    const inputs = readHeaders(heap, inputsAt, inputCount);
    if (isInferring) this.#infer(operator, inputs, outputsAt, outputCount, attributes);
    else {
      const outputs = readHeaders(heap, outputsAt, outputCount) as TensorHeader[];
      this.#run(operator, inputs, outputs, attributes);
    }
  }

  #attributesAt(address: number, count: number): Attributes {
    if (count === 0) return {};
    let attributes = this.#attributes.get(address);
    if (!attributes) {
      const instance = this.#instance;
      const describe = () => instance.exports.describeAttributes(address, count);
      attributes = readAttributes(instance.heap, instance.ask(describe));
      this.#attributes.set(address, attributes);
    }
    return attributes;
  }

  #infer(
    operator: CustomOperator,
    inputs: (TensorHeader | undefined)[],
    outputsAt: number,
    outputCount: number,
    attributes: Attributes,
  ): void {
    const shapes = inputs.map((input) => input && { type: input.type, dims: input.dims });
    const outputs = operator.infer(shapes as TensorShape[], attributes);
    if (!Array.isArray(outputs) || outputs.length !== outputCount) {
      throw new TypeError(`it must return an array of ${outputCount} { type, dims }`);
    }
    for (const [i, { type, dims }] of outputs.entries()) {
      if (!isType(type) || !isShape(dims) || dims.length > MAX_RANK) {
        throw new TypeError(`output ${i} cannot be ${type} [${dims}]`);
      }
      this.#instance.heap.writeHeader(outputsAt + i * TENSOR_BYTES, type, dims);
    }
  }

  #run(
    operator: CustomOperator,
    inputs: (TensorHeader | undefined)[],
    outputs: TensorHeader[],
    attributes: Attributes,
  ): void {
    const { heap } = this.#instance;
    const operands = inputs.map((input) => input && readTensor(heap, input));
    const results = outputs.map(({ type, dims }) =>
      adoptTensor(type, new ARRAY_CLASSES[type](countOf(dims)), dims.slice()),
    );
    const returned: unknown = operator.run(operands as Tensor[], results, attributes);
    if (returned instanceof Promise) throw new TypeError('it must not be asynchronous');
    for (const [i, { type, dims, address }] of outputs.entries()) {
      const { data } = results[i];
      if (data.length !== countOf(dims)) throw new TypeError(`it changed the size of output ${i}`);
      heap.write(type, address, convertElements(data, type, type, `output ${i}`));
    }
  }
}
