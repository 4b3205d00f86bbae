// Fails if one page's download passes the budget: the entry, both kinds of worker, and the largest
// wasm, each gzipped as a CDN would send it.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { ROOT } from '../support/environment.js';

const BUDGET_BYTES = 250_000;
const DIST = join(ROOT, 'dist');

const measure = (name) => ({
  name,
  bytes: gzipSync(readFileSync(join(DIST, name)), { level: 9 }).length,
});

// Bundling is only a way to list what these import.
const { metafile } = await build({
  entryPoints: ['index.js', 'helper.js', 'worker.js'].map((name) => join(DIST, name)),
  bundle: true,
  format: 'esm',
  metafile: true,
  write: false,
  outdir: DIST,
  allowOverwrite: true,
});
const scripts = Object.keys(metafile.inputs).map((path) => measure(basename(path)));
const modules = readdirSync(DIST).filter((name) => name.endsWith('.wasm'));
const [largestModule] = modules.map(measure).sort((a, b) => b.bytes - a.bytes);

const files = [...scripts, largestModule];
const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
for (const { name, bytes } of [...files, { name: 'one page, gzipped', bytes: total }]) {
  console.log(`${(bytes / 1000).toFixed(1).padStart(7)} kB  ${name}`);
}
if (total > BUDGET_BYTES) {
  console.error(`That is over the budget of ${BUDGET_BYTES / 1000} kB.`);
  process.exitCode = 1;
}
