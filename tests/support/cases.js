// The cases in the shared folder: real models and traps, each with inputs and expected outputs.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readTensors } from './compare.js';
import { ROOT, skipUnless } from './environment.js';

export const SHARED = resolve(ROOT, process.env.LANEWISE_SHARED ?? '../shared');

/** The `skip` option for a test that needs the shared folder. */
export const skipWithoutShared = skipUnless(
  existsSync(join(SHARED, 'models')),
  `${SHARED} is missing: set LANEWISE_SHARED`,
);

/** The names of all cases, such as "models/mnist.onnx"; none where they are skipped. */
export function listCases() {
  if (skipWithoutShared) return [];
  return ['models', 'traps'].flatMap((group) =>
    readdirSync(join(SHARED, group)).map((name) => `${group}/${name}`),
  );
}

/**
 * A case's description, with the model's `path`, and with `data` in each of its `inputs` and
 * `outputs`. `inputs` serves as a run's feeds. `name` may also be any folder's absolute path.
 */
export function readCase(name) {
  const folder = resolve(SHARED, name);
  const description = JSON.parse(readFileSync(join(folder, 'case.json'), 'utf8'));
  const read = (file) => readFileSync(join(folder, file));
  return {
    ...description,
    path: join(folder, description.model),
    inputs: readTensors(description.inputs, read),
    outputs: readTensors(description.outputs, read),
  };
}
