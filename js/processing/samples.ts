// Made-up feeds, for warming a model up or timing it.
import { convertElements } from '../convert.ts';
import { countOf, isFloat, isShape } from '../elements.ts';
import { invalidInput, kindOf } from '../errors.ts';
import { checkPort, describePort } from '../feeds.ts';
import { checkKind } from '../options.ts';
import { adoptTensor, type Tensor } from '../tensor.ts';
import type { Port } from '../types.ts';

const USUAL_SIZE = 64;
const MOST_ELEMENTS = 2 ** 27;

/** Dimensions that share a name share a size; one with no name stands alone. */
function nameOf(input: Port, axis: number): string {
  return input.dims[axis] === '?' ? `${input.name}[${axis}]` : String(input.dims[axis]);
}

function guessSize(name: string, axis: number): number {
  if (axis === 0) return 1;
  if (/^past\w*$/.test(name)) return 0;
  return /chan/.test(name) ? 3 : USUAL_SIZE;
}

/** Each open dimension's name and a likely size: a batch of 1, an empty cache, and 64 for most. */
export function openDimensions(inputs: readonly Port[]): Map<string, number> {
  if (!Array.isArray(inputs)) {
    throw invalidInput(`inputs must be a list, such as model.inputs, not ${kindOf(inputs)}`);
  }
  const sizes = new Map<string, number>();
  for (const input of inputs) {
    checkPort(input);
    for (const [axis, dim] of input.dims.entries()) {
      if (typeof dim === 'string') sizes.set(nameOf(input, axis), guessSize(dim, axis));
    }
  }
  return sizes;
}

function sampleTensor(input: Port, dims: number[]): Tensor {
  const { type, quantization } = input;
  const count = countOf(dims);
  if (!isShape(dims) || count > MOST_ELEMENTS) {
    throw invalidInput(`cannot make up a tensor of [${dims}] for input ${describePort(input)}`);
  }
  // Wider integers are indices, masks or lengths, for which 1 is safe.
  const isBytes = type.endsWith('int8');
  const values = new Float32Array(count).fill(1);
  if (isFloat(type) || isBytes) {
    for (let i = 0, state = 1; i < count; i++) {
      state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
      values[i] = isBytes ? state >>> 25 : state / 2 ** 32;
    }
  }
  return adoptTensor(
    type,
    convertElements(values, 'float32', type, 'a sample'),
    dims,
    quantization,
  );
}

/** The same arbitrary values on every call. `sizes` overrides those of `openDimensions`. */
export function sampleFeeds(
  inputs: readonly Port[],
  sizes?: ReadonlyMap<string, number>,
): Record<string, Tensor> {
  checkKind('sizes', sizes, kindOf(sizes) === 'Map', 'a Map');
  const allSizes = new Map([...openDimensions(inputs), ...(sizes ?? [])]);
  return Object.fromEntries(
    inputs.map((input) => {
      const dims = input.dims.map((dim, axis) =>
        typeof dim === 'number' ? dim : (allSizes.get(nameOf(input, axis)) as number),
      );
      return [input.name, sampleTensor(input, dims)];
    }),
  );
}
