// Usage: check.js [--plain] [--threads N] CASE_FOLDER...
// Runs each case and compares its outputs. It serves any Node, and cases from anywhere.
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { loadModel } from '../../dist/index.js';
import { readCase } from '../support/cases.js';
import { checkOutputs } from '../support/compare.js';

const { values, positionals: folders } = parseArgs({
  options: { plain: { type: 'boolean' }, threads: { type: 'string', default: '1' } },
  allowPositionals: true,
});
const options = { relaxedSimd: !values.plain, threads: Number(values.threads) };

let right = 0;
for (const folder of folders) {
  let model;
  try {
    const testCase = readCase(resolve(folder));
    model = await loadModel(testCase.path, options);
    checkOutputs(await model.run(testCase.inputs), testCase);
    right++;
  } catch (error) {
    console.log(`${basename(folder)}: ${error.message}`);
  } finally {
    model?.dispose();
  }
}
console.log(`${right} of ${folders.length} cases are right`);
if (right === 0 || right < folders.length) process.exitCode = 1;
