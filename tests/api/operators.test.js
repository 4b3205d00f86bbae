import assert from 'node:assert/strict';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { loadModel, Tensor } from '../../dist/index.js';
import { make, ROOT, runProgram } from '../support/environment.js';
import { buildOnnx, node, tensor } from '../support/onnx-builder.js';
import { customAdd, sumAndDifference } from './models.js';
import { failure, load, temporaryFolder } from './support.js';

const KEY = 'tutorial:Custom_Add';
const FEEDS = { a: [1, 2], b: [10, 20] };

const adder = {
  infer: ([a]) => [a],
  run([a, b], [sum]) {
    for (let i = 0; i < sum.data.length; i++) sum.data[i] = a.data[i] + b.data[i];
  },
};

const loadWith = (t, changes, bytes = customAdd()) =>
  load(t, bytes, { operators: { [KEY]: { ...adder, ...changes } } });

const sumOf = (model, feeds = FEEDS) => [...model.runSync(feeds).sum.data];

describe('operators in JavaScript', () => {
  test('one that is not registered is listed as unsupported', async () => {
    await assert.rejects(loadModel(customAdd()), failure('unsupported', /Custom_Add/));
    await assert.rejects(
      loadModel(customAdd(), { operators: { [KEY]: {} } }),
      failure('invalid-input', /infer and run/),
    );
  });

  test('infer runs again only when shapes change', async (t) => {
    const infer = t.mock.fn(adder.infer);
    const model = await loadWith(t, { infer });
    assert.deepEqual(sumOf(model), [11, 22]);
    const calls = infer.mock.callCount();
    assert.deepEqual(sumOf(model, { a: [3, 4], b: [1, 1] }), [4, 5]);
    assert.equal(infer.mock.callCount(), calls);
    assert.deepEqual(sumOf(model, { a: [1, 2, 3], b: [1, 1, 1] }), [2, 3, 4]);
    assert.deepEqual(infer.mock.calls.at(-1).arguments[0][1], { type: 'float32', dims: [3] });
  });

  test('attributes arrive parsed, at any length', async (t) => {
    const attributes = {
      rate: 0.5,
      rates: [1.5, -2],
      label: 'é'.repeat(9000),
      labels: ['a', ''],
      huge: 2n ** 60n,
      axis: -3,
      many: Array.from({ length: 5000 }, (_, i) => i),
      table: tensor('int32', [2, 1], [7, 8]),
    };
    const run = t.mock.fn(adder.run);
    sumOf(await loadWith(t, { run }, customAdd({ attributes })));
    const expected = { ...attributes, table: new Tensor('int32', [7, 8], [2, 1]) };
    assert.deepEqual(run.mock.calls[0].arguments[2], expected);
  });

  test('absent inputs, and outputs of several types', async (t) => {
    const bytes = buildOnnx({
      inputs: { x: { type: 'float32', dims: ['n'] } },
      nodes: [node('Größe', ['x', '', 'x'], ['count', 'absent'])],
      outputs: { count: 'int64', absent: 'bool' },
    });
    const Größe = {
      infer: () => [
        { type: 'int64', dims: [] },
        { type: 'bool', dims: [3] },
      ],
      run(inputs, [count, absent]) {
        count.data[0] = BigInt(inputs[0].size);
        absent.data.set(inputs.map((input) => input === undefined));
      },
    };
    const { count, absent } = (await load(t, bytes, { operators: { Größe } })).runSync([5, 5]);
    assert.deepEqual([count.data[0], ...absent.data], [2n, 0, 1, 0]);
  });

  test('types choose among registrations', async (t) => {
    const zeros = { ...adder, types: ['int32'], run() {} };
    const operators = { [KEY]: [zeros, { ...adder, types: ['float32'] }] };
    const sumAs = async (type) => sumOf(await load(t, customAdd({ type }), { operators }));
    assert.deepEqual(await sumAs('float32'), [11, 22]);
    assert.deepEqual(await sumAs('int32'), [0, 0]);
    await assert.rejects(sumAs('uint8'), failure('unsupported', /Custom_Add/));
  });

  test('a registration overrides a built-in operator of its types', async (t) => {
    const differenceWith = async (types) => {
      const model = await load(t, sumAndDifference, { operators: { Sub: { ...adder, types } } });
      return [...model.runSync(FEEDS).difference.data];
    };
    assert.deepEqual(await differenceWith(['float32']), [11, 22]);
    assert.deepEqual(await differenceWith(['int32']), [-9, -18]);
  });

  test('what it throws is the cause, and the model stays usable', async (t) => {
    for (const name of ['infer', 'run']) {
      const cause = new RangeError('no');
      const flaky = t.mock.fn(adder[name]);
      flaky.mock.mockImplementationOnce(() => {
        throw cause;
      });
      const model = await loadWith(t, { [name]: flaky });
      await assert.rejects(model.run(FEEDS), {
        ...failure('operator-failed', /adder.*no$/s),
        cause,
      });
      assert.deepEqual(sumOf(model), [11, 22]);
    }
  });

  test('a wrong answer from infer or run is an error', async (t) => {
    const shapes = [undefined, [], [{ type: 'text', dims: [1] }], [{ type: 'int8', dims: [-1] }]];
    const mistakes = [
      ...shapes.map((outputs) => ({ infer: () => outputs })),
      { run: async () => {} },
      { run: (_, [sum]) => structuredClone(0, { transfer: [sum.data.buffer] }) },
    ];
    for (const mistake of mistakes) {
      await assert.rejects((await loadWith(t, mistake)).run(FEEDS), failure('operator-failed'));
    }
    const huge = await loadWith(t, {
      infer: () => [{ type: 'float32', dims: [2 ** 30, 2 ** 30] }],
    });
    await assert.rejects(huge.run(FEEDS), { name: 'LanewiseError' });
  });

  test('arrays that it keeps or spoils do not reach the model', async (t) => {
    const kept = [];
    const run = (inputs, outputs) => {
      for (const { data } of kept) data.fill(-1);
      adder.run(inputs, outputs);
      kept.push(...inputs, ...outputs);
    };
    const model = await loadWith(t, { run });
    for (let i = 0; i < 3; i++) assert.deepEqual(sumOf(model), [11, 22]);
  });

  test('it cannot re-enter its model, but may dispose of it', async (t) => {
    let action = () => model.runSync(FEEDS);
    const model = await loadWith(t, { run: () => action() });
    assert.throws(() => model.runSync(FEEDS), failure('operator-failed', /in flight/));
    action = () => model.dispose();
    assert.throws(() => model.runSync(FEEDS), failure('disposed'));
  });
});

