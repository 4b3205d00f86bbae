// Writes ONNX models from plain objects, in Node and in pages:
//
//   buildOnnx({
//     inputs: { x: tensor('float32', [2, 3]) },  // Or any { type, dims }; a string dim is open.
//     constants: { w: tensor('float32', [3], [1, 2, 3]) },
//     nodes: [node('Mul', ['x', 'w'], 'p'), node('Elu', 'p', 'y', { alpha: float(1) })],
//     outputs: { y: 'float32' },                 // Or { type, dims }.
//   })
import { ARRAY_CLASSES } from './compare.js';

/** The codes of element types, for attributes such as Cast's `to`. */
export const ONNX_TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
  bfloat16: 16,
  uint4: 21,
  int4: 22,
};

/**
 * `values` is an array, or a function from an index to a value; by default all are zero. Half
 * precision is given as bits, and 4-bit values are packed here.
 */
export function tensor(type, dims, values = () => 0) {
  const length = dims.reduce((count, dim) => count * dim, 1);
  const list = typeof values === 'function' ? Array.from({ length }, (_, i) => values(i)) : values;
  if (type.endsWith('int4')) {
    const pair = (_, i) => (list[2 * i] & 15) | (list[2 * i + 1] << 4);
    return { type, dims, data: Uint8Array.from({ length: Math.ceil(length / 2) }, pair) };
  }
  return {
    type,
    dims,
    data: ARRAY_CLASSES[type].from(list, type.endsWith('int64') ? BigInt : Number),
  };
}

export const scalar = (type, value) => tensor(type, [], [value]);

/** An int64 vector, such as a shape or a list of axes. */
export const ints = (...values) => tensor('int64', [values.length], values);

/** Marks an attribute's whole number, or list of them, as floating-point. */
export const float = (value) => ({ float: value });

/** In a function, an attribute that stands for the caller's. `example` has its type. */
export const reference = (name, example) => ({ reference: name, example });

/**
 * `operator` may be "domain:name". An absent input or output is ''. An attribute is a number, a
 * string, a list of either, a tensor, a sparse `{ dims, values, indices }` or a graph. To name
 * the node, add a `name`.
 */
export function node(operator, inputs, outputs, attributes = {}) {
  return { operator, inputs: [inputs].flat(), outputs: [outputs].flat(), attributes };
}

// ---- The wire format ----

function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
const utf8 = new TextEncoder();

/** A field as a list of runs of bytes. */
function encodeField(number, value) {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => encodeField(number, item));
  if (['number', 'bigint', 'boolean'].includes(typeof value)) {
    return [varint(number * 8), varint(value)];
  }
  if (value.float !== undefined) {
    return [varint(number * 8 + 5), bytesOf(Float32Array.of(value.float))];
  }
  const content = typeof value === 'string' ? utf8.encode(value) : value;
  const payload = ArrayBuffer.isView(content) ? bytesOf(content) : encodeMessage(content);
  return [varint(number * 8 + 2), varint(payload.length), payload];
}

/** Encodes `{ fieldNumber: value }`. Numbers are varints, arrays repeat, objects are messages. */
function encodeMessage(fields) {
  const parts = Object.entries(fields).flatMap(([key, value]) => encodeField(+key, value));
  const bytes = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    bytes.set(part, offset);
    offset += part.length;
  }
  return bytes;
}

// ---- The messages of onnx.proto ----

const entries = (record = {}) =>
  Object.entries(record).map(([key, value]) => ({ 1: key, 2: `${value}` }));

// `external` is { location, offset?, length? }, and `fields` are written as they are.
function tensorMessage({ type, dims, data, external, fields }, name) {
  const content = external ? { 13: entries(external), 14: 1 } : (fields ?? { 9: data });
  return { 1: dims, 2: ONNX_TYPES[type], 8: name, ...content };
}

function attributeValue(value) {
  if (value.reference) return { 20: attributeValue(value.example)[20], 21: value.reference };
  if (value.nodes) return { 20: 5, 6: graphMessage(value) };
  if (value.indices) {
    return {
      20: 11,
      22: { 1: tensorMessage(value.values), 2: tensorMessage(value.indices), 3: value.dims },
    };
  }
  if (value.dims) return { 20: 4, 5: tensorMessage(value) };
  const given = value.float ?? value;
  const items = [given].flat();
  const isList = Array.isArray(given);
  if (typeof items[0] === 'string') return isList ? { 20: 8, 9: items } : { 20: 3, 4: given };
  if (
    given !== value ||
    items.some((item) => typeof item === 'number' && !Number.isInteger(item))
  ) {
    return isList ? { 20: 6, 7: items.map(float) } : { 20: 1, 2: float(given) };
  }
  return isList ? { 20: 7, 8: items } : { 20: 2, 3: given };
}

function attributeMessages(attributes = {}) {
  return Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ({ 1: name, ...attributeValue(value) }));
}

const splitOperator = (operator) => ['', ...operator.split(':')].slice(-2);

function nodeMessage({ operator, inputs, outputs, attributes, name }) {
  const [domain, type] = splitOperator(operator);
  return { 1: inputs, 2: outputs, 3: name, 4: type, 5: attributeMessages(attributes), 7: domain };
}

function typeMessage(port) {
  if (port.sequenceOf) return { 4: { 1: typeMessage(port.sequenceOf) } };
  const { type = port, dims } = port;
  const shape = dims && {
    1: dims.map((dim) => (typeof dim === 'string' ? { 2: dim } : { 1: dim })),
  };
  return { 1: { 1: ONNX_TYPES[type], 2: shape } };
}

function graphMessage({ nodes, inputs = {}, outputs, constants = {} }) {
  const ports = (record) =>
    Object.entries(record).map(([name, port]) => ({ 1: name, 2: typeMessage(port) }));
  return {
    1: nodes.map(nodeMessage),
    2: 'graph',
    5: Object.entries(constants).map(([name, constant]) => tensorMessage(constant, name)),
    11: ports(inputs),
    12: ports(outputs),
  };
}

/**
 * Besides its graph, a model may have `opset`, `metadata`, and `functions`, each of which is
 * `{ operator, inputs, outputs, nodes, attributes?, defaults? }` with lists of names.
 */
export function buildOnnx({ opset = 21, functions = [], metadata, ...graph }) {
  const operators = [...functions, ...graph.nodes].map(({ operator }) => operator);
  const domains = new Set([
    '',
    'com.microsoft',
    ...operators.map((name) => splitOperator(name)[0]),
  ]);
  const opsets = [...domains].map((domain) => ({ 1: domain, 2: domain ? 1 : opset }));
  const functionMessage = ({ operator, inputs, outputs, nodes, attributes, defaults }) => ({
    1: splitOperator(operator)[1],
    4: inputs,
    5: outputs,
    6: attributes,
    7: nodes.map(nodeMessage),
    9: opsets,
    10: splitOperator(operator)[0],
    11: attributeMessages(defaults),
  });
  const model = { 1: 10, 7: graphMessage(graph), 8: opsets, 14: entries(metadata) };
  return encodeMessage({ ...model, 25: functions.map(functionMessage) });
}
