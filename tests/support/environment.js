// Where tests find the checkout, the tool cache and other programs.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Tools and downloads, shared by every checkout. The Makefile has the same default. */
export const CACHE =
  process.env.LANEWISE_CACHE ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'lanewise');

/** The interpreter that has tests/requirements.txt; `make python` installs it. */
export const PYTHON = process.env.LANEWISE_PYTHON ?? join(CACHE, 'python/bin/python');

/** The full path of the first of these programs that is on PATH. */
export function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

/** A test's `skip` option. Nothing is skipped in CI, where a missing tool must fail. */
export function skipUnless(available, reason) {
  return available || process.env.CI ? false : reason;
}

/** Runs a program and resolves to its output. A failure's message has all that it printed. */
export async function runProgram(program, args, options = {}) {
  try {
    const settings = { cwd: ROOT, maxBuffer: 2 ** 28, ...options };
    return (await promisify(execFile)(program, args, settings)).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout ?? ''}${error.signal ?? ''}`);
  }
}

/** Runs Python, with the oracles importable, and resolves to its output. */
export function runPython(args, options) {
  return runProgram(PYTHON, args, options);
}

/** Brings targets of the Makefile up to date. */
export function make(...targets) {
  return runProgram('make', ['--silent', ...targets]);
}
