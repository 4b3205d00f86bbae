// Damaged models against the wasm build, whose size_t has 32 bits where the native fuzzer's has 64.
// LANEWISE_MUTATIONS sets how many are made from each valid model; from 100, every extreme is tried.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { LanewiseError, loadModel } from '../../dist/index.js';
import { ARRAY_CLASSES } from '../support/compare.js';
import { runPython } from '../support/environment.js';
import { scratchFolder } from '../support/scratch.js';

const MUTATIONS = Number(process.env.LANEWISE_MUTATIONS ?? 2);
const MAX_MEMORY = 16 << 20;
// A valid model may well loop for ever.
const PATIENCE_MS = 200;

const folder = scratchFolder();
await runPython(['tests/fuzz/seeds.py', folder]);

const EDGES = [0, 1, -1, 2 ** 16, 2 ** 16 + 1, 2 ** 30, 2 ** 31 - 1, -(2 ** 31)];
const word = fc.constantFrom(...EDGES).map((value) => new Uint8Array(Int32Array.of(value).buffer));
const byte = fc.integer({ min: 0, max: 255 }).map((value) => Uint8Array.of(value));
const smallByte = fc.integer({ min: 0, max: 9 }).map((value) => Uint8Array.of(value));
const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.oneof(word, byte, smallByte)), {
  minLength: 1,
  maxLength: 3,
});

function mutate(original, changes) {
  const bytes = Uint8Array.from(original);
  for (const [place, patch] of changes)
    bytes.set(patch, (place % Math.floor(bytes.length / patch.length)) * patch.length);
  return bytes;
}

function zerosFor({ type, dims: declared }) {
  const dims = declared.map((dim) => (typeof dim === 'number' ? dim : 2));
  const count = dims.reduce((product, dim) => product * dim, 1);
  return { type, dims, data: new ARRAY_CLASSES[type](count <= MAX_MEMORY ? count : 0) };
}

/** Whether the model ran. It may fail, but only with an error of ours that no trap lies behind. */
async function survives(bytes, label) {
  let model;
  try {
    model = await loadModel(bytes, { threads: 1, maxMemory: MAX_MEMORY });
    await model.run(model.inputs.map(zerosFor), { signal: AbortSignal.timeout(PATIENCE_MS) });
    return true;
  } catch (error) {
    const isOrderly = error instanceof LanewiseError && !/crashed/.test(error.message);
    assert.ok(
      isOrderly || error.name === 'TimeoutError',
      `${label}: ${(error.cause ?? error).stack}`,
    );
    return false;
  } finally {
    model?.dispose();
  }
}

for (const format of ['onnx', 'tflite']) {
  test(`damaged ${format} models run or fail in good order`, async () => {
    const names = readdirSync(join(folder, format)).sort();
    let ran = 0;
    for (const [seed, name] of names.entries()) {
      const original = readFileSync(join(folder, format, name));
      for (const changes of fc.sample(edits, { seed, numRuns: MUTATIONS }))
        ran += await survives(mutate(original, changes), `${name} with ${changes.join(' ')}`);
    }
    assert.ok(ran > (names.length * MUTATIONS) / 50, `only ${ran} got as far as a result`);
  });

  test(`${format} models with absurd numbers run or fail in good order, and soon`, async (t) => {
    const extremes = join(folder, `${format}-extremes`);
    const stride = MUTATIONS < 100 ? 13 : 1;
    await runPython(['tests/fuzz/extremes.py', join(folder, format), extremes, `${stride}`]);
    const names = readdirSync(extremes);
    let ran = 0;
    for (const name of names) {
      const before = process.cpuUsage();
      ran += await survives(readFileSync(join(extremes, name)), name);
      assert.ok(process.cpuUsage(before).user < 1e6, `${name} took over a second`);
    }
    t.diagnostic(`${ran} of ${names.length} ran`);
    assert.ok(ran > names.length / 50);
  });
}
