// Random graphs of movements and their neighbours, aimed at the passes that reorder them and at the
// planner's views. Values are reused at random, so many have several readers or are outputs too.
import { float, ints, node, tensor } from '../support/onnx-builder.js';
import { randomTensor } from '../support/onnx-oracle.js';
import { product, range } from './dice.js';

const MOST_ELEMENTS = 6000;

class Chain {
  graph = { inputs: {}, constants: {}, nodes: [], outputs: {} };
  values = [];
  #names = 0;

  constructor(dice) {
    this.dice = dice;
  }

  declare(record, value) {
    const name = `t${this.#names++}`;
    record[name] = value;
    return { name, dims: value.dims };
  }

  input = (dims) => this.declare(this.graph.inputs, randomTensor('float32', dims));
  constant = (value) => this.declare(this.graph.constants, value);
  list = (values) => this.constant(ints(...values));
  axis = (x) => this.dice.int(0, x.dims.length - 1);

  /** Adds a node with an output of each of these shapes. */
  addMany(operator, inputs, shapes, attributes) {
    const outputs = shapes.map((dims) => ({ name: `t${this.#names++}`, dims }));
    const names = (values) => values.map((value) => value?.name ?? '');
    this.graph.nodes.push(node(operator, names(inputs), names(outputs), attributes));
    return outputs;
  }

  add(operator, inputs, dims, attributes) {
    return this.addMany(operator, inputs, [dims], attributes)[0];
  }

  reshape = (x, dims) => this.add('Reshape', [x, this.list(dims)], dims);

  transpose(x, perm) {
    const dims = perm.map((axis) => x.dims[axis]);
    return this.add('Transpose', [x], dims, { perm });
  }

  /** A value with these dims: an old one, a new input, a transposed one or a constant. */
  operand(dims) {
    const old = this.values.filter((value) => `${value.dims}` === `${dims}`);
    if (old.length && this.dice.chance(0.7)) return this.dice.pick(...old);
    if (this.dice.chance(0.3)) return this.constant(randomTensor('float32', dims));
    if (dims.length === 0 || this.dice.chance()) return this.input(dims);
    const perm = this.dice.shuffle(range(dims.length));
    return this.transpose(this.input(perm.map((_, i) => dims[perm.indexOf(i)])), perm);
  }
}

function regroup(dice, dims) {
  const factors = dims.flatMap((dim) => {
    const factor = dice.pick(2, 3, dim);
    return dim % factor ? [dim] : dice.shuffle([factor, dim / factor]);
  });
  const grouped = [];
  for (const factor of factors) {
    const joins = grouped.length >= 6 || (grouped.length > 0 && dice.chance(0.45));
    grouped.push(joins ? grouped.pop() * factor : factor);
  }
  return grouped;
}

