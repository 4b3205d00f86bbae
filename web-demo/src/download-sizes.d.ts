/** Gzipped bytes of each runtime's script and wasm, measured by vite.config.ts. */
declare module 'virtual:download-sizes' {
  const sizes: Record<'lanewise' | 'onnxruntime' | 'litert', number>;
  export default sizes;
}
