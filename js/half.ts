// Conversions between float32 and the bits of the two 16-bit float types. They work on whole arrays
// and on the floats' bits, so that engines compile each to a tight loop of integer operations.

export type HalfType = 'float16' | 'bfloat16';

const INFINITY_BITS = 0x7f800000;

/** The difference between the exponent biases of float32 and float16, in its place. */
const REBIAS = (127 - 15) << 23;

/** The float32 bits of float16's smallest normal number, and of the least that rounds to infinity. */
const LEAST_NORMAL_BITS = 0x38800000;
const OVERFLOW_BITS = 0x477ff000;

const SUBNORMAL_STEP = 2 ** -24;

function bitsOf({ buffer, byteOffset, length }: Float32Array): Int32Array {
  return new Int32Array(buffer, byteOffset, length);
}

function decodeFloat16(halves: Uint16Array, values: Float32Array): void {
  const bits = bitsOf(values);
  for (let i = 0; i < halves.length; i++) {
    const magnitude = halves[i] & 0x7fff;
    if (magnitude < 0x400) values[i] = magnitude * SUBNORMAL_STEP;
    else bits[i] = (magnitude << 13) + (magnitude < 0x7c00 ? REBIAS : 2 * REBIAS);
    bits[i] |= (halves[i] & 0x8000) << 16;
  }
}

function decodeBfloat16(halves: Uint16Array, values: Float32Array): void {
  const bits = bitsOf(values);
  for (let i = 0; i < halves.length; i++) bits[i] = halves[i] << 16;
}

/** Drops the low `count` bits, rounding to the nearest and ties to even. */
function roundOff(bits: number, count: number): number {
  return (bits + (1 << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

function encodeFloat16(values: Float32Array, halves: Uint16Array): void {
  const bits = bitsOf(values);
  for (let i = 0; i < bits.length; i++) {
    const magnitude = bits[i] & 0x7fffffff;
    let half: number;
    if (magnitude >= OVERFLOW_BITS) half = magnitude > INFINITY_BITS ? 0x7e00 : 0x7c00;
    else if (magnitude >= LEAST_NORMAL_BITS) half = roundOff(magnitude - REBIAS, 13);
    else half = roundToEven(Math.abs(values[i]) / SUBNORMAL_STEP);
    halves[i] = ((bits[i] >> 16) & 0x8000) | half;
  }
}

function encodeBfloat16(values: Float32Array, halves: Uint16Array): void {
  const bits = bitsOf(values);
  for (let i = 0; i < bits.length; i++) {
    halves[i] = (bits[i] & 0x7fffffff) > INFINITY_BITS ? 0x7fc0 : roundOff(bits[i], 16);
  }
}

export function decodeHalves(type: HalfType, halves: Uint16Array): Float32Array {
  const values = new Float32Array(halves.length);
  (type === 'float16' ? decodeFloat16 : decodeBfloat16)(halves, values);
  return values;
}

export function encodeHalves(type: HalfType, values: Float32Array): Uint16Array {
  const halves = new Uint16Array(values.length);
  (type === 'float16' ? encodeFloat16 : encodeBfloat16)(values, halves);
  return halves;
}

/** Narrows so that no value lands on a tie: rounding again is then as good as rounding once. */
export function roundToOdd(doubles: Float64Array): Float32Array {
  const values = new Float32Array(doubles);
  const bits = bitsOf(values);
  for (let i = 0; i < bits.length; i++) {
    if (!(bits[i] & 1)) bits[i] += Math.sign(Math.abs(doubles[i]) - Math.abs(values[i])) || 0;
  }
  return values;
}

export function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}
