// Every shared case, in both SIMD builds.
import { describe, test } from 'node:test';
import { loadModel } from '../dist/index.js';
import { listCases, readCase, skipWithoutShared } from './support/cases.js';
import { checkOutputs } from './support/compare.js';

describe('shared cases', { skip: skipWithoutShared }, () => {
  for (const name of listCases()) {
    for (const relaxedSimd of [true, false]) {
      test(`${name} (${relaxedSimd ? 'relaxed' : 'plain'})`, async (t) => {
        const testCase = readCase(name);
        const model = await loadModel(testCase.path, { relaxedSimd, threads: 1 });
        t.after(() => model.dispose());
        checkOutputs(await model.run(testCase.inputs), testCase);
        // The second run reuses the plan, and finds the first one's values in its arena.
        model.reset();
        checkOutputs(model.runSync(testCase.inputs), testCase);
      });
    }
  }
});
