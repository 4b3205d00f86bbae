// For workerd, which compiles wasm only ahead of time. `workerd test` calls test().
import { loadModel } from 'lanewise';
import wasm from 'lanewise/lanewise-simd.wasm';
import { detect } from './detect.js';
import model from './public/model.tflite';

export default {
  async test() {
    console.log(JSON.stringify(await detect(loadModel, model, { wasm })));
  },
};