// Each takes a value of rank 1 or more, and returns a new one, or nothing if it does not apply.
// None rounds, so that a quantize after them has one right answer.
export const EXACT_STEPS = {
  transpose: (chain, x, dice) => chain.transpose(x, dice.shuffle(range(x.dims.length))),
  reshape: (chain, x, dice) => chain.reshape(x, regroup(dice, x.dims)),
  pool(chain, x, dice) {
    const rank = x.dims.length - 2;
    if (rank < 1 || rank > 3) return;
    const size = dice.pick(1, 3);
    const pads = Array(2 * rank).fill(size >> 1);
    return chain.add('MaxPool', [x], x.dims, { kernel_shape: Array(rank).fill(size), pads });
  },
  shuffle(chain, x, dice) {
    const [[batch, channels, ...rest], groups] = [x.dims, dice.pick(2, 3)];
    if (channels % groups !== 0 || rest.length > 3) return;
    const split = chain.reshape(x, [batch, groups, channels / groups, ...rest]);
    return chain.reshape(chain.transpose(split, [0, 2, 1, ...rest.map((_, i) => i + 3)]), x.dims);
  },
  slice(chain, x, dice) {
    const [axis, step] = [chain.axis(x), dice.pick(1, 1, 2, 3, -1, -2)];
    const length = x.dims[axis];
    const skipped = dice.pick(0, dice.int(0, length - 1));
    const most = Math.ceil((length - skipped) / Math.abs(step));
    const count = dice.pick(most, dice.int(1, most));
    const start = step > 0 ? skipped : length - 1 - skipped;
    const end = start + count * step;
    const lists = [start, end < 0 ? -length - 1 : end, axis, step].map((n) => chain.list([n]));
    return chain.add('Slice', [x, ...lists], x.dims.with(axis, count));
  },
  split(chain, x, dice) {
    const axis = chain.axis(x);
    if (x.dims[axis] < 2) return;
    const first = dice.int(1, x.dims[axis] - 1);
    const sizes = [first, x.dims[axis] - first];
    const shapes = sizes.map((size) => x.dims.with(axis, size));
    const [kept, other] = dice.shuffle(
      chain.addMany('Split', [x, chain.list(sizes)], shapes, { axis }),
    );
    chain.values.push(other);
    return kept;
  },
  concat(chain, x, dice) {
    const axis = chain.axis(x);
    const other = () => chain.operand(x.dims.with(axis, dice.pick(x.dims[axis], 1, 9)));
    const parts = dice.shuffle([x, ...range(dice.int(1, 2)).map(other)]);
    const length = parts.reduce((sum, part) => sum + part.dims[axis], 0);
    return chain.add('Concat', parts, x.dims.with(axis, length), { axis });
  },
  pad(chain, x, dice) {
    const mode = dice.pick('constant', 'constant', 'edge', 'reflect');
    const [begins, ends] = range(2).map(() =>
      x.dims.map((dim) => Number(dim > 1 && dice.chance(0.3))),
    );
    const value = chain.constant(tensor('float32', [], [dice.pick(0, 0.5)]));
    const dims = x.dims.map((dim, i) => dim + begins[i] + ends[i]);
    return chain.add('Pad', [x, chain.list([...begins, ...ends]), value], dims, { mode });
  },
  tile(chain, x, dice) {
    const repeats = x.dims.map(() => dice.pick(1, 1, 2));
    const dims = x.dims.map((dim, i) => dim * repeats[i]);
    return chain.add('Tile', [x, chain.list(repeats)], dims);
  },
  gather(chain, x, dice) {
    const [axis, shape] = [chain.axis(x), dice.dims(dice.int(0, 2), 1, 3)];
    const indices = randomTensor('int64', shape, -x.dims[axis], x.dims[axis]);
    const declared = chain.declare(dice.pick(chain.graph.inputs, chain.graph.constants), indices);
    if (x.dims.length + shape.length > 7) return;
    return chain.add('Gather', [x, declared], x.dims.toSpliced(axis, 1, ...shape), { axis });
  },
  enlarge(chain, x, dice) {
    const dims = x.dims.map((dim) => dim * dice.pick(1, 1, 2));
    return chain.add('Resize', [x, undefined, undefined, chain.list(dims)], dims);
  },
  relu: (chain, x) => chain.add('Relu', [x], x.dims),
  maximum(chain, x, dice) {
    const dims = dice.chance()
      ? x.dims
      : x.dims.map((dim) => dice.pick(1, dim)).slice(chain.axis(x));
    return chain.add('Max', dice.shuffle([x, chain.operand(dims)]), x.dims);
  },
  reduce(chain, x, dice) {
    const axes = [...new Set([chain.axis(x), chain.axis(x)])];
    const keepdims = dice.int(0, 1);
    const dims = x.dims.flatMap((dim, i) => (axes.includes(i) ? Array(keepdims).fill(1) : dim));
    return chain.add('ReduceMax', [x, chain.list(axes)], dims, { keepdims });
  },
  argMax(chain, x, dice) {
    const [axis, keepdims] = [chain.axis(x), dice.int(0, 1)];
    const dims = x.dims.toSpliced(axis, 1, ...Array(keepdims).fill(1));
    return chain.add('Cast', [chain.add('ArgMax', [x], dims, { axis, keepdims })], dims, { to: 1 });
  },
};

