// Every TFLite operator against LiteRT's interpreter.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadModel } from '../../dist/index.js';
import { numbersOf } from '../support/compare.js';
import { ROOT } from '../support/environment.js';
import { CASES } from './cases.js';

// The largest finite values stand for "nothing" in some results, and say nothing of their size.
const HUGE = 1e38;

function allowedError(port, expected, { steps, tolerance }) {
  if (port.quantization) return steps;
  if (!port.type.includes('float')) return 0;
  return tolerance * Math.max(...expected.map(Math.abs).filter((size) => size < HUGE), 0);
}

// Kolmogorov and Smirnov's test, at a level of one in a thousand.
function checkDistribution(values, expected) {
  const share = (list, limit) => list.filter((value) => value <= limit).length / list.length;
  for (const limit of expected.subarray(0, 30)) {
    const distance = Math.abs(share(values, limit) - share(expected, limit));
    assert.ok(distance < 1.95 * Math.sqrt(2 / values.length), `${distance} apart at ${limit}`);
  }
}

function checkRun(model, run, testCase) {
  const outputs = model.runSync(run.inputs);
  for (const [index, port] of model.outputs.entries()) {
    const [got, expected] = [outputs[port.name], run.outputs[index]];
    assert.deepEqual([got.type, got.dims], [expected.type, expected.dims]);
    const [values, expectedValues] = [got, expected].map(numbersOf);
    if (testCase.is_random) return checkDistribution(values, expectedValues);
    const allowed = allowedError(port, expectedValues, testCase);
    const i = values.findIndex((value, at) => !(Math.abs(value - expectedValues[at]) <= allowed));
    assert.ok(i < 0, `output ${index} has ${values[i]} at ${i}, not ${expectedValues[i]}`);
  }
}

const ANSWERED = CASES.filter((testCase) => testCase.runs);

for (const testCase of ANSWERED) {
  test(testCase.name, async (t) => {
    for (const options of [{ optimize: false }, {}, { relaxedSimd: false }]) {
      const model = await loadModel(testCase.bytes, { threads: 1, ...options });
      t.after(() => model.dispose());
      for (const run of testCase.runs) checkRun(model, run, testCase);
      model.reset();
      checkRun(model, testCase.runs[0], testCase);
    }
  });
}

test('every operator in the table has a case', () => {
  const table = readFileSync(join(ROOT, 'src/import/tflite/operators.c'), 'utf8');
  const translated = Array.from(table.matchAll(/\{"(\w+)",\s+tflite_/g), ([, name]) => name);
  const tested = new Set(ANSWERED.flatMap((testCase) => testCase.operators));
  assert.deepEqual(translated.sort(), [...tested].sort());
});
