// Each test has a process of its own, so that its resident size means something.
import assert from 'node:assert/strict';
import { open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildOnnx, node } from '../support/onnx-builder.js';
import { assertFlat, inOwnProcess, temporaryFolder } from './support.js';

test('memory is flat over 100,000 runs and 10,000 changes of shape', async () => {
  const { sizes, totals } = await inOwnProcess(async ({ loadModel, sumAndDifference }) => {
    const model = await loadModel(sumAndDifference);
    const values = new Float32Array(1000);
    const [sizes, totals] = [[], []];
    for (let run = 0; run < 100_000; run++) {
      const a = values.subarray(Math.floor(run / 10) % values.length);
      await model.run({ a, b: a });
      if (run % 1000) continue;
      sizes.push(process.memoryUsage.rss());
      totals.push(model.memory.total);
    }
    return { sizes, totals };
  });
  assertFlat(sizes);
  assert.equal(totals.at(-1), totals[20]);
});

test('memory is flat over 1,000 loads and disposals', async () => {
  const sizes = await inOwnProcess(async (all) => {
    const { loadRepeatedly } = await import('./scenarios.js');
    const sizes = [];
    for (let batch = 0; batch < 20; batch++) {
      await loadRepeatedly(all, { loads: 50 });
      sizes.push(process.memoryUsage.rss());
    }
    return sizes;
  });
  assertFlat(sizes);
});

const skip = !process.env.LANEWISE_LARGE && 'it takes 3 GB of memory: set LANEWISE_LARGE=1';

test('a model with 3 GB of external weights loads and runs', { skip }, async (t) => {
  const folder = await temporaryFolder(t);
  const [tables, rows, columns] = [12, 2 ** 16, 1024];
  const length = rows * columns * 4;
  const names = Array.from({ length: tables }, (_, i) => `table${i}`);
  const table = (i) => ({
    type: 'float32',
    dims: [rows, columns],
    external: { location: 'weights.bin', offset: i * length, length },
  });
  const bytes = buildOnnx({
    inputs: { row: { type: 'int32', dims: [] } },
    constants: Object.fromEntries(names.map((name, i) => [name, table(i)])),
    nodes: names.map((name) => node('Gather', [name, 'row'], `${name}_row`)),
    outputs: Object.fromEntries(names.map((name) => [`${name}_row`, 'float32'])),
  });
  await writeFile(join(folder, 'model.onnx'), bytes);
  // The file is sparse: each table is zeros but for its last element.
  const file = await open(join(folder, 'weights.bin'), 'w');
  for (let i = 1; i <= tables; i++) await file.write(Float32Array.of(i), 0, 4, i * length - 4);
  await file.close();

  const script = async ({ loadModel }, path) => {
    const model = await loadModel(path);
    const last = Object.values(await model.run(-1)).map(({ data }) => data.at(-1));
    return { last, total: model.memory.total };
  };
  const { last, total } = await inOwnProcess(script, { argument: join(folder, 'model.onnx') });
  assert.deepEqual(
    last,
    names.map((_, i) => i + 1),
  );
  assert.ok(total > tables * length && total < 1.1 * tables * length);
});
