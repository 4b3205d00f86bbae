// Branches, loops, functions and sequences, against onnxruntime-web.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { buildOnnx, float, ints, node, reference, tensor } from '../support/onnx-builder.js';
import {
  assertClose,
  assertMatchesOracle,
  randomTensor,
  runOnce,
  runOracle,
} from '../support/onnx-oracle.js';

const floats = (...dims) => randomTensor('float32', dims);
const int = (value) => tensor('int64', [], [value]);
const bool = (value) => tensor('bool', [], [value]);
const FLOAT = 'float32';
const SEQUENCE = { sequenceOf: FLOAT };
const LOOP_INPUTS = { i: int(0), go: bool(1) };

/** Runs one loaded model on each of the feeds in turn, twice, so that plans are both made and reused. */
async function assertRunsMatch(graph, allFeeds) {
  const bytes = buildOnnx(graph);
  const model = await loadModel(bytes, { threads: 1 });
  for (const feeds of [...allFeeds, ...allFeeds]) {
    const got = model.runSync(feeds);
    for (const [name, expected] of Object.entries(await runOracle(bytes, feeds))) {
      assertClose(got[name], expected, {}, name);
    }
  }
  model.dispose();
}

describe('nodes out of order', () => {
  test('in a long chain', () => {
    const nodes = Array.from({ length: 2000 }, (_, i) => node('Neg', `x${i}`, `x${i + 1}`));
    return assertMatchesOracle({
      inputs: { x0: floats(3) },
      nodes: nodes.reverse(),
      outputs: { x2000: FLOAT },
    });
  });

  test('before the maker of what only a nested branch reads', () => {
    const branch = (only) => ({ nodes: [only], outputs: { out: FLOAT } });
    const choice = (output, chosen) =>
      node('If', 'c', output, {
        then_branch: branch(chosen),
        else_branch: branch(node('Neg', 'x', 'out')),
      });
    return assertMatchesOracle({
      inputs: { c: bool(1), x: floats(2, 3) },
      nodes: [
        node('Mul', ['picked', 'x'], 'y'),
        choice('picked', choice('out', node('Exp', 'twice', 'out'))),
        node('Add', ['x', 'x'], 'twice'),
      ],
      outputs: { y: FLOAT },
    });
  });
});

describe('If', () => {
  const branch = (nodes, constants) => ({ nodes, constants, outputs: { out: FLOAT } });

  test('nested, with branches of different shapes that use outer values', () => {
    const inner = node('If', 'b', 'out', {
      then_branch: {
        nodes: [node('Concat', ['x', 'twice'], 'joined', { axis: 0 })],
        outputs: { joined: FLOAT },
      },
      else_branch: { nodes: [node('Identity', 'twice', 'same')], outputs: { same: FLOAT } },
    });
    const graph = {
      inputs: { a: bool(0), b: bool(0), x: { type: FLOAT, dims: ['n', 3] } },
      nodes: [
        node('Add', ['x', 'x'], 'twice'),
        node('If', 'a', 'chosen', {
          then_branch: branch([inner]),
          else_branch: branch([node('MatMul', ['x', 'w'], 'out')], { w: floats(3, 5) }),
        }),
        node('Tanh', 'chosen', 'y'),
      ],
      outputs: { y: FLOAT, twice: FLOAT },
    };
    return assertRunsMatch(
      graph,
      [0, 1, 2, 3].map((i) => ({ a: bool(i & 1), b: bool(i >> 1), x: floats(i + 1, 3) })),
    );
  });
});

