// The models that generate.py builds, with LiteRT's answers.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ARRAY_CLASSES } from '../support/compare.js';
import { runPython } from '../support/environment.js';

function decode({ type, dims, bytes }) {
  const { buffer } = new Uint8Array(Buffer.from(bytes, 'base64'));
  return { type, dims, data: new ARRAY_CLASSES[type](buffer) };
}

async function generate() {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-tflite-'));
  try {
    await runPython(['tests/tflite/generate.py', folder]);
    return JSON.parse(readFileSync(join(folder, 'cases.json'), 'utf8')).map((entry) => ({
      ...entry,
      bytes: readFileSync(join(folder, entry.file)),
      runs: entry.runs?.map(({ inputs, outputs }) => ({
        inputs: inputs.map(decode),
        outputs: outputs.map(decode),
      })),
    }));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Each has a `name` and `bytes`, and most have either `runs` or a `refusal` to expect. */
export const CASES = await generate();

export function modelNamed(name) {
  return CASES.find((entry) => entry.name === name).bytes;
}
