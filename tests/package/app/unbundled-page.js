// With no bundler. The page's query says where the package is, and in what to run it.
import { detect } from './detect.js';

const query = new URLSearchParams(location.search);

function ask(receiver, options) {
  const { port1, port2 } = new MessageChannel();
  receiver.postMessage(options, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => (data instanceof Error ? reject(data) : resolve(data));
  });
}

const CONTEXTS = {
  async page(options) {
    const { loadModel } = await import(query.get('entry'));
    return detect(loadModel, '/model.tflite', options);
  },
  worker: (options) => ask(new Worker('/unbundled-worker.js', { type: 'module' }), options),
  async serviceWorker(options) {
    await navigator.serviceWorker.register('/unbundled-worker.js', { type: 'module' });
    return ask((await navigator.serviceWorker.ready).active, options);
  },
};

globalThis.detect = CONTEXTS[query.get('context')];
