// A real transformer, in float and in int8. `make test-models` checks the heavier ones.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { readCase } from '../support/cases.js';
import { checkOutputs } from '../support/compare.js';
import { CACHE, skipUnless } from '../support/environment.js';
import { tensor } from '../support/onnx-builder.js';
import { assertClose, randomTensor, runOracle } from '../support/onnx-oracle.js';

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

test('minilm is right on padded batches', { skip }, async (context) => {
  const { path } = readCase(join(FOLDER, 'minilm_16.onnx'));
  const model = await loadModel(path);
  context.after(() => model.dispose());
  for (const lengths of [
    [9, 4],
    [37, 61, 1],
    [3, 20, 11, 20, 8],
  ]) {
    const longest = Math.max(...lengths);
    const dims = [lengths.length, longest];
    const feeds = {
      input_ids: randomTensor('int64', dims, 2000, 30000),
      attention_mask: tensor('int64', dims, (i) =>
        Number(i % longest < lengths[Math.floor(i / longest)]),
      ),
      token_type_ids: tensor('int64', dims, () => 0),
    };
    const expected = await runOracle(readFileSync(path), feeds);
    assertClose((await model.run(feeds)).last_hidden_state, expected.last_hidden_state);
  }
});
