// Seeded graphs of what transformers add to the motifs of random-graph.js.
import { ints, ONNX_TYPES, tensor } from '../support/onnx-builder.js';
import { FloatGraph } from './random-graph.js';

/** Attention as exporters spell it, with any value on the way liable to be an output too. */
class AttentionGraph extends FloatGraph {
  permute(x, perm) {
    const dims = perm.map((axis) => x.dims[axis]);
    return this.emit(dims, 'Transpose', x, { perm });
  }

  regroup(x, dims) {
    return this.emit(dims, 'Reshape', x, ints(...dims));
  }

  /** Now and then by a factor that is negative, or that only looks like one number. */
  scaled(x) {
    if (this.chance(0.6)) return x;
    if (this.chance(0.2)) return this.emit(x.dims, 'Mul', x, this.operand(this.narrowed(x.dims)));
    return this.emit(x.dims, this.pick(['Mul', 'Div']), x, this.pick([0.5, -0.75, 2]));
  }

  /** A shape that broadcasts to `dims`. */
  narrowed(dims) {
    const last = dims.length - 1;
    const result = dims.map((dim, axis) => (this.chance(axis === last ? 0.85 : 0.5) ? dim : 1));
    while (result[0] === 1 && this.chance(0.5)) result.shift();
    return result;
  }

  heads(batch, heads, tokens, size) {
    if (this.chance(0.3)) return this.input([batch, heads, tokens, size]);
    const dims = [batch, tokens, heads * size];
    const weights = this.weights([6, dims[2]], 1, 6);
    const projected = this.emit(dims, 'MatMul', this.input([batch, tokens, 6]), weights);
    const split = this.regroup(this.scaled(projected), [batch, tokens, heads, size]);
    return this.permute(split, [0, 2, 1, 3]);
  }

  /** Keys or values, of which there may be one batch, one head, or a head for each group. */
  shared(batch, groups, repeats, tokens, size) {
    const rows = this.chance(0.15) ? 1 : batch;
    if (this.chance(0.1)) return this.heads(rows, 1, tokens, size);
    const x = this.heads(rows, groups, tokens, size);
    const axis = this.pick([2, 2, 2, 1]);
    const single = this.regroup(x, x.dims.toSpliced(axis, 0, 1));
    const dims = single.dims.with(axis, repeats);
    const repeated = this.emit(dims, 'Expand', single, ints(...dims));
    return this.regroup(repeated, x.dims.with(1, groups * repeats));
  }

  masked(scores) {
    if (this.chance(0.2)) return scores;
    const operands = [scores, this.operand(this.narrowed(scores.dims))];
    if (this.chance(0.3)) operands.reverse();
    return this.emit(scores.dims, this.pick(['Add', 'Add', 'Add', 'Sub']), ...operands);
  }

  withoutNans(x) {
    return this.emit(x.dims, 'Where', this.sketch.ops.IsNaN(x.name), 0, x);
  }

  draw() {
    const [batch, groups, repeats] = [this.int(1, 2), this.int(1, 3), this.int(1, 3)];
    const [queries, keys] = [0, 1].map(() => this.pick([1, 2, 3, 7, 8, 40]));
    const [size, valueSize] = [0, 1].map(() => this.pick([1, 4, 7, 16]));
    const heads = groups * repeats;
    const full = [batch, heads, queries, keys];
    const isFlat = this.chance(0.25);
    const flatten = (x) => {
      if (!isFlat) return x;
      const dims = [batch, heads, ...x.dims.slice(2)];
      const whole = this.emit(dims, 'Expand', x, ints(...dims));
      return this.regroup(whole, [batch * heads, ...dims.slice(2)]);
    };
    const q = flatten(this.scaled(this.heads(batch, heads, queries, size)));
    const k = this.scaled(this.shared(batch, groups, repeats, keys, size));
    const v = flatten(this.scaled(this.shared(batch, groups, repeats, keys, valueSize)));
    const transposed = flatten(this.scaled(this.permute(k, [0, 1, 3, 2])));
    let x = this.scaled(this.emit(q.dims.with(-1, keys), 'MatMul', q, transposed));
    x = this.chance(0.5)
      ? this.masked(x)
      : this.regroup(this.masked(this.regroup(x, full)), x.dims);
    x = this.softmax(this.chance(0.15) ? this.masked(this.scaled(x)) : x);
    if (this.chance(0.25)) x = this.withoutNans(x);
    x = this.scaled(this.emit(x.dims.with(-1, valueSize), 'MatMul', this.scaled(x), v));
    x = this.permute(this.regroup(x, full.with(-1, valueSize)), [0, 2, 1, 3]);
    x = this.regroup(x, [batch, queries, heads * valueSize]);
    return this[this.pick(['product', 'residual', 'concat', 'activation'])](x);
  }
}

