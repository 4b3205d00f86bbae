// A module worker, or a service worker.
import { detect } from './detect.js';
import { loadModel } from './node_modules/lanewise/dist/index.js';

addEventListener('message', async ({ data: options, ports: [port] }) => {
  const result = detect(loadModel, '/model.tflite', options);
  port.postMessage(await result.catch((error) => new Error(error.message)));
});
