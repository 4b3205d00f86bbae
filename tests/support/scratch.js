import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runPython } from './environment.js';

/** A new folder that is removed when the process ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-'));
  process.once('exit', () => rmSync(folder, { recursive: true }));
  return folder;
}

/** Resolves to a scratch folder that holds the models of small_models.py. */
export async function smallModels() {
  const folder = scratchFolder();
  await runPython([join(import.meta.dirname, 'small_models.py'), folder]);
  return folder;
}
