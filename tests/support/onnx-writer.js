// Writes small ONNX models. It imports only what pages can, so that browser tests use it too.
import { ARRAY_CLASSES } from './compare.js';
import { ONNX_TYPES } from './onnx-builder.js';

function concat(parts) {
  const flat = parts.flat(Number.POSITIVE_INFINITY).filter(Boolean);
  const bytes = new Uint8Array(flat.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of flat) {
    bytes.set(part, offset);
    offset += part.length;
  }
  return bytes;
}

function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.from([...bytes, Number(rest)]);
}

const bytesOf = (array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
const integer = (field, value) => [varint(field << 3), varint(value)];
const float = (field, value) => [varint((field << 3) | 5), bytesOf(Float32Array.of(value))];

function message(field, ...parts) {
  const body = concat(parts);
  return [varint((field << 3) | 2), varint(body.length), body];
}

/** Bytes are written as they are, which allows names that are not valid UTF-8. */
const text = (field, value) =>
  message(field, typeof value === 'string' ? new TextEncoder().encode(value) : value);

const pairs = (field, record) =>
  Object.entries(record).map(([key, value]) => message(field, text(1, key), text(2, `${value}`)));

function tensor({ name = '', type = 'float32', dims, data, external }) {
  const contents = external
    ? [pairs(13, external), integer(14, 1)]
    : message(9, bytesOf(ARRAY_CLASSES[type].from(data)));
  return [
    dims.map((dim) => integer(1, dim)),
    integer(2, ONNX_TYPES[type]),
    text(8, name),
    contents,
  ];
}

function port({ name, type = 'float32', dims }) {
  const dimension = (dim) => message(1, typeof dim === 'string' ? text(2, dim) : integer(1, dim));
  const shape = dims && message(2, dims.map(dimension));
  return [text(1, name), message(2, message(1, integer(1, ONNX_TYPES[type]), shape))];
}

/** A BigInt is an integer attribute and a number a float one. */
function attributeValue(value) {
  const isList = Array.isArray(value);
  const items = isList ? value : [value];
  const kinds = {
    number: [1, 2, 7, float],
    bigint: [2, 3, 8, integer],
    string: [3, 4, 9, text],
    object: value.nodes
      ? [5, 6, 11, (field, item) => message(field, graph(item))]
      : [4, 5, 10, (field, item) => message(field, tensor(item))],
  };
  const [kind, field, listField, write] = kinds[typeof items[0]];
  const values = items.map((item) => write(isList ? listField : field, item));
  return [values, integer(20, isList ? kind + 5 : kind)];
}

function node({ op, domain = '', name = '', inputs, outputs, attributes = {} }) {
  return [
    inputs.map((input) => text(1, input)),
    outputs.map((output) => text(2, output)),
    text(3, name),
    text(4, op),
    Object.entries(attributes).map(([key, value]) =>
      message(5, text(1, key), attributeValue(value)),
    ),
    text(7, domain),
  ];
}

function graph({ nodes, weights = [], inputs, outputs }) {
  return [
    nodes.map((each) => message(1, node(each))),
    text(2, 'graph'),
    weights.map((each) => message(5, tensor(each))),
    inputs.map((each) => message(11, port(each))),
    outputs.map((each) => message(12, port(each))),
  ];
}

/** The bytes of a model with these `nodes`, `weights`, `inputs`, `outputs` and `metadata`. */
export function writeOnnx({ metadata = {}, ...main }) {
  const domains = new Set(['', ...main.nodes.map(({ domain = '' }) => domain)]);
  return concat([
    integer(1, 10),
    message(7, graph(main)),
    [...domains].map((domain) => message(8, text(1, domain), integer(2, domain ? 1 : 21))),
    pairs(14, metadata),
  ]);
}
