import { ARRAY_CLASSES, type Elements, isFloat, rangeOf } from './elements.ts';
import { invalidInput } from './errors.ts';
import { checkPort, prepareValue } from './feeds.ts';
import { roundToEven } from './half.ts';
import { forEachChannel } from './quantization.ts';
import { adoptTensor, type Tensor } from './tensor.ts';
import type { Port, TensorLike } from './types.ts';

/**
 * Turns real values into a tensor for `input`, rounding and clamping them if it is quantized. An
 * input that is not quantized gets them as `run` would convert them.
 */
export function quantize(values: Elements | TensorLike, input: Port): Tensor {
  checkPort(input);
  const { type, quantization } = input;
  if (!quantization || isFloat(type)) {
    const { data, dims } = prepareValue(values, input);
    return adoptTensor(type, data, dims.slice());
  }
  const real = prepareValue(values, { ...input, type: 'float32' });
  const reals = real.data as Float32Array;
  const data = new ARRAY_CLASSES[type](reals.length);
  const store = data.BYTES_PER_ELEMENT === 8 ? BigInt : Number;
  const [lowest, limit] = rangeOf(type);
  forEachChannel(real.dims, quantization, (begin, end, scale, zeroPoint) => {
    for (let i = begin; i < end; i++) {
      const stored = roundToEven(Math.fround(reals[i] / scale)) + zeroPoint;
      if (Number.isNaN(stored))
        throw invalidInput(`element ${i} is NaN, which ${type} cannot hold`);
      data[i] = store(Math.min(Math.max(stored, lowest), limit - 1));
    }
  });
  return adoptTensor(type, data, real.dims.slice(), quantization);
}
