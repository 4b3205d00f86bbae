// The node tests of the onnx package. Each must give the right answer or be refused, and only those
// that are out of scope may be refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { SHARED, skipWithoutShared } from '../support/cases.js';
import { readTensors } from '../support/compare.js';
import { runPython } from '../support/environment.js';
import { assertClose, runOnce, runOracle } from '../support/onnx-oracle.js';

const OUT_OF_SCOPE = /^test_(ada[gm]|(nesterov_)?momentum|ai_onnx_ml|image_decoder)/;

// These stored answers come from one particular random generator.
const RANDOM = /^test_(bernoulli|training_dropout(_default)?(_mask)?$)/;

// The specification was corrected after these answers were stored, or always said otherwise: softcap
// comes before the mask, integers saturate, and unpooling's positions count through its output.
// They are compared with onnxruntime-web instead.
const OUTDATED =
  /^test_(attention.*qk_matmul_(bias|softcap)(?!.*expanded)|qlinearmatmul_.D_int8_float32|maxunpool_export_with_output_shape)/;

// The same outdated answers, in a type that onnxruntime-web does not take there.
const WITHOUT_ORACLE = /^test_qlinearmatmul_.D_int8_float16/;

const cases = JSON.parse(await runPython([join(import.meta.dirname, 'node_cases.py')]));
const numeric = cases.filter(
  ({ name, inputs }) => inputs && !RANDOM.test(name) && !WITHOUT_ORACLE.test(name),
);
const decode = (tensors) => readTensors(tensors, (text) => Buffer.from(text, 'base64'));

async function check({ name, path, inputs, outputs }, options) {
  const bytes = readFileSync(path);
  const feeds = Object.fromEntries(decode(inputs).map((input) => [input.name, input]));
  const got = await runOnce(bytes, feeds, options);
  const corrected = OUTDATED.test(name) ? await runOracle(bytes, feeds) : {};
  for (const stored of decode(outputs)) {
    const tolerance = { relative: 1e-3, absolute: stored.type.endsWith('16') ? 1e-3 : 1e-5 };
    assertClose(got[stored.name], corrected[stored.name] ?? stored, tolerance, stored.name);
  }
}

for (const relaxedSimd of [true, false]) {
  test(`every numeric node test in scope passes (${relaxedSimd ? 'relaxed' : 'plain'})`, async (t) => {
    const inScope = numeric.filter(({ name }) => !OUT_OF_SCOPE.test(name));
    const failures = [];
    for (const each of inScope) {
      await check(each, { relaxedSimd }).catch((error) =>
        failures.push(`${each.name}: ${error.message}`),
      );
    }
    assert.deepEqual(failures, []);
    assert.ok(inScope.length > 1400);
    t.diagnostic(`${inScope.length} pass`);
  });
}

test('the rest are refused when they load', async () => {
  const failures = [];
  for (const { name, path, inputs } of cases) {
    if (inputs && !OUT_OF_SCOPE.test(name)) continue;
    const outcome = await loadModel(readFileSync(path)).then(
      (model) => model.dispose(),
      (error) => error,
    );
    // An optional tensor is taken as a plain one, so such a model may load.
    if (outcome ? outcome.code !== 'unsupported' : !name.includes('optional'))
      failures.push(`${name}: ${outcome}`);
  }
  assert.deepEqual(failures, []);
});

test('the passing tests cover the conformance list', { skip: skipWithoutShared }, (t) => {
  const listed = readFileSync(join(SHARED, 'onnx-node-tests.txt'), 'utf8').trim().split(/\s+/);
  const checked = new Set(numeric.map(({ name }) => name));
  const passing = listed.filter(
    (name) => checked.has(name) && !OUT_OF_SCOPE.test(name) && !OUTDATED.test(name),
  );
  t.diagnostic(`${passing.length} of ${listed.length}`);
  assert.ok(passing.length >= 1411);
});
