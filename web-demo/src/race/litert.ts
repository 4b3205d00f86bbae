import sizes from 'virtual:download-sizes';
import {
  getGlobalLiteRtPromise,
  loadLiteRt,
  supportsFeature,
  Tensor,
  type TypedArray,
} from '@litertjs/core';
// By path, because LiteRT.js does not export the files that it loads.
import plainScript from '../../node_modules/@litertjs/core/wasm/litert_wasm_compat_internal.js?url';
import plainWasm from '../../node_modules/@litertjs/core/wasm/litert_wasm_compat_internal.wasm?url';
import relaxedScript from '../../node_modules/@litertjs/core/wasm/litert_wasm_internal.js?url';
import relaxedWasm from '../../node_modules/@litertjs/core/wasm/litert_wasm_internal.wasm?url';
import type { LoadRival } from './rival.ts';

async function start() {
  const relaxed = await supportsFeature('relaxedSimd');
  // Emscripten's loader reads this global. The bundler renames the wasm, and LiteRT reports its
  // ordinary progress on the error stream.
  const Module = { locateFile: () => (relaxed ? relaxedWasm : plainWasm), printErr: console.debug };
  Object.assign(globalThis, { Module });
  return loadLiteRt(relaxed ? relaxedScript : plainScript);
}

export const loadRival: LoadRival = async (files, feeds) => {
  const liteRt = await (getGlobalLiteRtPromise() ?? start());
  const bytes = new Uint8Array(await files.model.arrayBuffer());
  const model = await liteRt.loadAndCompile(bytes, { accelerator: 'wasm' });
  return {
    name: 'LiteRT.js',
    downloadBytes: sizes.litert,
    async run() {
      const inputs = Object.values(feeds).map(
        ({ data, dims }) => new Tensor(data as TypedArray, [...dims]),
      );
      const outputs = await model.run(inputs);
      const values = outputs.map((output) => output.toTypedArray());
      for (const tensor of [...inputs, ...outputs]) tensor.delete();
      return values;
    },
    dispose: () => model.delete(),
  };
};
