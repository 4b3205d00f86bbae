// Single operators with random shapes and attributes, against onnxruntime-web.
import { describe, test } from 'node:test';
import { float, ints, tensor } from '../support/onnx-builder.js';
import { assertMatchesOracle, constant, oneNode, randomTensor } from '../support/onnx-oracle.js';
import { forRandomGraphs, range } from './dice.js';

const list = (values) => constant(ints(...values));
const floats = (values) => constant(tensor('float32', [values.length], values));
const data = (dims, type = 'float32') => randomTensor(type, dims, type === 'uint8' ? 0 : -99, 99);
const anyData = (dice, dims) => data(dims, dice.pick('float32', 'uint8', 'int64', 'int32'));
const anyAxis = (dice, rank) => dice.int(-rank, rank - 1);

function windowed(dice) {
  const rank = dice.int(1, 3);
  const kernel_shape = dice.chance() ? Array(rank).fill(dice.int(2, 3)) : dice.dims(rank, 1, 4);
  const dilations = range(rank).map(() => dice.pick(1, 1, 1, 2));
  const lengths = kernel_shape.map(
    (size, i) => size * dilations[i] + dice.int(0, rank === 1 ? 200 : 6),
  );
  const pads = [...kernel_shape, ...kernel_shape].map((size) => dice.int(0, size - 1));
  const strides = dice.dims(rank, 1, 3);
  return {
    dims: [dice.int(1, 2), dice.pick(1, 3, 8, 21, 70), ...lengths],
    attributes: { kernel_shape, dilations, pads, strides, ceil_mode: dice.int(0, 1) },
  };
}

function indexTuples(dice, leading, dims) {
  const index = (i) => dice.int(-dims[i % dims.length], dims[i % dims.length] - 1);
  return tensor('int64', [...leading, dims.length], index);
}

function elementIndices(dice, dims, axis) {
  const shape = dims.map((dim) => dice.int(1, dim));
  return tensor(dice.pick('int32', 'int64'), shape, () => dice.int(-dims[axis], dims[axis] - 1));
}

const reduction = (dice) => dice.pick('none', 'add', 'mul', 'min', 'max');