// Scales are powers of two, so that every runtime rounds alike.
export function quantizeAndBack(chain, x, dice) {
  const axis = chain.axis(x);
  const shape = dice.chance(0.15) ? [x.dims[axis]] : [];
  const type = dice.pick('int8', 'int8', 'int8', 'uint8');
  const scale = chain.constant(tensor('float32', shape, () => dice.pick(1, 1, 1, 2) / 64));
  const zero = chain.constant(tensor(type, shape, () => dice.pick(6, 6, 6, 100)));
  const q = chain.add('QuantizeLinear', [x, scale, zero], x.dims, { axis });
  return chain.add('DequantizeLinear', [q, scale, zero], x.dims, { axis });
}

export const ROUNDING_STEPS = {
  conv(chain, x, dice) {
    if (x.dims.length < 3 || x.dims.length > 4) return;
    const outputs = dice.pick(1, 4, 10, x.dims[1]);
    const dims = [outputs, x.dims[1], ...x.dims.slice(2).fill(1)];
    const filter = chain.constant(randomTensor('float32', dims, -0.4, 0.4));
    return chain.add('Conv', [x, filter], x.dims.with(1, outputs));
  },
  matmul(chain, x, dice) {
    if (x.dims.length < 2) return;
    const columns = dice.int(1, 6);
    const other = chain.operand([...x.dims.slice(0, -2), x.dims.at(-1), columns]);
    return chain.add('MatMul', [x, other], x.dims.with(-1, columns));
  },
  sum: (chain, x) => chain.add('Sum', [x, chain.operand(x.dims), chain.operand(x.dims)], x.dims),
  softmax: (chain, x) => chain.add('Softmax', [x], x.dims, { axis: chain.axis(x) }),
  normalize(chain, x) {
    const axis = chain.axis(x);
    const scale = chain.constant(randomTensor('float32', x.dims.slice(axis)));
    return chain.add('LayerNormalization', [x, scale], x.dims, { axis, epsilon: float(1) });
  },
  bilinear(chain, x, dice) {
    if (x.dims.length !== 4) return;
    const dims = x.dims.map((dim, i) => dim + (i < 2 ? 0 : dice.int(0, 4)));
    return chain.add('Resize', [x, undefined, undefined, chain.list(dims)], dims, {
      mode: 'linear',
    });
  },
};

/** A graph of about `length` of these steps. */
export function randomChain(dice, steps, length) {
  const chain = new Chain(dice);
  const dims = range(dice.pick(1, 2, 3, 3)).map(() => dice.pick(1, 2, 3, 4, 6));
  // One axis is long enough for its parts to be views.
  let last = chain.input(dims.toSpliced(dice.pick(1, 1, dims.length), 0, dice.pick(6, 18, 24)));
  chain.values.push(last);
  for (let i = 0; i < length || chain.graph.nodes.length === 0; i++) {
    const usable = ({ dims }) => dims.length > 0 && product(dims) <= MOST_ELEMENTS;
    const x = usable(last) && dice.chance(0.85) ? last : dice.pick(...chain.values.filter(usable));
    last = dice.pick(...steps)(chain, x, dice) ?? last;
    chain.values.push(last);
  }
  const read = new Set(chain.graph.nodes.flatMap(({ inputs }) => inputs));
  for (const { name } of chain.values) {
    const isOutput = !read.has(name) || dice.chance(0.05);
    if (isOutput && !chain.graph.inputs[name]) chain.graph.outputs[name] = 'float32';
  }
  return chain.graph;
}
