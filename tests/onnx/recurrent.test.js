// RNN, GRU and LSTM against onnxruntime-web.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { buildOnnx, float, tensor } from '../support/onnx-builder.js';
import {
  assertMatchesOracle,
  constant,
  oneNode,
  randomTensor,
  runOnce,
} from '../support/onnx-oracle.js';

const GATES = { RNN: 1, GRU: 3, LSTM: 4 };
const floats = (...dims) => randomTensor('float32', dims, -0.5, 0.5);

function layer(
  cell,
  { steps = 5, batch = 2, units = 7, lengths, weight = constant, bare },
  attributes = {},
) {
  const directions = attributes.direction === 'bidirectional' ? 2 : 1;
  const rows = GATES[cell] * units;
  const state = () => floats(directions, batch, units);
  const inputs = [
    floats(steps, batch, 6),
    weight(floats(directions, rows, 6)),
    weight(floats(directions, rows, units)),
  ];
  if (!bare) {
    inputs.push(
      weight(floats(directions, 2 * rows)),
      lengths && tensor('int32', [batch], lengths),
      state(),
    );
    if (cell === 'LSTM') inputs.push(state(), weight(floats(directions, 3 * units)));
  }
  const outputs = Array(cell === 'LSTM' ? 3 : 2).fill('float32');
  return oneNode(cell, inputs, { hidden_size: units, ...attributes }, { outputs });
}

for (const [cell, variant] of [
  ['RNN'],
  ['GRU'],
  ['GRU', { linear_before_reset: 1 }],
  ['LSTM'],
  ['LSTM', { input_forget: 1 }],
]) {
  describe(`${cell} ${Object.keys(variant ?? {})}`, () => {
    const check = (sizes, attributes) =>
      assertMatchesOracle(layer(cell, sizes, { ...variant, ...attributes }));

    for (const direction of ['forward', 'reverse', 'bidirectional']) {
      test(direction, async () => {
        await check({ batch: 1, units: 1, bare: true }, { direction });
        await check({ batch: 9, units: 21 }, { direction });
        await check({ batch: 3, lengths: [2, 5, 1] }, { direction });
        await check({ batch: 3, lengths: [2, 0, 4] }, { direction });
      });
    }
    test('with weights that are inputs', () => check({ weight: (input) => input }));
    test('clipped', () => check({}, { clip: 0.3 }));
    test('with other activations', () => {
      const activations = {
        RNN: ['HardSigmoid'],
        GRU: ['HardSigmoid', 'Relu'],
        LSTM: ['HardSigmoid', 'Relu', 'Tanh'],
      }[cell];
      return check(
        {},
        { activations, activation_alpha: float([0.3]), activation_beta: float([0.4]) },
      );
    });
  });
}

test('a length past the last step fails the run', async () => {
  const graph = layer('LSTM', { lengths: [6, 1] });
  await assert.rejects(runOnce(buildOnnx(graph), graph.inputs), /length 6 is out of range/);
});