const CASES = {
  Transpose(dice) {
    const rank = dice.int(1, 5);
    const x = anyData(dice, dice.dims(rank, dice.pick(0, 1, 1), rank < 4 ? 24 : 6));
    return [[x], { perm: dice.chance(0.9) ? dice.shuffle(range(rank)) : undefined }];
  },
  Slice(dice) {
    const dims = dice.dims(dice.int(1, 4), 1, 12);
    const axes = dice.shuffle(range(dims.length)).slice(0, dice.int(1, dims.length));
    const steps = axes.map(() => dice.pick(1, 1, 2, 3, -1, -2, 2 ** 40));
    const starts = steps.map((step) => (dice.chance() ? dice.int(-14, 14) : Math.min(step, 0)));
    const ends = steps.map((step) =>
      dice.chance() ? dice.int(-14, 14) : Math.sign(step) * 2 ** 62,
    );
    return [[anyData(dice, dims), ...[starts, ends, axes, steps].map(list)]];
  },
  Split(dice) {
    const dims = dice.dims(dice.int(1, 4), 1, 6);
    const [axis, sizes] = [dice.int(0, dims.length - 1), dice.dims(dice.int(1, 4), 0, 9)];
    dims[axis] = sizes.reduce((a, b) => a + b);
    const x = anyData(dice, dims);
    const outputs = sizes.map(() => x.type);
    return [[x, list(sizes)], { axis: axis - dice.pick(0, dims.length) }, { outputs }];
  },
  Concat(dice) {
    const dims = dice.dims(dice.int(1, 4), 1, 6);
    const [axis, { type }] = [anyAxis(dice, dims.length), anyData(dice, [])];
    const parts = dice.dims(dice.int(1, 5), 0, 9).map((size) => data(dims.with(axis, size), type));
    return [parts, { axis }];
  },
  Expand(dice) {
    const dims = dice.dims(dice.int(1, 4), 2, 9);
    const some = () => dims.map((dim) => dice.pick(dim, 1)).slice(dice.int(0, dims.length - 1));
    return [[anyData(dice, some()), list(some())]];
  },
  Tile(dice) {
    const rank = dice.int(1, 5);
    return [[anyData(dice, dice.dims(rank, 1, 4)), list(dice.dims(rank, dice.pick(0, 1, 1), 3))]];
  },
  Pad(dice) {
    const dims = dice.dims(dice.int(1, 4), 3, 8);
    const mode = dice.pick('constant', 'reflect', 'edge', 'wrap');
    const lowest = mode === 'constant' ? -1 : 0;
    const pads = [...dims, ...dims].map((dim) => dice.pick(0, dice.int(lowest, dim - 1)));
    const x = anyData(dice, dims);
    return [[x, list(pads), dice.chance() ? data([], x.type) : undefined], { mode }];
  },
  DepthToSpace(dice) {
    const blocksize = dice.int(1, 4);
    const x = data([dice.int(1, 2), blocksize ** 2 * dice.int(1, 5), ...dice.dims(2, 1, 9)]);
    return [[x], { blocksize, mode: dice.pick('DCR', 'CRD') }];
  },
  SpaceToDepth(dice) {
    const blocksize = dice.int(1, 3);
    const lengths = dice.dims(2, 1, 9).map((blocks) => blocks * blocksize);
    return [[data([...dice.dims(2, 1, 3), ...lengths])], { blocksize }];
  },
  Range(dice) {
    const type = dice.pick('float32', 'int32', 'int64');
    const values = [dice.int(-30, 30), dice.int(-30, 30), dice.pick(-7, -1, 1, 2, 5)];
    return [values.map((value) => tensor(type, [], [value]))];
  },
  Gather(dice) {
    const dims = dice.dims(dice.int(1, 4), 1, 7);
    const axis = anyAxis(dice, dims.length);
    const index = () => dice.int(-dims.at(axis), dims.at(axis) - 1);
    const indices = tensor(dice.pick('int32', 'int64'), dice.dims(dice.int(0, 2), 0, 4), index);
    return [[anyData(dice, dims), dice.chance() ? constant(indices) : indices], { axis }];
  },
  GatherElements(dice) {
    const dims = dice.dims(dice.int(1, 4), 1, 7);
    const axis = dice.int(0, dims.length - 1);
    return [[anyData(dice, dims), elementIndices(dice, dims, axis)], { axis }];
  },
  GatherND(dice) {
    const dims = dice.dims(dice.int(2, 4), 1, 5);
    const batch_dims = dice.int(0, dims.length - 1);
    const leading = [...dims.slice(0, batch_dims), ...dice.dims(dice.int(0, 2), 1, 4)];
    const indexed = dims.slice(batch_dims, dice.int(batch_dims + 1, dims.length));
    return [[anyData(dice, dims), indexTuples(dice, leading, indexed)], { batch_dims }];
  },
  ScatterElements(dice) {
    const x = data(dice.dims(dice.int(1, 4), 1, 5), dice.pick('float32', 'int32'));
    const axis = dice.int(0, x.dims.length - 1);
    const indices = elementIndices(dice, x.dims, axis);
    const updates = randomTensor(x.type, indices.dims, -3, 3);
    return [[x, indices, updates], { axis, reduction: reduction(dice) }];
  },
  ScatterND(dice) {
    const x = data(dice.dims(dice.int(1, 4), 1, 5), dice.pick('float32', 'int64'));
    const [width, leading] = [dice.int(1, x.dims.length), dice.dims(dice.int(1, 2), 1, 3)];
    const updates = randomTensor(x.type, [...leading, ...x.dims.slice(width)], -3, 3);
    const indices = indexTuples(dice, leading, x.dims.slice(0, width));
    return [[x, indices, updates], { reduction: reduction(dice) }];
  },
  OneHot(dice) {
    const indices = randomTensor('int64', dice.dims(dice.int(1, 3), 1, 4), -8, 8);
    const inputs = [indices, tensor('int64', [], [dice.int(1, 6)]), data([2])];
    return [inputs, { axis: anyAxis(dice, indices.dims.length + 1) }, { outputs: ['float32'] }];
  },
  ReverseSequence(dice) {
    const [dims, batch_axis] = [dice.dims(dice.int(2, 4), 1, 5), dice.int(0, 1)];
    const lengths = randomTensor('int64', [dims[batch_axis]], 1, dims[1 - batch_axis] + 1);
    return [[anyData(dice, dims), lengths], { batch_axis, time_axis: 1 - batch_axis }];
  },
  NonZero(dice) {
    const dims = dice.dims(dice.int(1, 4), 1, 7);
    const x = randomTensor(dice.pick('int32', 'bool'), dims, 0, dice.pick(1, 2, 2));
    return [[x], {}, { outputs: ['int64'] }];
  },
  Unique(dice) {
    const dims = dice.shuffle([dice.int(1, 12), ...dice.dims(dice.int(0, 2), 1, 2)]);
    const type = dice.pick('float32', 'int64', 'int8');
    const axis = dice.pick(undefined, anyAxis(dice, dims.length));
    const outputs = [type, 'int64', 'int64', 'int64'];
    const x = tensor(type, dims, () => dice.int(-1, 1));
    return [[x], { axis, sorted: dice.int(0, 1) }, { outputs }];
  },
  MaxPool(dice) {
    const { dims, attributes } = windowed(dice);
    const x = data(dims, dice.pick('float32', 'int8', 'uint8'));
    const outputs = x.type === 'float32' && dice.chance(0.3) ? [x.type, 'int64'] : [x.type];
    return [[x], attributes, { outputs }];
  },
  AveragePool(dice) {
    const { dims, attributes } = windowed(dice);
    return [[randomTensor('float32', dims)], { ...attributes, count_include_pad: dice.int(0, 1) }];
  },
  Resize(dice) {
    const mode = dice.pick('nearest', 'linear', 'linear', 'cubic');
    const rank = mode === 'cubic' ? 2 : dice.int(2, 3);
    const dims = [...dice.dims(2, 1, 3), ...dice.dims(rank, 2, 12)];
    const transform = dice.pick(
      'half_pixel',
      'asymmetric',
      'align_corners',
      'half_pixel_symmetric',
    );
    const attributes = {
      mode,
      coordinate_transformation_mode: transform,
      nearest_mode: dice.pick('round_prefer_floor', 'round_prefer_ceil', 'floor', 'ceil'),
      exclude_outside: mode === 'cubic' ? dice.int(0, 1) : 0,
      cubic_coeff_a: float(dice.pick(-0.5, -0.75)),
    };
    const x = randomTensor('float32', dims);
    if (dice.chance()) {
      const sizes = [...dims.slice(0, 2), ...dice.dims(rank, 2, 30)];
      const antialias = Number(mode !== 'nearest' && transform === 'half_pixel' && dice.chance());
      return [[x, undefined, undefined, list(sizes)], { ...attributes, antialias }];
    }
    const scales = range(rank).map(() => dice.pick(1, 1.5, 2, 2, 3, 4));
    return [[x, undefined, floats([1, 1, ...scales])], attributes];
  },
  GridSample(dice) {
    const mode = dice.pick('nearest', 'linear', 'cubic');
    const [batch, rank] = [dice.int(1, 2), mode === 'cubic' ? 2 : dice.int(2, 3)];
    const x = randomTensor('float32', [batch, dice.int(1, 9), ...dice.dims(rank, 2, 6)]);
    const grid = randomTensor('float32', [batch, ...dice.dims(rank, 1, 5), rank], -2.5, 2.5);
    const padding_mode = dice.pick('zeros', 'border', 'reflection');
    return [[x, grid], { mode, padding_mode, align_corners: dice.int(0, 1) }];
  },
  RoiAlign(dice) {
    const x = randomTensor('float32', [2, dice.int(1, 9), ...dice.dims(2, 1, 9)]);
    const count = dice.int(1, 4);
    const regions = tensor('float32', [count, 4], (i) => dice.real(-2, 5) + (i % 4 > 1 ? 7 : 0));
    const attributes = {
      mode: dice.pick('avg', 'max'),
      coordinate_transformation_mode: dice.pick('half_pixel', 'output_half_pixel'),
      output_height: dice.int(1, 4),
      output_width: dice.int(1, 4),
      sampling_ratio: dice.int(0, 3),
      spatial_scale: float(dice.pick(1, 0.5)),
    };
    return [[x, regions, randomTensor('int64', [count], 0, 2)], attributes];
  },
};

describe('movement, indexing and spatial operators', () => {
  for (const [operator, makeCase] of Object.entries(CASES)) {
    const generate = (dice) => oneNode(operator, ...makeCase(dice));
    test(operator, () =>
      forRandomGraphs(operator === 'Resize' ? 150 : 40, generate, (graph) =>
        assertMatchesOracle(graph),
      ),
    );
  }
});
