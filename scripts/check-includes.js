// Checks that includes and imports point one way: each part may use itself and the parts beneath it.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

const DIRECTLY_BENEATH = {
  'src/lanewise.h': [],
  'src/base/': ['src/lanewise.h'],
  'src/kernels/': ['src/base/'],
  'src/graph/': ['src/base/'],
  'src/ops/': ['src/kernels/', 'src/graph/'],
  'src/import/': ['src/ops/'],
  'src/import/onnx/': ['src/import/'],
  'src/import/tflite/': ['src/import/'],
  'src/passes/': ['src/ops/'],
  'src/runtime/': ['src/import/', 'src/passes/'],
  'wasm/': ['src/runtime/'],
  'js/': [],
  'web-demo/': [], // It imports the package by name, as any user would.
};

const PARTS = Object.keys(DIRECTLY_BENEATH);
const partOf = (path) => PARTS.findLast((part) => path.startsWith(part));

function mayUse(user, used) {
  return user === used || DIRECTLY_BENEATH[user].some((part) => mayUse(part, used));
}

function dependenciesOf(path) {
  const text = readFileSync(path, 'utf8');
  const named = (pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
  const beside = (name) => posix.join(posix.dirname(path), name);
  if (!/\.[ch]$/.test(path)) return named(/(?:from |import[ (])'(\.[^']*)'/g).map(beside);
  return named(/^#include "(.+)"/gm).map((name) =>
    existsSync(beside(name)) ? beside(name) : `src/${name}`,
  );
}

const sources = execFileSync('git', ['ls-files', '*.[ch]', '*.[jt]s'], { encoding: 'utf8' });
for (const path of sources.split('\n').filter(partOf)) {
  for (const dependency of dependenciesOf(path)) {
    if (mayUse(partOf(path), partOf(dependency))) continue;
    console.error(`${path} uses ${dependency}, which is not beneath ${partOf(path)}`);
    process.exitCode = 1;
  }
}