describe('Loop', () => {
  test('with a count, a condition, a growing value and collected outputs', () => {
    const body = {
      inputs: { ...LOOP_INPUTS, sum: FLOAT, all: FLOAT },
      nodes: [
        node('Add', ['sum', 'x'], 'next'),
        node('Concat', ['all', 'next'], 'longer', { axis: 0 }),
        node('Less', ['i', 'stop'], 'again'),
        node('Neg', 'next', 'each'),
      ],
      outputs: { again: 'bool', next: FLOAT, longer: FLOAT, each: { type: FLOAT, dims: [3] } },
    };
    const graph = {
      inputs: { count: int(0), start: bool(1), stop: int(0), x: floats(3) },
      nodes: [node('Loop', ['count', 'start', 'x', 'x'], ['total', 'joined', 'steps'], { body })],
      outputs: { total: FLOAT, joined: FLOAT, steps: FLOAT },
    };
    const feeds = (count, start, stop) => ({
      count: int(count),
      start: bool(start),
      stop: int(stop),
      x: floats(3),
    });
    return assertRunsMatch(graph, [
      feeds(4, 1, 9),
      feeds(30, 1, 20),
      feeds(0, 1, 9),
      feeds(5, 0, 9),
      feeds(1, 1, 0),
    ]);
  });

  test('nested, swapping its values on each turn', () => {
    const loop = (count, inputs, outputs, body) =>
      node('Loop', [count, '', ...inputs], outputs, { body });
    const inner = {
      inputs: { j: int(0), on: bool(1), p: FLOAT, q: FLOAT },
      nodes: [
        node('Identity', 'on', 'still'),
        node('Identity', 'q', 'first'),
        node('Sub', ['p', 'q'], 'second'),
      ],
      outputs: { still: 'bool', first: FLOAT, second: FLOAT },
    };
    const outer = {
      inputs: { ...LOOP_INPUTS, a: FLOAT, b: FLOAT },
      nodes: [node('Identity', 'go', 'again'), loop('i', ['a', 'b'], ['c', 'd'], inner)],
      outputs: { again: 'bool', d: FLOAT, c: FLOAT },
    };
    return assertMatchesOracle({
      inputs: { x: floats(5), z: floats(5) },
      constants: { count: int(5) },
      nodes: [loop('count', ['x', 'z'], ['y0', 'y1'], outer)],
      outputs: { y0: FLOAT, y1: FLOAT },
    });
  });

  test('collects 20,000 turns in little memory', async () => {
    const body = {
      inputs: LOOP_INPUTS,
      nodes: [node('Mul', ['i', 'i'], 'square')],
      outputs: { go: 'bool', square: 'int64' },
    };
    const model = await loadModel(
      buildOnnx({
        inputs: { count: int(0) },
        nodes: [node('Loop', ['count', ''], 'y', { body })],
        outputs: { y: 'int64' },
      }),
    );
    assertClose(
      model.runSync({ count: int(20000) }).y,
      tensor('int64', [20000], (i) => i * i),
    );
    assert.ok(model.memory.total < 32 << 20);
    model.dispose();
  });
});

test('Scan, along other axes and backwards', () => {
  const body = {
    inputs: { state: FLOAT, a: FLOAT, b: FLOAT },
    nodes: [
      node('Sum', ['state', 'a', 'b'], 'next'),
      node('Mul', ['next', 'a'], 'u'),
      node('Neg', 'next', 'v'),
    ],
    outputs: { next: FLOAT, u: FLOAT, v: FLOAT },
  };
  const attributes = {
    body,
    num_scan_inputs: 2,
    scan_input_axes: [1, -1],
    scan_input_directions: [0, 1],
    scan_output_axes: [2, 0],
    scan_output_directions: [1, 0],
  };
  return assertMatchesOracle({
    inputs: { s: floats(2, 3), x: floats(2, 4, 3), z: floats(2, 3, 4) },
    nodes: [node('Scan', ['s', 'x', 'z'], ['last', 'us', 'vs'], attributes)],
    outputs: { last: FLOAT, us: FLOAT, vs: FLOAT },
  });
});

test('functions, with nested calls, attribute references and defaults', () => {
  const alpha = (name) => ({ alpha: reference(name, float(0)) });
  const functions = [
    {
      operator: 'local:Leak',
      inputs: ['x'],
      outputs: ['y'],
      defaults: { slope: 0.25 },
      nodes: [node('LeakyRelu', 'x', 'y', alpha('slope'))],
    },
    {
      operator: 'local:Block',
      inputs: ['x', 'low'],
      outputs: ['y', 'z'],
      attributes: ['a'],
      nodes: [
        node('local:Leak', 'x', 't', { slope: reference('a', float(0)) }),
        node('Clip', ['t', 'low'], 'y'),
        node('Elu', 'x', 'z', alpha('a')),
      ],
    },
  ];
  return assertMatchesOracle({
    functions,
    inputs: { x: floats(20), low: tensor(FLOAT, [], [-0.1]) },
    nodes: [
      node('local:Leak', 'x', 'a'),
      node('local:Block', ['x', 'low'], ['b', 'c'], { a: 0.5 }),
      node('local:Block', 'x', ['d', 'e'], { a: 0.7 }),
    ],
    outputs: { a: FLOAT, b: FLOAT, c: FLOAT, d: FLOAT, e: FLOAT },
  });
});

