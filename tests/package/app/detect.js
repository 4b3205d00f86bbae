// What every host does with the package: run a face detector on a fixed pattern.

const RUNS_WITH_THREADS = 20;

export async function detect(loadModel, source, options) {
  const model = await loadModel(source, options);
  const pixels = Float32Array.from({ length: 128 * 128 * 3 }, (_, i) => (i % 251) / 125 - 1);
  let outputs = await model.run(pixels);
  // Helpers start lazily: give them time to join a run, or to fail.
  for (let run = 1; run < RUNS_WITH_THREADS && model.runtime.threads > 1; run++) {
    await new Promise((resolve) => setTimeout(resolve, 10));
    outputs = await model.run(pixels);
  }
  const { runtime } = model;
  model.dispose();
  return { scores: [...outputs.classificators.data], runtime };
}
