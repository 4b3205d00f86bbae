import { loadModel } from '../../dist/index.js';
import { buildOnnx } from '../support/onnx-builder.js';
import { assertMatchesOracle } from '../support/onnx-oracle.js';

/** Checks both builds, and returns the operators of the steps that ran. */
export async function stepsOf(graph, options) {
  await assertMatchesOracle(graph, { absolute: 1e-4, ...options, relaxedSimd: false });
  await assertMatchesOracle(graph, { absolute: 1e-4, ...options });
  const model = await loadModel(buildOnnx(graph), { threads: 1 });
  const steps = await model.profile(graph.inputs);
  model.dispose();
  return steps.map((step) => step.op);
}
