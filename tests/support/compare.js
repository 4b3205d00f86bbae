// Compares a model's outputs with a case's. It imports nothing, so that pages can use it too.

export const ARRAY_CLASSES = {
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

/** Adds `data` to each of a case's tensors. `read` gives a file's bytes. */
export function readTensors(tensors, read) {
  return tensors.map((tensor) => {
    const { buffer } = new Uint8Array(read(tensor.file));
    return { ...tensor, data: new ARRAY_CLASSES[tensor.type](buffer) };
  });
}

function fromFloat16(bits) {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** A tensor's stored values as numbers. */
export function numbersOf({ type, data }) {
  if (type === 'float16') return Float64Array.from(data, fromFloat16);
  if (type === 'bfloat16') return new Float32Array(Uint32Array.from(data, (x) => x << 16).buffer);
  return Float64Array.from(data, Number);
}

/** ‖got − expected‖ / max(‖expected − zeroPoint‖, 0.001·√n). NaN if only one of them has a NaN. */
function relativeError(got, expected, { zeroPoint = 0, compareFirst } = {}) {
  const count = compareFirst ?? expected.length;
  let difference = 0;
  let size = 0;
  for (let i = 0; i < count; i++) {
    if (!Object.is(got[i], expected[i])) difference += (got[i] - expected[i]) ** 2;
    if (Number.isFinite(expected[i])) size += (expected[i] - zeroPoint) ** 2;
  }
  return count && Math.sqrt(difference) / Math.max(Math.sqrt(size), 0.001 * Math.sqrt(count));
}

function problemWith(got, expected, kind) {
  if (!got) return 'is missing';
  const [gotShape, shape] = [got, expected].map(({ type, dims }) => `${type} [${dims}]`);
  if (gotShape !== shape) return `is ${gotShape}, not ${shape}`;
  if (kind !== 'quantized' && !expected.type.includes('float')) {
    const compared = expected.data.subarray(0, expected.compareFirst);
    const i = compared.findIndex((value, index) => value !== got.data[index]);
    return i < 0 ? undefined : `has ${got.data[i]} at ${i}, not ${expected.data[i]}`;
  }
  const error = relativeError(numbersOf(got), numbersOf(expected), expected);
  return error <= expected.tolerance ? undefined : `is off by ${error}, over ${expected.tolerance}`;
}

/** Throws unless a run's `outputs` are those that the case expects, within its tolerances. */
export function checkOutputs(outputs, testCase) {
  for (const expected of testCase.outputs) {
    const problem = problemWith(outputs[expected.name], expected, testCase.kind);
    if (problem) throw new Error(`output "${expected.name}" ${problem}`);
  }
}
