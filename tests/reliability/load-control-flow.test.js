// Seeded programs of nested loops, branches and computed shapes. One model takes many feeds and
// choices of outputs in turn, so that plans are cached, shared and dropped.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { seededRandom } from '../api/models.js';
import { load } from '../api/support.js';
import { buildOnnx, ints, node, ONNX_TYPES, scalar, tensor } from '../support/onnx-builder.js';
import { assertClose, runOracle } from '../support/onnx-oracle.js';

const [FIRST, LAST] = (process.env.GRAPH_SEEDS ?? '1-30').split('-').map(Number);

const vectors = (names) =>
  Object.fromEntries(names.map((name) => [name, { type: 'float32', dims: [`${name}_length`] }]));

/** A graph or a subgraph. Its values are vectors of small whole numbers, never empty. */
class Block {
  nodes = [];

  constructor(program, values, depth) {
    Object.assign(this, { program, values: [...values], depth });
  }

  value = () => this.program.pick(this.values);

  apply(operator, inputs, attributes) {
    return this.applyMany(operator, inputs, attributes, 1)[0];
  }

  applyMany(operator, inputs, attributes, count) {
    const outputs = this.program.names(count);
    this.nodes.push(node(operator, inputs, outputs, attributes));
    return outputs;
  }

  largest = () => this.apply('ReduceMax', this.value(), { keepdims: 0 });

  /** An int64 scalar from 0 to 2: a constant, or from a shape, or from data. */
  count() {
    const source = this.program.pick([
      () => this.program.pick(['two', 'fed']),
      () => this.apply('Size', this.value()),
      () => this.apply('Cast', this.largest(), { to: ONNX_TYPES.int64 }),
    ])();
    return this.apply('Mod', [source, 'three']);
  }

  condition = () => this.apply('Less', [this.count(), 'two']);

  length() {
    return this.apply('Add', [this.count(), 'ones']);
  }

  arithmetic() {
    const sum = this.apply(this.program.pick(['Add', 'Sub']), [this.value(), this.largest()]);
    return [this.apply('Mod', [sum, 'modulus'], { fmod: 1 })];
  }

  negation = () => [this.apply('Neg', this.value())];
  cut = () => [this.apply('Slice', [this.value(), 'zeros', this.length()])];
  join = () => [this.apply('Concat', [this.value(), this.cut()[0]], { axis: 0 })];
  fill = () => [this.apply('Expand', [this.largest(), this.length()])];

  branch() {
    const count = this.program.pick([1, 2]);
    const [then_branch, else_branch] = [0, 1].map(() => {
      const block = new Block(this.program, this.values, this.depth + 1).write();
      return { nodes: block.nodes, outputs: vectors(block.results(count)) };
    });
    return this.applyMany('If', this.condition(), { then_branch, else_branch }, count);
  }

  loop() {
    const [turn, going, ...carried] = this.program.names(this.program.pick([3, 4, 5]));
    const block = new Block(this.program, [...this.values, ...carried, ...carried], this.depth + 1);
    const real = block.apply('Cast', turn, { to: ONNX_TYPES.float32 });
    block.values.push(block.apply('Add', [block.value(), real]));
    block.write();
    const goesOn = this.program.pick([() => block.apply('Identity', going), block.condition])();
    const body = {
      inputs: { [turn]: scalar('int64', 0), [going]: scalar('bool', 1), ...vectors(carried) },
      outputs: { [goesOn]: 'bool', ...vectors(block.results(carried.length)) },
      nodes: block.nodes,
    };
    const trips = this.apply('Add', [this.count(), this.count()]);
    return this.applyMany(
      'Loop',
      [trips, 'yes', ...carried.map(this.value)],
      { body },
      carried.length,
    );
  }

  write() {
    const kinds = ['arithmetic', 'arithmetic', 'negation', 'cut', 'join', 'fill'];
    if (this.depth < 3) kinds.push('branch', 'loop', 'loop');
    for (let left = this.depth ? this.program.pick([0, 1, 3]) : 5; left > 0; left--) {
      const made = this[this.program.pick(kinds)]();
      this.values.push(...made, ...made);
    }
    return this;
  }

  /** Any values at all: also inputs, those of an outer block, and one twice. */
  results(count) {
    return Array.from({ length: count }, () => this.apply('Identity', this.value()));
  }
}

function randomProgram(pick) {
  let next = 0;
  const names = (count) => Array.from({ length: count }, () => `v${next++}`);
  const main = new Block({ pick, names }, ['x', 'state', 'table'], 0).write();
  const outputs = main.results(4);
  const bytes = buildOnnx({
    inputs: { ...vectors(['x', 'state']), fed: scalar('int64', 0) },
    constants: {
      two: scalar('int64', 2),
      three: scalar('int64', 3),
      yes: scalar('bool', 1),
      modulus: scalar('float32', 17),
      zeros: ints(0),
      ones: ints(1),
      table: tensor('float32', [2], [4, -3]),
    },
    nodes: main.nodes,
    outputs: vectors(outputs),
  });
  return { bytes, outputs };
}

test('random control flow matches onnxruntime-web', async (t) => {
  for (let seed = FIRST; seed <= LAST; seed++) {
    const random = seededRandom(seed);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const vector = () => tensor('float32', [pick([1, 2, 3])], () => pick([-2, 0, 1, 2, 3, 7]));
    const { bytes, outputs } = randomProgram(pick);
    const model = await load(t, bytes, { threads: 1, state: { [outputs[0]]: 'state' } });
    let state;
    for (let run = 0; run < 6; run++) {
      const feeds = { x: vector(), fed: scalar('int64', pick([0, 1, 2])) };
      if (run % 4 === 0) feeds.state = vector();
      const expected = await runOracle(bytes, { state, ...feeds });
      const wanted = [...new Set(outputs.map(() => pick(outputs)))];
      const got = model.runSync(feeds, { outputs: wanted });
      assert.deepEqual(Object.keys(got).sort(), wanted.sort());
      for (const name of wanted)
        assertClose(
          got[name],
          expected[name],
          { absolute: 0, relative: 0 },
          `seed ${seed}, run ${run}, ${name}`,
        );
      state = expected[outputs[0]];
    }
    model.dispose();
  }
});
