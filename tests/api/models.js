// The small models that the API's tests use, in Node and in pages.
import { writeOnnx } from '../support/onnx-writer.js';

export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** y = x, for any type and declared shape. */
export function identity(type = 'float32', dims = ['n'], names = ['x', 'y']) {
  return writeOnnx({
    nodes: [{ op: 'Identity', inputs: [names[0]], outputs: [names[1]] }],
    inputs: [{ name: names[0], type, dims }],
    outputs: [{ name: names[1], type, dims }],
  });
}

export const sumAndDifference = writeOnnx({
  nodes: [
    { op: 'Add', name: 'add', inputs: ['a', 'b'], outputs: ['sum'] },
    { op: 'Sub', name: 'subtract', inputs: ['a', 'b'], outputs: ['difference'] },
  ],
  inputs: ['a', 'b'].map((name) => ({ name, dims: [`${name}_length`] })),
  outputs: ['sum', 'difference'].map((name) => ({ name, dims: ['length'] })),
  metadata: { author: 'Zoë 🙂', quoted: '"a\\b"\n' },
});

/** With `state: { total: 'before' }`, `doubled` is twice the sum of all that it was fed. */
export const accumulator = writeOnnx({
  nodes: [
    { op: 'Add', inputs: ['x', 'before'], outputs: ['total'] },
    { op: 'Add', inputs: ['total', 'total'], outputs: ['doubled'] },
  ],
  inputs: ['x', 'before'].map((name) => ({ name, dims: [2] })),
  outputs: ['doubled', 'total'].map((name) => ({ name, dims: [2] })),
});

/** y = x + count, by adding 1 that many times. */
export const counter = writeOnnx({
  nodes: [
    {
      op: 'Loop',
      inputs: ['count', '', 'x'],
      outputs: ['y'],
      attributes: {
        body: {
          nodes: [
            { op: 'Identity', inputs: ['going'], outputs: ['still_going'] },
            { op: 'Add', inputs: ['value', 'one'], outputs: ['next'] },
          ],
          inputs: [
            { name: 'i', type: 'int64', dims: [] },
            { name: 'going', type: 'bool', dims: [] },
            { name: 'value', dims: [1] },
          ],
          outputs: [
            { name: 'still_going', type: 'bool', dims: [] },
            { name: 'next', dims: [1] },
          ],
        },
      },
    },
  ],
  weights: [{ name: 'one', dims: [1], data: [1] }],
  inputs: [
    { name: 'x', dims: [1] },
    { name: 'count', type: 'int64', dims: [] },
  ],
  outputs: [{ name: 'y', dims: [1] }],
});

export const ENDLESS = { x: 0, count: 2n ** 62n };

export const WIDTH = 128;

/**
 * Matrix products with work enough for threads from about 64 rows. Each rotates a row that sums to
 * zero by one place, so the answer is exact and known. No weight is zero, so none can be skipped.
 */
export function rotations(layers) {
  const data = new Float32Array(WIDTH * WIDTH).fill(1);
  for (let i = 0; i < WIDTH; i++) data[i * WIDTH + ((i + 1) % WIDTH)] = 2;
  const name = (layer) => (layer === 0 ? 'x' : layer === layers ? 'y' : `hidden${layer}`);
  return writeOnnx({
    nodes: Array.from({ length: layers }, (_, layer) => ({
      op: 'MatMul',
      inputs: [name(layer), 'w'],
      outputs: [name(layer + 1)],
    })),
    weights: [{ name: 'w', dims: [WIDTH, WIDTH], data }],
    inputs: [{ name: 'x', dims: ['rows', WIDTH] }],
    outputs: [{ name: 'y', dims: ['rows', WIDTH] }],
  });
}

/** Rows of whole numbers that sum to zero, and are small enough to add up exactly. */
export function rowsOf(rows, first = 0) {
  const x = new Float32Array(rows * WIDTH);
  for (let i = 0; i < x.length; i++) x[i] = i % 2 ? -x[i - 1] : 1 + ((first + i) % 9973);
  return x;
}

export function checkRotated(y, x, layers) {
  if (y.length !== x.length) throw new Error(`${y.length} elements, not ${x.length}`);
  for (let i = 0; i < x.length; i++) {
    const moved = i - (i % WIDTH) + ((i + layers) % WIDTH);
    if (y[moved] !== x[i]) throw new Error(`element ${moved} is ${y[moved]}, not ${x[i]}`);
  }
}

/** y = x + w, where the four floats of w are in the file `location`. */
export function withExternalWeights(location) {
  return writeOnnx({
    nodes: [{ op: 'Add', inputs: ['x', 'w'], outputs: ['y'] }],
    weights: [{ name: 'w', dims: [4], external: { location, offset: 4, length: 16 } }],
    inputs: [{ name: 'x', dims: [4] }],
    outputs: [{ name: 'y', dims: [4] }],
  });
}

export const EXTERNAL_BYTES = new Uint8Array(Float32Array.of(-1, 10, 20, 30, 40).buffer);

/** sum = tutorial:Custom_Add(a, b) */
export function customAdd({ type = 'float32', attributes } = {}) {
  const node = { op: 'Custom_Add', domain: 'tutorial', name: 'adder', attributes };
  return writeOnnx({
    nodes: [{ ...node, inputs: ['a', 'b'], outputs: ['sum'] }],
    inputs: ['a', 'b'].map((name) => ({ name, type, dims: [`${name}_length`] })),
    outputs: [{ name: 'sum', type, dims: ['length'] }],
  });
}
