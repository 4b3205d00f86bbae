// The usual last steps after a run, on the kernels that the operators use.
import { convertElements } from '../convert.ts';
import { type Elements, isElements } from '../elements.ts';
import { invalidInput, kindOf } from '../errors.ts';
import { checkKind, optionsFrom } from '../options.ts';
import type { Quantization } from '../quantization.ts';
import { Tensor } from '../tensor.ts';
import type { TensorLike } from '../types.ts';
import { withWorkspace } from './workspace.ts';

/** A tensor stands for its real values, whatever its type and quantization. */
export type Values = Elements | (TensorLike & { readonly quantization?: Quantization });

export interface Ranked {
  index: number;
  value: number;
}

export interface SuppressionOptions {
  /** A box goes if its intersection over union with a better one exceeds this. By default 0.5. */
  iouThreshold?: number;
  /** A box's score must exceed this. By default any score will do. */
  scoreThreshold?: number;
  /** The most boxes to keep. */
  limit?: number;
  /** A box is two opposite corners (the default), or its centre and its size. */
  format?: 'corners' | 'center';
}

const WORD_BYTES = 4;

function realValues(values: Values, subject: string): Float32Array {
  if (isElements(values))
    return convertElements(values, undefined, 'float32', subject) as Float32Array;
  if (!isElements(values?.data))
    throw invalidInput(`${subject} takes a tensor or an array, not ${kindOf(values)}`);
  const { type, data, dims, quantization } = values as Tensor;
  checkKind('dims', dims, Array.isArray(dims), 'an array');
  if (type === 'float32' || type === undefined) return realValues(data, subject);
  return Object.assign(new Tensor(type, data, dims), { quantization }).toFloat32();
}

function checkCount(name: string, count: number): void {
  if (count >= 0 && Math.floor(count) === count) return;
  throw invalidInput(`${name} is a whole number from 0, not ${String(count)}`);
}

/** Probabilities from logits: along a tensor's last axis, or over the whole of an array. */
export function softmax(logits: Values): Float32Array {
  const values = realValues(logits, 'softmax');
  const length = (isElements(logits) ? undefined : logits.dims?.at(-1)) ?? values.length;
  if (values.length === 0) return new Float32Array();
  if (values.length % length !== 0)
    throw invalidInput(`${values.length} values do not make rows of ${length}`);
  return withWorkspace('softmax', [values.byteLength], (exports, heap, [region]) => {
    heap.write('float32', region, values);
    exports.softmax(values.length / length, length, region);
    return heap.read('float32', region, values.length) as Float32Array;
  });
}

/** The `k` largest values and their indices, the largest first and equal ones in their order. */
export function topK(scores: Values, k = 5): Ranked[] {
  const values = realValues(scores, 'topK');
  checkCount('k', k);
  const count = Math.min(k, values.length);
  if (count === 0) return [];
  const indices = withWorkspace(
    'topK',
    [values.byteLength, count * WORD_BYTES],
    (exports, heap, [input, output]) => {
      heap.write('float32', input, values);
      return exports.topK(values.length, input, count, output)
        ? heap.read('int32', output, count)
        : undefined;
    },
  );
  return Array.from(indices as Int32Array, (index) => ({ index, value: values[index] }));
}

/** The indices of the boxes to keep, the best first. `boxes` has four numbers for each score. */
export function nonMaxSuppression(
  boxes: Values | readonly Elements[],
  scores: Values,
  options?: SuppressionOptions,
): number[] {
  const isNested = Array.isArray(boxes) && boxes.every(isElements);
  const coordinates = realValues(
    isNested ? boxes.flatMap((box) => Array.from(box)) : (boxes as Values),
    'nonMaxSuppression',
  );
  const values = realValues(scores, 'nonMaxSuppression');
  const {
    iouThreshold = 0.5,
    scoreThreshold = -Infinity,
    limit = Infinity,
    format = 'corners',
  } = optionsFrom(options);
  if (coordinates.length !== 4 * values.length) {
    throw invalidInput(
      `${values.length} scores need ${4 * values.length} box coordinates, not ${coordinates.length}`,
    );
  }
  if (!(iouThreshold >= 0 && iouThreshold <= 1))
    throw invalidInput(`iouThreshold is from 0 to 1, not ${iouThreshold}`);
  if (Number.isNaN(Number(scoreThreshold)))
    throw invalidInput(`scoreThreshold is a number, not ${scoreThreshold}`);
  if (format !== 'corners' && format !== 'center')
    throw invalidInput(`format is "corners" or "center", not "${format}"`);
  checkCount('limit', limit);

  const most = Math.min(limit, values.length);
  const sizes = [coordinates.byteLength, values.byteLength, most * WORD_BYTES];
  return withWorkspace(
    'nonMaxSuppression',
    sizes,
    (exports, heap, [boxRegion, scoreRegion, output]) => {
      heap.write('float32', boxRegion, coordinates);
      heap.write('float32', scoreRegion, values);
      const kept = exports.suppress(
        values.length,
        boxRegion,
        scoreRegion,
        most,
        scoreThreshold,
        iouThreshold,
        format === 'center',
        output,
      );
      return kept < 0 ? undefined : Array.from(heap.read('int32', output, kept) as Int32Array);
    },
  );
}
