using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [(name = "main", worker = (
    compatibilityDate = "2026-01-01",
    modules = [
      (name = "edge.js", esModule = embed "edge/edge.js"),
      (name = "lanewise/lanewise-simd.wasm",
       wasm = embed "node_modules/lanewise/dist/lanewise-simd.wasm"),
    ],
  ))],
);
