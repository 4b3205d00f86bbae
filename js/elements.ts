// Element types, the arrays that hold them, and shapes.
import { kindOf } from './errors.ts';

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
