// NumPy's .npy files.
import { Tensor } from 'lanewise';

const MAGIC = '\x93NUMPY';
const HEADER_ALIGNMENT = 64;

const TYPES = {
  b1: ['bool', Uint8Array],
  f2: ['float16', Uint16Array],
  f4: ['float32', Float32Array],
  f8: ['float64', Float64Array],
  i1: ['int8', Int8Array],
  i2: ['int16', Int16Array],
  i4: ['int32', Int32Array],
  i8: ['int64', BigInt64Array],
  u1: ['uint8', Uint8Array],
  u2: ['uint16', Uint16Array],
  u4: ['uint32', Uint32Array],
  u8: ['uint64', BigUint64Array],
} as const;

export function isNpy(file: Buffer): boolean {
  return file.toString('latin1', 0, MAGIC.length) === MAGIC;
}

function readHeader(file: Buffer) {
  const lengthBytes = file[6] === 1 ? 2 : 4;
  const start = 8 + lengthBytes;
  const end = file.length < start ? start : start + file.readUIntLE(8, lengthBytes);
  const header = file.toString('latin1', start, end);
  const shape = /["']shape["']:\s*\(([\d\s,L]*)\)/.exec(header)?.[1];
  if (shape === undefined) throw new Error('its .npy header is damaged');

  const [, byteOrder, code = ''] = /["']descr["']:\s*["']([<>|=]?)(.*?)["']/.exec(header) ?? [];
  if (!Object.hasOwn(TYPES, code))
    throw new Error(`its elements (${code || 'records'}) are not plain numbers`);
  return {
    elementType: TYPES[code as keyof typeof TYPES],
    dims: (shape.match(/\d+/g) ?? []).map(Number),
    bigEndian: byteOrder === '>',
    columnMajor: /["']fortran_order["']:\s*True/.test(header),
    body: file.subarray(end),
  };
}

/** Where the element at `index` of a row-major array lies in a column-major one. */
function columnMajorIndex(index: number, dims: readonly number[]): number {
  let rest = index;
  return dims.reduceRight((position, dim) => {
    const coordinate = rest % dim;
    rest = (rest - coordinate) / dim;
    return position * dim + coordinate;
  }, 0);
}

export function decodeNpy(file: Buffer): Tensor {
  const {
    elementType: [type, Elements],
    dims,
    bigEndian,
    columnMajor,
    body,
  } = readHeader(file);
  const size = Elements.BYTES_PER_ELEMENT;
  const count = dims.reduce((product, dim) => product * dim, 1);
  if (body.length < count * size) {
    throw new Error(
      `it is cut short: shape [${dims}] needs ${count * size} bytes, and it has ${body.length}`,
    );
  }

  const data = new Elements(count);
  const bytes = new Uint8Array(data.buffer);
  if (bigEndian || columnMajor) {
    for (let index = 0; index < count; index++) {
      const from = size * (columnMajor ? columnMajorIndex(index, dims) : index);
      for (let byte = 0; byte < size; byte++) {
        bytes[size * index + byte] = body.readUInt8(from + (bigEndian ? size - 1 - byte : byte));
      }
    }
  } else {
    body.copy(bytes);
  }
  return new Tensor(type, data, dims);
}

export function encodeNpy(tensor: Tensor): Buffer {
  const code = Object.entries(TYPES).find(([, [type]]) => type === tensor.type)?.[0];
  // NumPy has no bfloat16, and float32 holds it exactly.
  const data = code ? tensor.data : tensor.toFloat32();
  const shape = tensor.dims.map((dim) => `${dim},`).join(' ');
  const fields = `{'descr': '<${code ?? 'f4'}', 'fortran_order': False, 'shape': (${shape}), }`;

  const preamble = Buffer.from(`${MAGIC}\x01\0\0\0`, 'latin1');
  const total =
    Math.ceil((preamble.length + fields.length + 1) / HEADER_ALIGNMENT) * HEADER_ALIGNMENT;
  const header = Buffer.from(`${fields.padEnd(total - preamble.length - 1)}\n`);
  preamble.writeUInt16LE(header.length, 8);
  return Buffer.concat([
    preamble,
    header,
    new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
  ]);
}
