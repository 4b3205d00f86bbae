import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { defineConfig, type Plugin } from 'vite';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** What a page downloads of each runtime to run on one thread. */
const RUNTIME_FILES = {
  lanewise: ['lanewise/dist/index.js', 'lanewise/dist/lanewise-relaxed.wasm'],
  onnxruntime: [
    'onnxruntime-web/dist/ort.wasm.bundle.min.mjs',
    'onnxruntime-web/dist/ort-wasm-simd-threaded.wasm',
  ],
  litert: [
    '@litertjs/core/dist/index.js',
    '@litertjs/core/wasm/litert_wasm_internal.js',
    '@litertjs/core/wasm/litert_wasm_internal.wasm',
  ],
};

function gzippedSize(paths: string[]): number {
  const files = paths.map((path) => readFileSync(here(`node_modules/${path}`)));
  return gzipSync(Buffer.concat(files)).length;
}

/** Sizes are measured here, because what a browser reports depends on the server's compression. */
function downloadSizes(): Plugin {
  const name = 'virtual:download-sizes';
  return {
    name,
    resolveId: (id) => (id === name ? `\0${name}` : undefined),
    load(id) {
      if (id !== `\0${name}`) return undefined;
      const sizes = Object.entries(RUNTIME_FILES).map(([runtime, files]) => [
        runtime,
        gzippedSize(files),
      ]);
      return `export default ${JSON.stringify(Object.fromEntries(sizes))}`;
    },
  };
}

export default defineConfig({
  base: './',
  plugins: [downloadSizes()],
  build: { rolldownOptions: { checks: { bundlerTimings: false } } },
  optimizeDeps: { exclude: ['onnxruntime-web'] },
  server: {
    // These two allow threads. The page works without them, on one.
    headers: {
      'Cross-Origin-Opener-Policy': 'same-origin',
      'Cross-Origin-Embedder-Policy': 'require-corp',
    },
    fs: { allow: [here('.'), here('../dist')] },
  },
});