/**
 * One dynamically quantized input, and the integer layers that read it. Nothing is quantized after
 * arithmetic, where a difference in rounding would become a whole step.
 */
class DynamicGraph extends FloatGraph {
  bytes(type, dims, reach) {
    return tensor(type, dims, () => this.int(-reach, reach) + (type === 'uint8' ? 128 : 0));
  }

  integerProduct(x, zeroPoint, outputs) {
    const type = this.pick(['int8', 'uint8']);
    const weights = this.bytes(type, [x.dims.at(-1), outputs], 60);
    const offsets = this.bytes(type, this.pick([[], [outputs]]), this.pick([0, 3]));
    const stored = this.chance(0.15) ? this.sketch.feed(weights) : weights;
    const name = this.sketch.ops.MatMulInteger(x.name, stored, zeroPoint, offsets);
    return { name, dims: x.dims.with(-1, outputs), channels: [outputs] };
  }

  integerConvolution(x, zeroPoint, outputs) {
    const group = this.pick([1, x.dims[1]]);
    const reach = this.pick([1, 3]);
    const filters = group > 1 ? group * this.int(1, 2) : outputs;
    const weights = this.bytes('uint8', [filters, x.dims[1] / group, reach, reach], 60);
    const offset = this.bytes('uint8', [], this.pick([0, 3]));
    const attributes = { group, pads: Array(4).fill(reach >> 1) };
    const name = this.sketch.ops.ConvInteger(x.name, weights, zeroPoint, offset, attributes);
    return { name, dims: x.dims.with(1, filters), channels: [filters, 1, 1] };
  }

  layer(stored, scale, zeroPoint) {
    const outputs = this.pick([1, 4, 8, 19, stored.dims.at(-2)]);
    const convolves = stored.dims.length === 4 && this.chance(0.7);
    const sums = this[convolves ? 'integerConvolution' : 'integerProduct'](
      stored,
      zeroPoint,
      outputs,
    );
    if (this.chance(0.05)) this.sketch.output(sums.name, 'int32');
    const { dims, channels } = sums;
    const real = this.emit(dims, 'Cast', sums, { to: ONNX_TYPES.float32 });
    const factorDims = this.pick([[], channels, channels, [dims.at(-2), 1]]);
    const factors = this.floats(factorDims, this.pick([0, -0.01]), 0.01);
    if (this.chance(0.3))
      return this.emit(dims, 'Mul', factors, this.emit(dims, 'Mul', real, scale));
    return this.emit(dims, 'Mul', real, this.emit(factorDims, 'Mul', scale, factors));
  }

  paddedResidual(x) {
    const axis = this.pick([1, x.dims.length - 1, this.axisOf(x)]) % x.dims.length;
    const missing = this.pick([1, 4, x.dims[axis] % 4]);
    if (missing >= x.dims[axis]) return;
    const pads = Array(2 * x.dims.length).fill(0);
    pads[axis + this.pick([0, x.dims.length, x.dims.length])] = missing;
    const inner = this.input(x.dims.with(axis, x.dims[axis] - missing));
    const padded = this.emit(x.dims, 'Pad', inner, ints(...pads), this.pick([0, 0, 0, 1]));
    return this.emit(x.dims, 'Add', x, padded);
  }

  draw() {
    const dims = Array.from({ length: this.int(2, 4) }, () => this.pick([1, 2, 4, 8, 9]));
    const input = this.input(dims);
    const [name, scale, zeroPoint] = this.sketch.applyMany(
      'DynamicQuantizeLinear',
      [input.name],
      {},
      3,
    );
    if (this.chance(0.1)) this.sketch.output(scale);
    const tail = ['broadcast', 'broadcast', 'residual', 'paddedResidual', 'activation', 'reshape'];
    let x;
    for (let layers = this.int(1, 3); layers > 0; layers--) {
      if (x) this.sketch.output(x.name);
      x = this.chance(0.2) ? this.product(input) : this.layer({ name, dims }, scale, zeroPoint);
      for (let left = this.int(0, 4); left > 0; left--) x = this[this.pick(tail)](x) ?? x;
    }
    return x;
  }
}

export const attentionGraph = (seed) => new AttentionGraph(seed).build();
export const dynamicGraph = (seed) => new DynamicGraph(seed).build();
