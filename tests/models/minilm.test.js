// A real transformer, in float and in int8. `make test-models` checks the heavier ones.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { readCase } from '../support/cases.js';
import { checkOutputs } from '../support/compare.js';
import { CACHE, skipUnless } from '../support/environment.js';

const FOLDER = join(CACHE, 'models');
const skip = skipUnless(existsSync(join(FOLDER, '.minilm.done')), 'run `make minilm` to fetch it');

for (const variant of ['minilm', 'minilm_int8']) {
  test(`${variant} is right as its length changes`, { skip }, async (context) => {
    const cases = [128, 16, 512, 16].map((length) =>
      readCase(join(FOLDER, `${variant}_${length}.onnx`)),
    );
    const model = await loadModel(cases[0].path);
    context.after(() => model.dispose());
    for (const testCase of cases) checkOutputs(await model.run(testCase.inputs), testCase);
  });
}
