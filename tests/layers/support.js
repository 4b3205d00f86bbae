import { loadModel } from '../../dist/index.js';
import { buildOnnx, tensor } from '../support/onnx-builder.js';
import { assertMatchesOracle, randomTensor } from '../support/onnx-oracle.js';

export const floats = (...dims) => randomTensor('float32', dims);
export const scalar = (type, value) => tensor(type, [], [value]);

/** Checks both builds, and returns the operators of the steps that ran. */
export async function stepsOf(graph, options) {
  await assertMatchesOracle(graph, { absolute: 1e-4, ...options, relaxedSimd: false });
  await assertMatchesOracle(graph, { absolute: 1e-4, ...options });
  const model = await loadModel(buildOnnx(graph), { threads: 1 });
  const steps = await model.profile(graph.inputs);
  model.dispose();
  return steps.map((step) => step.op);
}
