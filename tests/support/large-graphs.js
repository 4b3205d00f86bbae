// ONNX graphs of any size, each extreme in one way. Each takes a count of nodes, parts or ports,
// and gives buildOnnx's argument. Its `inputs` serve as feeds, and `first` is what the first output
// then starts with.
import { ints, node, tensor } from './onnx-builder.js';

const ones = (...dims) => tensor('float32', dims, () => 1);
const list = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const names = (prefix, count) => list(count, (i) => `${prefix}${i}`);
const floats = (outputs) => Object.fromEntries(outputs.map((name) => [name, 'float32']));

/** `link(from, to, index)` gives the `size` nodes that lead from one value to the next. */
function chain(count, size, link, { x = ones(2, 4), constants = {}, first = () => 1 } = {}) {
  const links = Math.floor(count / size);
  return {
    inputs: { v0: x },
    constants,
    nodes: list(links, (i) => link(`v${i}`, `v${i + 1}`, i)).flat(),
    outputs: floats([`v${links}`]),
    first: first(links),
  };
}

function fan(count, join, first) {
  const parts = names('part', count);
  const nodes = [...parts.map((part) => node('Abs', 'x', part)), join(parts)];
  return { inputs: { x: ones(2, 4) }, nodes, outputs: floats(['y']), first };
}

const branch = (operator, from, to) => ({
  nodes: [node(operator, from, to)],
  outputs: floats([to]),
});

export const LARGE_GRAPHS = {
  additions: (count) =>
    chain(count, 1, (from, to) => node('Add', [from, 'v0'], to), { first: (links) => links + 1 }),

  layers: (count) =>
    chain(
      count,
      2,
      (from, to) => [node('MatMul', [from, 'w'], `${to}p`), node('Relu', `${to}p`, to)],
      { constants: { w: tensor('float32', [4, 4], () => 0.25) } },
    ),

  reshapes: (count) =>
    chain(count, 1, (from, to, i) => node('Reshape', [from, `shape${i % 2}`], to), {
      constants: { shape0: ints(8), shape1: ints(4, 2) },
    }),

  transposes: (count) =>
    chain(count, 2, (from, to) => [node('Transpose', from, `${to}t`), node('Abs', `${to}t`, to)]),

  // Each value is a view of the one before.
  slices: (count) =>
    chain(
      count,
      2,
      (from, to) => [
        node('Slice', [from, 'start', 'end'], to),
        node('Split', to, [`${to}a`, `${to}b`], { num_outputs: 2 }),
      ],
      { x: ones(count, 1), constants: { start: ints(1), end: ints(count) } },
    ),

  // Each value is a view of the one after.
  appends: (count) =>
    chain(count, 1, (from, to) => node('Concat', [from, 'v0'], to, { axis: 0 }), { x: ones(1) }),

  concat: (count) => fan(count, (parts) => node('Concat', parts, 'y', { axis: 1 }), 1),

  sum: (count) => fan(count, (parts) => node('Sum', parts, 'y'), count),

  split: (count) => ({
    inputs: { x: ones(2, count) },
    nodes: [
      node('Split', 'x', names('part', count), { axis: 1, num_outputs: count }),
      node('Max', names('part', count), 'y'),
    ],
    outputs: floats(['y']),
    first: 1,
  }),

  ports: (count) => ({
    inputs: Object.fromEntries(names('x', count).map((name) => [name, ones(4)])),
    nodes: list(count, (i) => node('Neg', `x${i}`, `y${i}`)),
    outputs: floats(names('y', count)),
    first: -1,
  }),

  // Each condition is computed, so each If starts a new plan.
  branches: (count) =>
    chain(
      count,
      4,
      (from, to) => [
        node('Greater', [from, 'zero'], `${to}c`),
        node('If', `${to}c`, to, {
          then_branch: branch('Abs', from, `${to}t`),
          else_branch: branch('Neg', from, `${to}e`),
        }),
      ],
      { x: ones(1), constants: { zero: tensor('float32', []) } },
    ),

  // So does each shape that is computed.
  shapes: (count) =>
    chain(
      count,
      2,
      (from, to) => [node('Cast', from, `${to}s`, { to: 7 }), node('Tile', [from, `${to}s`], to)],
      { x: ones(1) },
    ),

  // One plan depends on the values of many inputs.
  fed_shapes: (count) => {
    const graph = chain(count, 1, (from, to, i) => node('Reshape', [from, `shape${i}`], to));
    for (const name of names('shape', count)) graph.inputs[name] = ints(8);
    return graph;
  },
};
