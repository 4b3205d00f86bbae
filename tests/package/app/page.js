import { loadModel } from 'lanewise';
import { detect } from './detect.js';

globalThis.detect = (options) => detect(loadModel, '/model.tflite', options);