describe('sequences', () => {
  test('edits leave the earlier sequence as it was', () => {
    const graph = {
      inputs: { a: floats(2, 1), b: floats(2, 3), c: floats(2, 2), at: int(0) },
      nodes: [
        node('SequenceConstruct', ['a', 'b'], 'two'),
        node('SequenceInsert', ['two', 'c', 'at'], 'three'),
        node('SequenceInsert', ['three', 'a'], 'one_way'),
        node('SequenceInsert', ['three', 'b'], 'other_way'),
        node('SequenceErase', ['one_way', 'at'], 'erased'),
        node('SequenceErase', 'other_way', 'popped'),
        node('SequenceAt', ['three', 'at'], 'item'),
        node('SequenceLength', 'erased', 'length'),
        ...['two', 'one_way', 'other_way', 'erased', 'popped'].map((name, i) =>
          node('ConcatFromSequence', name, `y${i}`, { axis: -1 }),
        ),
      ],
      outputs: {
        item: FLOAT,
        length: 'int64',
        y0: FLOAT,
        y1: FLOAT,
        y2: FLOAT,
        y3: FLOAT,
        y4: FLOAT,
      },
    };
    return assertRunsMatch(
      graph,
      [0, 1, 2, -1, -2].map((at) => ({ ...graph.inputs, at: int(at) })),
    );
  });

  for (const [name, sizes, keepdims] of [
    ['single slices', undefined, 0],
    ['kept axes', undefined, 1],
    ['one size', int(3)],
    ['a list of sizes', ints(4, 0, 3)],
  ]) {
    test(`split by ${name}`, () =>
      assertMatchesOracle({
        inputs: { x: floats(2, 7, 3), at: int(1) },
        constants: { last: int(-1), ...(sizes && { sizes }) },
        nodes: [
          node('SplitToSequence', sizes ? ['x', 'sizes'] : 'x', 'parts', { axis: 1, keepdims }),
          node('SequenceAt', ['parts', 'last'], 'fixed'),
          node('SequenceAt', ['parts', 'at'], 'chosen'),
          node('ConcatFromSequence', 'parts', 'joined', { axis: 1, new_axis: sizes ? 0 : 1 }),
        ],
        outputs: { fixed: FLOAT, chosen: FLOAT, joined: FLOAT },
      }));
  }

  test('carried through a loop, then mapped', () => {
    const body = {
      inputs: { ...LOOP_INPUTS, list: SEQUENCE },
      nodes: [
        node('Gather', ['x', 'i'], 'row'),
        node('SequenceInsert', ['list', 'row'], 'longer'),
        node('Identity', 'go', 'again'),
      ],
      outputs: { again: 'bool', longer: SEQUENCE },
    };
    const scale = {
      inputs: { item: FLOAT, by: FLOAT },
      nodes: [node('Mul', ['item', 'by'], 'scaled')],
      outputs: { scaled: FLOAT },
    };
    return assertMatchesOracle({
      opset: 17,
      inputs: { x: floats(9, 4), factor: floats(4), count: int(7) },
      nodes: [
        node('SequenceEmpty', [], 'empty'),
        node('Loop', ['count', '', 'empty'], 'rows', { body }),
        node('SequenceMap', ['rows', 'factor'], 'mapped', { body: scale }),
        node('ConcatFromSequence', 'mapped', 'y', { axis: 1, new_axis: 1 }),
      ],
      outputs: { y: FLOAT },
    });
  });

  test('a position out of range fails the run', async () => {
    const inputs = { x: floats(2), at: int(1) };
    const nodes = [node('SequenceConstruct', 'x', 'list'), node('SequenceAt', ['list', 'at'], 'y')];
    await assert.rejects(
      runOnce(buildOnnx({ inputs, nodes, outputs: { y: FLOAT } }), inputs),
      /position 1 is outside/,
    );
  });

  test('a number cannot stand for a sequence, nor a sequence for a number', async () => {
    const give = (nodes) => ({ nodes, outputs: { out: 'int64' } });
    const mixed = {
      then_branch: give([node('SequenceEmpty', [], 'out')]),
      else_branch: give([node('Identity', 'n', 'out')]),
    };
    for (const nodes of [
      [node('SequenceLength', 'n', 'y')],
      [node('SequenceEmpty', [], 'list'), node('Add', ['list', 'n'], 'y')],
      [node('If', 'c', 'list', mixed), node('SequenceLength', 'list', 'y')],
    ]) {
      const bytes = buildOnnx({
        inputs: { n: int(0), c: bool(0) },
        nodes,
        outputs: { y: 'int64' },
      });
      await assert.rejects(loadModel(bytes), {
        code: 'invalid-model',
        message: /a sequence|a tensor/,
      });
    }
  });

  test('an optional that a branch may leave empty', async () => {
    const give = (inputs) => ({
      nodes: [node('Optional', inputs, 'out')],
      outputs: { out: FLOAT },
    });
    const get = { nodes: [node('OptionalGetElement', 'maybe', 'out')], outputs: { out: FLOAT } };
    const negate = { nodes: [node('Neg', 'x', 'out')], outputs: { out: FLOAT } };
    const x = tensor(FLOAT, [2], [1, 2]);
    const bytes = buildOnnx({
      inputs: { c: bool(0), x },
      nodes: [
        node('If', 'c', 'maybe', { then_branch: give('x'), else_branch: give([]) }),
        node('OptionalHasElement', 'maybe', 'has'),
        node('If', 'has', 'y', { then_branch: get, else_branch: negate }),
      ],
      outputs: { y: FLOAT },
    });
    assertClose((await runOnce(bytes, { c: bool(1), x })).y, x);
    assertClose((await runOnce(bytes, { c: bool(0), x })).y, tensor(FLOAT, [2], [-1, -2]));
  });
});