describe('the examples in docs/custom-operators.md', async () => {
  const page = await readFile(join(ROOT, 'docs/custom-operators.md'), 'utf8');
  const example = (language) => page.match(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's'))[1];
  const bytes = customAdd({ attributes: { bias: 0.5 } });

  test('in JavaScript', async (t) => {
    const cwd = await temporaryFolder(t);
    await mkdir(join(cwd, 'node_modules'));
    await symlink(ROOT, join(cwd, 'node_modules/lanewise'));
    await writeFile(join(cwd, 'add.onnx'), bytes);
    await writeFile(join(cwd, 'example.mjs'), example('js'));
    assert.equal(await runProgram(process.execPath, ['example.mjs'], { cwd }), '11.5,22.5\n');
  });

  test('in C', async (t) => {
    const folder = await temporaryFolder(t);
    const [source, wasm] = [join(folder, 'custom_add.c'), join(folder, 'lanewise-relaxed.wasm')];
    // One more line gives the test a way to trap.
    await writeFile(
      source,
      example('c').replace('size_t count = 1;', '$& if (a[0] < 0) __builtin_trap();'),
    );
    await make(wasm, `OPERATORS=${source}`, `CUSTOM_FOLDER=${folder}`);
    const model = await load(t, bytes, { wasm, worker: true });
    assert.deepEqual([...(await model.run(FEEDS)).sum.data], [11.5, 22.5]);
    await assert.rejects(
      model.run({ a: [1], b: [1, 2] }),
      failure('operator-failed', /shapes differ/),
    );
    assert.deepEqual([...(await model.run({ a: [1], b: [2] })).sum.data], [3.5]);
    const crash = failure('operator-failed', /(?=.*"adder")(?=.*loaded again)/s);
    for (const a of [-1, 1]) await assert.rejects(model.run({ a, b: 1 }), crash);
  });
});
