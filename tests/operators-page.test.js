import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT, runProgram, runPython } from './support/environment.js';

const page = readFileSync(join(ROOT, 'docs/operators.md'), 'utf8');

test('docs/operators.md is current', async () => {
  const generated = await runProgram(process.execPath, ['scripts/list-operators.js']);
  assert.ok(page === generated, 'run `make docs/operators.md`');
});

test('it lists every ONNX operator but those for strings and images', async () => {
  const script =
    'import onnx; print(*(s.name for s in onnx.defs.get_all_schemas() if not s.domain))';
  const names = (await runPython(['-c', script])).trim().split(' ');
  const section = page.slice(page.indexOf('### Default domain'), page.indexOf('### com.microsoft'));
  assert.deepEqual(names.filter((name) => !section.includes(`\`${name}\``)).sort(), [
    'ImageDecoder',
    'RegexFullMatch',
    'StringConcat',
    'StringNormalizer',
    'StringSplit',
  ]);
});
