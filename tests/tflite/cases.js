// The models that generate.py builds, with LiteRT's answers.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ARRAY_CLASSES } from '../support/compare.js';
import { runPython } from '../support/environment.js';
import { scratchFolder } from '../support/scratch.js';

function decode({ type, dims, bytes }) {
  const { buffer } = new Uint8Array(Buffer.from(bytes, 'base64'));
  return { type, dims, data: new ARRAY_CLASSES[type](buffer) };
}

const folder = scratchFolder();
await runPython(['tests/tflite/generate.py', folder]);

/** Each has a `name` and `bytes`, and most have either `runs` or a `refusal` to expect. */
export const CASES = JSON.parse(readFileSync(join(folder, 'cases.json'), 'utf8')).map((entry) => ({
  ...entry,
  bytes: readFileSync(join(folder, entry.file)),
  runs: entry.runs?.map(({ inputs, outputs }) => ({
    inputs: inputs.map(decode),
    outputs: outputs.map(decode),
  })),
}));

export function modelNamed(name) {
  return CASES.find((entry) => entry.name === name).bytes;
}
