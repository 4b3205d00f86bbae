// What the docs' shorter examples take for granted. It is imported before each one.
import * as lanewise from '../../dist/index.js';

const pixels = new Float32Array(256 * 256 * 3);

Object.assign(globalThis, lanewise, {
  model: await lanewise.loadModel('selfie_segmentation.tflite'),
  pixels,
  features: pixels,
  image: { data: new Uint8Array(4 * 40 * 30), width: 40, height: 30 },
  frames: [new Float32Array(512), new Float32Array(512)],
});
