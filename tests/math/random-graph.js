// Seeded graphs, made of the motifs that the passes look for and of their near misses. Any value may
// be picked up again later or become an output, which is what most often makes a fusion wrong.
import { ints, tensor } from '../support/onnx-builder.js';
import { Sketch } from './sketch.js';

const MOST_ELEMENTS = 12000;
const countOf = (dims) => dims.reduce((count, dim) => count * dim, 1);

/** A value is `{ name, dims }`. Each motif takes one, and returns another unless it does not fit. */
export class FloatGraph {
  sketch = new Sketch();
  values = [];
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  }

  random() {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) / 2 ** 32;
  }

  int = (low, high) => low + Math.floor(this.random() * (high - low + 1));
  pick = (list) => list[this.int(0, list.length - 1)];
  chance = (probability) => this.random() < probability;
  axisOf = (x) => this.int(0, x.dims.length - 1);

  floats(dims, low = -1, high = 1) {
    return tensor('float32', dims, () => low + this.random() * (high - low));
  }

  /** Adds a node whose result has `dims`. */
  emit(dims, operator, ...operands) {
    const name = this.sketch.ops[operator](...operands.map((operand) => operand.name ?? operand));
    return this.keep({ name, dims });
  }

  keep(value) {
    this.values.push(value);
    return value;
  }

  input(dims) {
    return this.keep({ name: this.sketch.feed(this.floats(dims)), dims });
  }

  /** A constant, or now and then an input. */
  operand(dims) {
    return this.chance(0.15) ? this.input(dims) : this.floats(dims);
  }

  weights(dims, _outputAxis, depth) {
    return this.floats(dims, -2 / Math.sqrt(depth), 2 / Math.sqrt(depth));
  }

  /** An earlier value of the same shape, or else a new input. */
  peerOf(x) {
    const peers = this.values.filter((value) => value !== x && `${value.dims}` === `${x.dims}`);
    return peers.length ? this.pick(peers) : this.input(x.dims);
  }

  // ---- Layers ----

  stride() {
    return this.pick([1, 1, 1, 2]);
  }

  convolution(x) {
    if (x.dims.length < 3 || x.dims.length > 4) return;
    const [batch, channels, ...sizes] = x.dims;
    const group = this.pick([1, 1, channels, channels % 2 ? 1 : 2]);
    const outputs =
      group * (group > 1 ? this.pick([1, 1, 2]) : this.pick([channels, channels, 3, 8, 17]));
    const reach = this.pick([1, 1, 3, 3, 2]);
    const kernel = sizes.map((size) => Math.min(reach, size));
    const stride = this.stride(channels / group, reach);
    const isSame = this.chance(0.6);
    const pads = [...kernel, ...kernel].map((size) => (isSame ? size >> 1 : this.int(0, size - 1)));
    const dims = sizes.map(
      (size, i) => 1 + Math.floor((size + pads[i] + pads[i + sizes.length] - kernel[i]) / stride),
    );
    const filter = [outputs, channels / group, ...kernel];
    const operands = [x, this.weights(filter, 0, countOf(filter.slice(1)))];
    if (this.chance(0.6)) operands.push(this.floats([outputs]));
    return this.emit([batch, outputs, ...dims], 'Conv', ...operands, {
      group,
      pads,
      strides: sizes.map(() => stride),
    });
  }

  transposedConvolution(x) {
    if (x.dims.length !== 4) return;
    const [reach, stride, outputs] = [this.int(2, 3), 2, this.pick([1, 4, 7])];
    const sizes = x.dims.slice(2).map((size) => (size - 1) * stride + reach);
    const filter = this.weights([x.dims[1], outputs, reach, reach], 1, x.dims[1]);
    return this.emit(
      [x.dims[0], outputs, ...sizes],
      'ConvTranspose',
      x,
      filter,
      this.floats([outputs]),
      { strides: [stride, stride] },
    );
  }

  classifier(x) {
    const [rows, depth, outputs] = [x.dims[0], countOf(x.dims.slice(1)), this.pick([1, 10])];
    if (depth > 1000) return;
    const flat = this.emit([rows, depth], 'Flatten', x);
    return this.emit(
      [rows, outputs],
      'Gemm',
      flat,
      this.weights([outputs, depth], 0, depth),
      this.floats([outputs]),
      { transB: 1 },
    );
  }

  product(x) {
    const depth = x.dims.at(-1);
    const outputs = this.pick([depth, depth, 1, 5, 16]);
    return this.emit(
      x.dims.with(-1, outputs),
      'MatMul',
      x,
      this.weights([depth, outputs], 1, depth),
    );
  }

  gram(x) {
    if (x.dims.length < 2) return;
    const rank = x.dims.length;
    const perm = [...x.dims.keys()].with(-1, rank - 2).with(-2, rank - 1);
    const other = this.emit(
      perm.map((axis) => x.dims[axis]),
      'Transpose',
      this.peerOf(x),
      { perm },
    );
    const dims = x.dims.with(-1, x.dims.at(-2));
    const scores = this.emit(dims, 'Div', this.emit(dims, 'MatMul', x, other), x.dims.at(-1));
    if (this.chance(0.3)) return scores;
    const masked = this.chance(0.5) ? this.broadcast(scores) : scores;
    return this.emit(x.dims, 'MatMul', this.softmax(masked), this.peerOf(x));
  }

  pool(x) {
    if (x.dims.length !== 4 || Math.min(x.dims[2], x.dims[3]) < 2) return;
    const dims = x.dims.map((dim, axis) => (axis < 2 ? dim : dim >> 1));
    return this.emit(dims, this.pick(['MaxPool', 'AveragePool']), x, {
      kernel_shape: [2, 2],
      strides: [2, 2],
    });
  }

  batchNorm(x) {
    if (x.dims.length < 2) return;
    const [scale, bias, mean] = [0, 1, 2].map(() => this.floats([x.dims[1]]));
    return this.emit(
      x.dims,
      'BatchNormalization',
      x,
      scale,
      bias,
      mean,
      this.floats([x.dims[1]], 0.5, 2),
    );
  }

  // ---- Arithmetic ----

  broadcast(x) {
    const kept = this.pick([1, x.dims.length - 1, this.axisOf(x), -1]);
    const dims = x.dims.map((dim, axis) => (axis === kept || this.chance(0.1) ? dim : 1));
    while (dims[0] === 1 && this.chance(0.6)) dims.shift();
    const operator = this.pick(['Add', 'Add', 'Mul', 'Mul', 'Sub', 'Max', 'PRelu']);
    const operands = [x, this.operand(dims)];
    if (operator !== 'PRelu' && this.chance(0.4)) operands.reverse();
    return this.emit(x.dims, operator, ...operands);
  }

  residual(x) {
    const operands = [x, this.chance(0.1) ? x : this.peerOf(x)];
    if (this.chance(0.5)) operands.reverse();
    if (this.chance(0.1)) return this.emit(x.dims, 'Sum', ...operands, this.peerOf(x));
    return this.emit(x.dims, this.pick(['Add', 'Add', 'Add', 'Sub', 'Mul']), ...operands);
  }

  activation(x) {
    if (this.chance(0.2))
      return this.emit(x.dims, 'Clip', x, this.pick([-1, 0, 0.25]), this.pick([0.5, 6]));
    return this.emit(
      x.dims,
      this.pick(['Relu', 'Relu', 'LeakyRelu', 'Sigmoid', 'Tanh', 'HardSwish', 'Neg']),
      x,
    );
  }

  gated(x) {
    const apply = (...node) => this.emit(x.dims, ...node);
    const gate = this.pick([
      () => apply('Sigmoid', x),
      () => apply('Div', apply('Clip', apply('Add', x, 3), 0, 6), this.pick([6, 6, 5])),
      () => apply('Mul', apply('Add', apply('Erf', apply('Div', x, Math.SQRT2)), 1), 0.5),
    ])();
    return apply('Mul', this.chance(0.8) ? x : this.peerOf(x), gate);
  }

  reduction(
    x,
    operator = this.pick(['ReduceMean', 'ReduceMax']),
    axes = [this.axisOf(x), this.axisOf(x)],
  ) {
    return this.emit(
      x.dims.map((dim, axis) => (axes.includes(axis) ? 1 : dim)),
      operator,
      x,
      ints(...new Set(axes)),
    );
  }

  excitation(x) {
    return this.emit(x.dims, 'Mul', x, this.activation(this.reduction(x)));
  }

  norm(x) {
    const axes = [this.axisOf(x), this.axisOf(x)];
    const centered = this.chance(0.7)
      ? this.emit(x.dims, 'Sub', x, this.reduction(x, 'ReduceMean', axes))
      : x;
    const variance = this.reduction(this.emit(x.dims, 'Pow', centered, 2), 'ReduceMean', axes);
    const deviation = this.emit(
      variance.dims,
      'Sqrt',
      this.emit(variance.dims, 'Add', variance, 0.1),
    );
    return this.emit(x.dims, 'Div', centered, deviation);
  }

  softmax(x) {
    return this.emit(x.dims, 'Softmax', x, { axis: this.pick([-1, -1, this.axisOf(x)]) });
  }

  // ---- Movement ----

  pad(x) {
    const mode = this.pick(['constant', 'constant', 'constant', 'edge']);
    const first = this.pick([2, 2, 1, 0]);
    const pads = [...x.dims.keys(), ...x.dims.keys()].map((axis) =>
      axis >= first ? this.int(0, 1) : 0,
    );
    const dims = x.dims.map((dim, axis) => dim + pads[axis] + pads[axis + x.dims.length]);
    return this.emit(dims, 'Pad', x, ints(...pads), this.pick([0, 0, 0.5]), { mode });
  }

  transpose(x) {
    const perm = [];
    for (const axis of x.dims.keys()) perm.splice(this.int(0, axis), 0, axis);
    return this.emit(
      perm.map((axis) => x.dims[axis]),
      'Transpose',
      x,
      { perm },
    );
  }

  reshape(x) {
    const axis = this.axisOf(x);
    const dim = x.dims[axis];
    const factor = this.pick([2, 3]);
    const splits = x.dims.length < 5 && (this.chance(0.5) || axis === x.dims.length - 1);
    const parts = dim % factor ? [1, dim] : [factor, dim / factor];
    const dims = splits
      ? x.dims.toSpliced(axis, 1, ...parts)
      : x.dims.toSpliced(axis, 2, countOf(x.dims.slice(axis, axis + 2)));
    return this.emit(dims, 'Reshape', x, ints(...dims));
  }

  shuffle(x) {
    if (x.dims.length !== 4 || x.dims[1] % 2) return;
    const grouped = x.dims.toSpliced(1, 1, 2, x.dims[1] / 2);
    const perm = [0, 2, 1, 3, 4];
    const swapped = this.emit(
      perm.map((axis) => grouped[axis]),
      'Transpose',
      this.emit(grouped, 'Reshape', x, ints(...grouped)),
      { perm },
    );
    return this.emit(x.dims, 'Reshape', swapped, ints(...x.dims));
  }

  split(x) {
    const axis = this.pick([Math.min(1, x.dims.length - 1), this.axisOf(x)]);
    if (x.dims[axis] < 2) return;
    const first = this.pick([x.dims[axis] >> 1, this.int(1, x.dims[axis] - 1)]);
    const sizes = [first, x.dims[axis] - first];
    const names = this.sketch.applyMany('Split', [x.name, ints(...sizes)], { axis }, 2);
    const parts = names.map((name, i) => this.keep({ name, dims: x.dims.with(axis, sizes[i]) }));
    if (this.chance(0.4)) return this.pick(parts);
    return this.emit(x.dims, 'Concat', parts[1], this.activation(parts[0]), { axis });
  }

  slice(x) {
    const axis = this.axisOf(x);
    const [start, step] = [this.int(0, x.dims[axis] >> 1), this.pick([1, 1, 2])];
    const dims = x.dims.with(axis, Math.ceil((x.dims[axis] - start) / step));
    return this.emit(dims, 'Slice', x, ints(start), ints(x.dims[axis]), ints(axis), ints(step));
  }

  gather(x) {
    const axis = this.axisOf(x);
    const indices = Array.from({ length: this.int(1, 5) }, () =>
      this.int(-x.dims[axis], x.dims[axis] - 1),
    );
    return this.emit(x.dims.with(axis, indices.length), 'Gather', x, ints(...indices), { axis });
  }

  upsample(x) {
    if (x.dims.length !== 4) return;
    const scales = tensor('float32', [4], [1, 1, 2, 2]);
    return this.emit(
      x.dims.map((dim, axis) => dim * scales.data[axis]),
      'Resize',
      x,
      '',
      scales,
      { mode: this.pick(['nearest', 'linear']) },
    );
  }

  concat(x) {
    const axis = this.pick([Math.min(1, x.dims.length - 1), this.axisOf(x)]);
    const other = this.chance(0.15) ? x : this.peerOf(x);
    return this.emit(x.dims.with(axis, 2 * x.dims[axis]), 'Concat', x, other, { axis });
  }

  // ---- The whole graph ----

  layers = [
    ...Array(6).fill('convolution'),
    'product',
    'product',
    'transposedConvolution',
    'classifier',
  ];
  movements = [
    'pad',
    'pad',
    'transpose',
    'reshape',
    'shuffle',
    'split',
    'slice',
    'concat',
    'pool',
    'gather',
    'upsample',
  ];
  arithmetic = [
    'batchNorm',
    'broadcast',
    'broadcast',
    'residual',
    'residual',
    'activation',
    'activation',
    'gated',
    'excitation',
    'norm',
    'softmax',
    'gram',
  ];

  /** What the next motif sees of one's result. */
  settle(value) {
    return value;
  }

  /** Returns the last value. */
  draw() {
    let x = this.settle(
      this.input([
        this.pick([1, 1, 2]),
        this.pick([3, 4, 8, 16]),
        this.int(1, this.pick([10, 10, 24])),
        this.int(1, this.pick([10, 10, 24])),
      ]),
    );
    for (let left = this.int(4, 14); left > 0 && countOf(x.dims) < MOST_ELEMENTS; left--) {
      if (this.chance(0.08)) {
        this.sketch.output(x.name);
        x = this.pick(this.values.filter((value) => value.dims.length > 0));
      }
      const motif = this.pick(
        this.pick([this.layers, this.movements, this.arithmetic, this.arithmetic]),
      );
      x = this.settle(this[motif](x) ?? x);
    }
    return x;
  }

  build() {
    this.sketch.output(this.activation(this.draw()).name);
    for (const { name } of this.values) if (this.chance(0.06)) this.sketch.output(name);
    for (const name of Object.keys(this.sketch.graph.inputs))
      delete this.sketch.graph.outputs[name];
    return this.sketch;
  }
}

