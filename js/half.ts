// Conversions between numbers and the bits of the two 16-bit float types.

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

export function fromFloat16(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0) return sign * fraction * 2 ** -24;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  floatBits[0] = ((exponent + 112) << 23) | (fraction << 13);
  return sign * float[0];
}

export function toFloat16(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  float[0] = value;
  const sign = (floatBits[0] >>> 16) & 0x8000;
  const exponent = Math.max(((floatBits[0] >>> 23) & 0xff) - 127, -14);
  if (exponent > 15) return sign | 0x7c00;
  // The leading bit of a normal number, and any carry from rounding, add to the exponent field.
  return sign | (((exponent + 14) << 10) + roundToEven(Math.abs(value) * 2 ** (10 - exponent)));
}

export function fromBfloat16(bits: number): number {
  floatBits[0] = bits << 16;
  return float[0];
}

export function toBfloat16(value: number): number {
  if (Number.isNaN(value)) return 0x7fc0;
  float[0] = value;
  return (floatBits[0] + 0x7fff + ((floatBits[0] >>> 16) & 1)) >>> 16;
}

export function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}
