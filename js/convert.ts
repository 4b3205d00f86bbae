// The conversions between element types that cannot lose anything by mistake.
import {
  ARRAY_CLASSES,
  type Elements,
  isArrayOf,
  isFloat,
  isTypedArray,
  rangeOf,
  type TensorData,
  type TensorType,
} from './elements.ts';
import { invalidInput, kindOf } from './errors.ts';
import { decodeHalves, encodeHalves, type HalfType, roundToOdd } from './half.ts';

function isHalf(type: TensorType | undefined): type is HalfType {
  return type === 'float16' || type === 'bfloat16';
}

/** The values that `data` stands for: itself, unless it holds the bits of a 16-bit float type. */
export function valuesOf(data: Elements, type: TensorType | undefined): Elements {
  return isHalf(type) && isArrayOf(type, data) ? decodeHalves(type, data as Uint16Array) : data;
}

function toFloats(values: Elements, type: TensorType, subject: string): TensorData {
  if (isHalf(type)) {
    if (isArrayOf('float32', values)) return encodeHalves(type, values as Float32Array);
    return encodeHalves(type, roundToOdd(toFloats(values, 'float64', subject) as Float64Array));
  }
  const result = new ARRAY_CLASSES[type](values.length) as Float32Array;
  if (isTypedArray(values) && typeof values[0] === 'number') {
    result.set(values as Float32Array);
    return result;
  }
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value !== 'number' && typeof value !== 'bigint') {
      throw invalidInput(`${subject} takes numbers, but element ${i} is ${kindOf(value)}`);
    }
    result[i] = Number(value);
  }
  return result;
}

function toIntegers(values: Elements, type: TensorType, subject: string): TensorData {
  const result = new ARRAY_CLASSES[type](values.length);
  const [lowest, limit] = rangeOf(type);
  const store = result.BYTES_PER_ELEMENT === 8 ? BigInt : Number;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    // A number beyond 2^53 may already have been rounded, so such values must be BigInts.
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
  const wordCount = bytes.byteOffset % 4 ? 0 : bytes.length >>> 2;
  const words = new Int32Array(bytes.buffer, wordCount && bytes.byteOffset, wordCount);
  let bits = 0;
  for (let i = 0; i < wordCount; i++) bits |= words[i];
  for (let i = 4 * wordCount; i < bytes.length; i++) bits |= bytes[i];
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
