import { loadModel } from 'lanewise';
import wasm from 'lanewise/lanewise-simd.wasm';
import { detect } from './detect.js';

globalThis.detect = (options) => detect(loadModel, '/model.tflite', { ...options, wasm });
