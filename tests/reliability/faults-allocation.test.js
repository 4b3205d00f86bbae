// Each allocation of a load and two runs fails in turn, natively, under ASan and UBSan.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { make, ROOT, runProgram } from '../support/environment.js';

const PROGRAM = 'build/asan/fail_allocations';
const SEEDS = join(ROOT, 'build/fuzz/seeds');
await make(PROGRAM, 'build/fuzz/seeds');

const ONNX = [
  ...readdirSync(join(SEEDS, 'onnx')).filter((name) => /^(network|contrib)_/.test(name)),
  'test_lstm_defaults.onnx',
  'test_scan9_sum.onnx',
  'test_unique_sorted_with_axis.onnx',
];
const TFLITE = [
  'CONV_2D_int4',
  'CONV_2D_int8',
  'DEPTHWISE_CONV_2D_times_3_dynamic',
  'FULLY_CONNECTED_with_sparse_weights',
  'IF',
  'TFLite_Detection_PostProcess_by_class',
  'TRANSPOSE_CONV_padding=0_to_7x7',
  'WHILE',
];

for (const path of [
  ...ONNX.map((name) => `onnx/${name}`),
  ...TFLITE.map((name) => `tflite/${name}.tflite`),
]) {
  test(`${path} reports any failed allocation, leaks nothing, and then runs rightly`, async (t) => {
    const count = Number(await runProgram(PROGRAM, [join(SEEDS, path)]));
    t.diagnostic(`${count} allocations`);
    assert.ok(count > 50);
  });
}
