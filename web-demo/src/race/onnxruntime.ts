import sizes from 'virtual:download-sizes';
import wasm from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';
import { env, InferenceSession, Tensor } from 'onnxruntime-web/wasm';
import type { LoadRival } from './rival.ts';

env.wasm.wasmPaths = { wasm };
env.wasm.numThreads = 1;

export const loadRival: LoadRival = async ({ model, externalData }, feeds) => {
  const session = await InferenceSession.create(await model.arrayBuffer(), {
    externalData: Object.entries(externalData).map(([path, data]) => ({ path, data })),
    logSeverityLevel: 3,
  });
  const tensors = Object.fromEntries(
    Object.entries(feeds).map(([name, { type, data, dims }]) => [
      name,
      new Tensor(type as Tensor.Type, data, dims),
    ]),
  );
  return {
    name: 'onnxruntime-web',
    downloadBytes: sizes.onnxruntime,
    async run() {
      const outputs = await session.run(tensors);
      return session.outputNames.map((name) => outputs[name].data as ArrayLike<number | bigint>);
    },
    dispose: () => session.release(),
  };
};
