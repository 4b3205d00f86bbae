// Random graphs give the same answers with rewrites, without them, and in onnxruntime-web.
// For a longer search: GRAPH_SEEDS=1000-5000 node --test tests/math/random-graphs.test.js
import { test } from 'node:test';
import { floatGraph, quantizedGraph } from './random-graph.js';
import { attentionGraph, dynamicGraph } from './random-transformers.js';
import { checkSketch } from './sketch.js';

const [FIRST, LAST] = (process.env.GRAPH_SEEDS ?? '1-200').split('-').map(Number);

// Sums cancel, so an element's error follows the largest element of its tensor.
function roundingError({ data }) {
  return {
    absolute: 2e-5 * data.reduce((largest, x) => Math.max(largest, Math.abs(x)), 1),
    relative: 0,
  };
}

for (const [kind, generate, tolerance] of [
  ['float', floatGraph, roundingError],
  ['quantized', quantizedGraph, { absolute: 0, relative: 0 }],
  ['attention', attentionGraph, roundingError],
  ['dynamically quantized', dynamicGraph, roundingError],
]) {
  test(`${kind} graphs`, async () => {
    const failures = [];
    for (let seed = FIRST; seed <= LAST; seed++) {
      await checkSketch(generate(seed), tolerance).catch((error) =>
        failures.push(`seed ${seed}: ${error.message}`),
      );
    }
    if (failures.length) throw new Error(failures.join('\n'));
  });
}
