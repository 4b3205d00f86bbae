// Random chains agree with onnxruntime-web, with the passes and without.
import { describe, test } from 'node:test';
import { buildOnnx } from '../support/onnx-builder.js';
import { assertClose, runOnce, runOracle } from '../support/onnx-oracle.js';
import { EXACT_STEPS, quantizeAndBack, ROUNDING_STEPS, randomChain } from './chains.js';
import { forRandomGraphs } from './dice.js';

function checkChains(steps, length, tolerance = { absolute: 0, relative: 0 }) {
  const generate = (dice) => randomChain(dice, steps, length);
  return forRandomGraphs(200, generate, async (graph) => {
    const bytes = buildOnnx(graph);
    const expected = await runOracle(bytes, graph.inputs);
    for (const optimize of [false, true]) {
      const got = await runOnce(bytes, graph.inputs, { optimize });
      for (const name of Object.keys(expected)) {
        assertClose(got[name], expected[name], tolerance, `${name} (optimize: ${optimize})`);
      }
    }
  });
}

describe('random chains', () => {
  const { transpose, reshape, slice, tile, pool, argMax, ...others } = EXACT_STEPS;
  const continuous = [
    transpose,
    transpose,
    reshape,
    slice,
    tile,
    pool,
    pool,
    ...Object.values(others),
  ];

  test('of copies that can merge', () => checkChains([transpose, reshape, slice, tile], 6));

  test('of exact operators', () => checkChains([...continuous, argMax], 9));

  test('with quantizes between', () =>
    checkChains([...continuous, ...Array(12).fill(quantizeAndBack)], 12));

  test('with arithmetic between', () => {
    const steps = [...continuous, ...Object.values(ROUNDING_STEPS), ROUNDING_STEPS.conv];
    return checkChains(steps, 9, { absolute: 1e-4, relative: 1e-4 });
  });
});
