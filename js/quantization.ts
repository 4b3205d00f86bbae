import { countOf, type Elements } from './elements.ts';

/** real = scale * (stored - zeroPoint) */
export interface Quantization {
  /** Of the whole tensor, or of the first channel where `axis` is given. */
  readonly scale: number;
  readonly zeroPoint: number;
  /** These three are present where each index along `axis` has its own scale and zero point. */
  readonly axis?: number;
  readonly scales?: readonly number[];
  readonly zeroPoints?: readonly number[];
}

/** Calls `visit` for each run of elements that share a scale and a zero point. */
export function forEachChannel(
  dims: readonly number[],
  { scale, zeroPoint, axis, scales = [scale], zeroPoints = [zeroPoint] }: Quantization,
  visit: (begin: number, end: number, scale: number, zeroPoint: number) => void,
): void {
  const count = countOf(dims);
  const length = axis === undefined ? count : countOf(dims.slice(axis + 1));
  for (let begin = 0; begin < count; begin += length) {
    const channel = (begin / length) % scales.length;
    visit(begin, begin + length, scales[channel], zeroPoints[channel]);
  }
}

export function dequantize(
  stored: Elements,
  dims: readonly number[],
  quantization: Quantization,
): Float32Array {
  const values = new Float32Array(stored.length);
  forEachChannel(dims, quantization, (begin, end, scale, zeroPoint) => {
    for (let i = begin; i < end; i++) values[i] = scale * (Number(stored[i]) - zeroPoint);
  });
  return values;
}