/**
 * Motifs between quantize and dequantize pairs. Every number is a short binary fraction, so float
 * and integer arithmetic are both exact, ties are frequent, and the answers must be equal.
 */
class QuantizedGraph extends FloatGraph {
  arithmetic = ['broadcast', 'residual', 'residual', 'activation', 'activation'];

  floats(dims) {
    return tensor('float32', dims, () => this.int(-16, 16) / 16);
  }

  stored(type, dims, reach) {
    return tensor(type, dims, () => this.int(-reach, reach) + (type === 'uint8' ? 128 : 0));
  }

  weights(dims, axis) {
    const type = this.pick(['int8', 'int8', 'uint8']);
    const scaleDims = this.chance(0.5) ? [dims[axis]] : [];
    const scales = tensor('float32', scaleDims, () => this.pick([1, 2, 3]) / 64);
    const zeroPoints = this.stored(type, scaleDims, this.pick([0, 0, 3]));
    return this.sketch.ops.DequantizeLinear(this.stored(type, dims, 12), scales, zeroPoints, {
      axis,
    });
  }

  activation(x) {
    if (this.chance(0.3))
      return this.emit(x.dims, 'Clip', x, this.pick([-1, 0, 0.25]), this.pick([0.5, 6]));
    if (this.chance(0.2)) return this.emit(x.dims, 'LeakyRelu', x, { alpha: 0.25 });
    return this.emit(x.dims, this.pick(['Relu', 'Relu', 'Neg', 'Abs']), x);
  }

  // A stride keeps deep float convolutions from Winograd's transform, which rounds.
  stride(inputs, reach) {
    return inputs > 3 && reach > 1 ? 2 : super.stride();
  }

  #quantization = [];

  settle(value) {
    const x = this.chance(0.2) ? this.activation(value) : value;
    if (!this.#quantization.length || this.chance(0.5)) {
      const scale = this.pick([1, 1, 1, 1, 1, -1]) / this.pick([8, 16, 32]);
      this.#quantization = [
        scale,
        this.stored(this.pick(['int8', 'uint8']), [], this.pick([0, 40, 127])),
      ];
    }
    const stored = this.sketch.ops.QuantizeLinear(x.name, ...this.#quantization);
    if (this.chance(0.05)) this.sketch.output(stored, this.#quantization[1].type);
    return this.emit(x.dims, 'DequantizeLinear', stored, ...this.#quantization);
  }
}

export const floatGraph = (seed) => new FloatGraph(seed).build();
export const quantizedGraph = (seed) => new QuantizedGraph(seed).build();
