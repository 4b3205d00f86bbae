// Element types, and the conversions between them that cannot lose anything by mistake.
import { invalidInput, kindOf } from './errors.ts';
import { fromBfloat16, fromFloat16, toBfloat16, toFloat16 } from './half.ts';

/** The array that holds each type. The 16-bit floats are held as their bits. */
export interface DataOf {
  float32: Float32Array;
  float64: Float64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  bool: Uint8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
}

export type TensorType = keyof DataOf;
export type TensorData = DataOf[TensorType];
export type Scalar = number | bigint | boolean;

/** Any typed array, or a plain array of values. */
export type Elements = ArrayLike<Scalar>;

interface ArrayClass {
  new (length: number): TensorData;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): TensorData;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

/** In the order of lw_type. */
export const ARRAY_CLASSES: Record<TensorType, ArrayClass> = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

export const TYPES = Object.keys(ARRAY_CLASSES) as TensorType[];

export const MAX_RANK = 8;
const MAX_DIMENSION = 2 ** 31 - 1;

export function isType(name: unknown): name is TensorType {
  return TYPES.includes(name as TensorType);
}

export function isFloat(type: TensorType): boolean {
  return type.includes('float');
}

export function isHalf(type: TensorType | undefined): type is 'float16' | 'bfloat16' {
  return type === 'float16' || type === 'bfloat16';
}

export function isTypedArray(value: unknown): value is TensorData {
  return ArrayBuffer.isView(value) && 'length' in value;
}

export function isElements(value: unknown): value is Elements {
  return isTypedArray(value) || Array.isArray(value);
}

/** An array whose buffer was transferred away would otherwise pass for an empty one. */
export function isDetached(data: Elements): boolean {
  if (data.length > 0 || !isTypedArray(data)) return false;
  try {
    data.slice();
    return false;
  } catch {
    return true;
  }
}

/** Goes by the tag, because an array from another realm is not an instance of our classes. */
export function isArrayOf(type: TensorType, data: Elements): data is TensorData {
  const arrayClass = ARRAY_CLASSES[type];
  return data instanceof arrayClass || kindOf(data) === arrayClass.name;
}

/** Copies between arrays of one type. */
export function copyElements(target: TensorData, source: TensorData, offset = 0): void {
  (target as Float32Array).set(source as Float32Array, offset);
}

export function isShape(dims: unknown): dims is readonly number[] {
  if (!Array.isArray(dims)) return false;
  for (const dim of dims)
    if (!Number.isInteger(dim) || dim < 0 || dim > MAX_DIMENSION) return false;
  return true;
}

export function countOf(dims: readonly number[]): number {
  let count = 1;
  for (const dim of dims) count *= dim;
  return count;
}

/** The lowest value of an integer or bool type, and one past the highest. Both are exact. */
export function rangeOf(type: TensorType): [number, number] {
  const values = type === 'bool' ? 2 : 2 ** (8 * ARRAY_CLASSES[type].BYTES_PER_ELEMENT);
  return type.startsWith('int') ? [-values / 2, values / 2] : [0, values];
}

/** The values that `data` stands for: itself, unless it holds the bits of a 16-bit float type. */
export function valuesOf(data: Elements, type: TensorType | undefined): Elements {
  if (!isHalf(type) || !isArrayOf(type, data)) return data;
  const decode = type === 'float16' ? fromFloat16 : fromBfloat16;
  const values = new Float32Array(data.length);
  for (let i = 0; i < data.length; i++) values[i] = decode(data[i] as number);
  return values;
}

function toFloats(values: Elements, type: TensorType, subject: string): TensorData {
  const result = new ARRAY_CLASSES[type](values.length) as Float32Array;
  const encode = type === 'float16' ? toFloat16 : type === 'bfloat16' ? toBfloat16 : undefined;
  if (!encode && isTypedArray(values) && typeof values[0] === 'number') {
    result.set(values as Float32Array);
    return result;
  }
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value !== 'number' && typeof value !== 'bigint') {
      throw invalidInput(`${subject} takes numbers, but element ${i} is ${kindOf(value)}`);
    }
    result[i] = encode ? encode(Number(value)) : Number(value);
  }
  return result;
}

function toIntegers(values: Elements, type: TensorType, subject: string): TensorData {
  const result = new ARRAY_CLASSES[type](values.length);
  const [lowest, limit] = rangeOf(type);
  const store = result.BYTES_PER_ELEMENT === 8 ? BigInt : Number;
  // A larger number may already have been rounded, so 64-bit values that big must be BigInts.
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    const isWhole =
      Number.isSafeInteger(value) ||
      typeof value === 'bigint' ||
      (typeof value === 'boolean' && type === 'bool');
    if (!isWhole || (value as number) < lowest || (value as number) >= limit) {
      const range = `${BigInt(lowest)} to ${BigInt(limit) - 1n}`;
      const found = typeof value === 'number' || typeof value === 'bigint' ? value : kindOf(value);
      throw invalidInput(
        `${subject} takes whole numbers from ${range}, but element ${i} is ${found}`,
      );
    }
    result[i] = store(value);
  }
  return result;
}

/** Kernels count on a bool being 0 or 1. Masks can be large, so this reads four at a time. */
function areBools(bytes: Uint8Array): boolean {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let bits = 0;
  let i = 0;
  for (; i + 4 <= bytes.length; i += 4) bits |= view.getInt32(i, true);
  for (; i < bytes.length; i++) bits |= bytes[i];
  return !(bits & 0xfefefefe);
}

/**
 * `data` as an array of `type`: the same array if it is one already. `dataType` is what the caller
 * says it holds, and `subject` names the receiver in errors.
 */
export function convertElements(
  data: Elements,
  dataType: TensorType | undefined,
  type: TensorType,
  subject: string,
): TensorData {
  const sameMeaning =
    dataType === undefined || dataType === type || !(isHalf(dataType) || isHalf(type));
  if (sameMeaning && isArrayOf(type, data) && (type !== 'bool' || areBools(data as Uint8Array)))
    return data;
  const values = valuesOf(data, dataType);
  return isFloat(type) ? toFloats(values, type, subject) : toIntegers(values, type, subject);
}
