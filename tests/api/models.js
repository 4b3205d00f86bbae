// The small models that the API's tests use, in Node and in pages.
import { buildOnnx, node, tensor } from '../support/onnx-builder.js';

export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

const floats = (...dims) => ({ type: 'float32', dims });
const scalar = (type) => ({ type, dims: [] });

/** y = x, for any type and declared shape. */
export function identity(type = 'float32', dims = ['n'], [x, y] = ['x', 'y']) {
  return buildOnnx({
    inputs: { [x]: { type, dims } },
    nodes: [node('Identity', x, y)],
    outputs: { [y]: { type, dims } },
  });
}

export const sumAndDifference = buildOnnx({
  inputs: { a: floats('a_length'), b: floats('b_length') },
  nodes: [
    { ...node('Add', ['a', 'b'], 'sum'), name: 'add' },
    { ...node('Sub', ['a', 'b'], 'difference'), name: 'subtract' },
  ],
  outputs: { sum: floats('length'), difference: floats('length') },
  metadata: { author: 'Zoë 🙂', quoted: '"a\\b"\n' },
});

/** With `state: { total: 'before' }`, `doubled` is twice the sum of all that it was fed. */
export const accumulator = buildOnnx({
  inputs: { x: floats(2), before: floats(2) },
  nodes: [node('Add', ['x', 'before'], 'total'), node('Add', ['total', 'total'], 'doubled')],
  outputs: { doubled: floats(2), total: floats(2) },
});

/** y = x + count, by adding 1 that many times. */
export const counter = buildOnnx({
  inputs: { x: floats(1), count: scalar('int64') },
  constants: { one: tensor('float32', [1], [1]) },
  nodes: [
    node('Loop', ['count', '', 'x'], 'y', {
      body: {
        inputs: { i: scalar('int64'), going: scalar('bool'), value: floats(1) },
        nodes: [node('Identity', 'going', 'still_going'), node('Add', ['value', 'one'], 'next')],
        outputs: { still_going: scalar('bool'), next: floats(1) },
      },
    }),
  ],
  outputs: { y: floats(1) },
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
  return buildOnnx({
    inputs: { x: floats('rows', WIDTH) },
    constants: { w: { ...floats(WIDTH, WIDTH), data } },
    nodes: Array.from({ length: layers }, (_, i) => node('MatMul', [name(i), 'w'], name(i + 1))),
    outputs: { y: floats('rows', WIDTH) },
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
  return buildOnnx({
    inputs: { x: floats(4) },
    constants: { w: { ...floats(4), external: { location, offset: 4, length: 16 } } },
    nodes: [node('Add', ['x', 'w'], 'y')],
    outputs: { y: floats(4) },
  });
}

export const EXTERNAL_BYTES = new Uint8Array(Float32Array.of(-1, 10, 20, 30, 40).buffer);

/** sum = tutorial:Custom_Add(a, b) */
export function customAdd({ type = 'float32', attributes } = {}) {
  return buildOnnx({
    inputs: { a: { type, dims: ['a_length'] }, b: { type, dims: ['b_length'] } },
    nodes: [{ ...node('tutorial:Custom_Add', ['a', 'b'], 'sum', attributes), name: 'adder' }],
    outputs: { sum: { type, dims: ['length'] } },
  });
}
