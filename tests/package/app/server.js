import { loadModel } from 'lanewise';
import { detect } from './detect.js';

const options = JSON.parse(process.argv[2]);
console.log(JSON.stringify(await detect(loadModel, 'public/model.tflite', options)));
