// Where the package's other files are.

/** Spelled out, because that is how bundlers find the files. */
function bundledUrl(relaxed: boolean, shared: boolean): URL {
  if (relaxed) {
    return shared
      ? new URL('./lanewise-relaxed-threads.wasm', import.meta.url)
      : new URL('./lanewise-relaxed.wasm', import.meta.url);
  }
  return shared
    ? new URL('./lanewise-simd-threads.wasm', import.meta.url)
    : new URL('./lanewise-simd.wasm', import.meta.url);
}

/**
 * Before version 8, Vite's development server moves this module into its cache and leaves the other
 * files behind. Where it has, this is the real address of one of them.
 */
export function leftBehind(name: string): URL | undefined {
  const [root, inCache] = bundledUrl(false, false).href.split('/node_modules/.vite/deps/');
  return inCache ? new URL(name, `${root}/node_modules/lanewise/dist/`) : undefined;
}

export function buildUrl(relaxed: boolean, shared: boolean): URL {
  const url = bundledUrl(relaxed, shared);
  return leftBehind(url.pathname.split('/').pop() as string) ?? url;
}
