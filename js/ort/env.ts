import { VERSION } from '../version.ts';

type Ignored = Record<string, unknown>;

/** Read when a session is created. Settings that are not listed are accepted and do nothing. */
export interface Env extends Ignored {
  readonly versions: {
    readonly common: string;
    readonly lanewise: string;
    readonly web?: undefined;
  };
  readonly wasm: Ignored & {
    /** The most threads for a run; 0 leaves it to the machine. */
    numThreads?: number;
    /** Runs sessions in a worker. */
    proxy?: boolean;
    /** 'fixed' forbids relaxed SIMD. */
    simd?: boolean | 'fixed' | 'relaxed';
  };
  readonly webgl: Ignored;
  readonly webgpu: Ignored & { profiling: Ignored };
}

export const env: Env = {
  logLevel: 'warning',
  // Libraries that find `versions.web` download that version of onnxruntime's wasm.
  versions: { common: VERSION, lanewise: VERSION },
  wasm: {},
  webgl: {},
  webgpu: { profiling: {} },
};
