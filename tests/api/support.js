import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadModel } from '../../dist/index.js';
import { runProgram } from '../support/environment.js';

/** A model that lasts as long as the test. */
export async function load(t, source, options) {
  const model = await loadModel(source, options);
  t.after(() => model.dispose());
  return model;
}

/** What assert.throws() and assert.rejects() should find. */
export function failure(code, message = /./) {
  return { name: 'LanewiseError', code, message };
}

export async function temporaryFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), 'lanewise-'));
  t.after(() => rm(folder, { recursive: true }));
  return folder;
}

/**
 * Runs `script` in a process of its own, which must exit by itself, and resolves to its result.
 * It is sent as text, and is called with the package's exports and those of models.js.
 */
export async function inOwnProcess(script, { argument, flags = [] } = {}) {
  const source = `
    import * as lanewise from '../../dist/index.js';
    import * as models from './models.js';
    const result = await (${script})({ ...lanewise, ...models }, ${JSON.stringify(argument)});
    console.log(JSON.stringify(result));`;
  const options = { cwd: fileURLToPath(new URL('.', import.meta.url)), timeout: 240_000 };
  const args = [...flags, '--input-type=module', '--eval', source];
  return JSON.parse(await runProgram(process.execPath, args, options));
}

/** Compares the lowest sizes of the second and last quarters, since garbage comes and goes. */
export function assertFlat(sizes) {
  const quarter = sizes.length / 4;
  const lowest = (first) => Math.min(...sizes.slice(first, first + quarter));
  const megabytes = (lowest(3 * quarter) - lowest(quarter)) / 2 ** 20;
  assert.ok(megabytes < 30, `the process grew by ${megabytes} MB`);
}
