import assert from 'node:assert/strict';
import { join } from 'node:path';
import { browserTest, launchBrowser, openPage, skipWithoutBrowser } from '../support/browser.js';
import { ROOT } from '../support/environment.js';
import { smallModels } from '../support/scratch.js';
import { serve } from '../support/server.js';

/** Runs in the page. The picture is 8 x 8: a quarter red, the rest blue. */
async function convertPictures() {
  const { imageToTensor, loadModel, Tensor, topK } = await import('/dist/index.js');
  const failure = (call) => Promise.try(call).then(String, ({ message }) => message);
  const beforeLoading = await failure(() => topK([1, 2], 1));
  const model = await loadModel('/models/colour.onnx', { worker: true });

  const canvas = Object.assign(document.createElement('canvas'), { width: 8, height: 8 });
  const context = canvas.getContext('2d');
  Object.assign(context, { fillStyle: 'blue' }).fillRect(0, 0, 8, 8);
  Object.assign(context, { fillStyle: 'red' }).fillRect(0, 0, 8, 2);
  // Its size on the page must not matter.
  const image = Object.assign(new Image(3, 1), { src: canvas.toDataURL() });
  await image.decode();
  const pixels = context.getImageData(0, 0, 8, 8);
  const frame = new VideoFrame(canvas, { timestamp: 0 });

  const rankings = [];
  for (const source of [canvas, image, pixels, await createImageBitmap(canvas), frame]) {
    const { y } = await model.run(imageToTensor(source, model.inputs[0]));
    rankings.push(topK(y, 2).map(({ index, value }) => `${index}: ${value.toFixed(3)}`));
  }
  frame.close();

  const options = { tensorLayout: 'NHWC', norm: { mean: 2, bias: -1 } };
  const tensor = await Tensor.fromImage(pixels, { ...options, tensorFormat: 'BGR' });
  const reloaded = await Tensor.fromImage((await Tensor.fromImage(image)).toDataURL(), {
    resizedWidth: 2,
    resizedHeight: 16,
  });
  return {
    beforeLoading,
    rankings,
    emptyVideo: await failure(() =>
      imageToTensor(document.createElement('video'), model.inputs[0]),
    ),
    fromImage: [tensor.dims, [...tensor.data.subarray(0, 3)], reloaded.dims, reloaded.data[0]],
    toImageData: [
      ...tensor
        .toImageData({ tensorLayout: 'NHWC', format: 'BGR', norm: { mean: 2, bias: -0.5 } })
        .data.subarray(0, 4),
    ],
  };
}

for (const name of ['chromium', 'firefox']) {
  const skip = skipWithoutBrowser(name);
  browserTest(`every kind of picture, and a model in a worker, in ${name}`, { skip }, async (t) => {
    const server = await serve({ '/dist/': join(ROOT, 'dist'), '/models/': await smallModels() });
    const browser = await launchBrowser(name);
    t.after(() => Promise.all([browser.close(), server.close()]));
    const result = await (await openPage(browser, server.url)).evaluate(convertPictures);

    assert.match(result.beforeLoading, /topK .* after loadModel\(\) has resolved/);
    assert.deepEqual(result.rankings, Array(5).fill(['2: 0.750', '0: 0.250']));
    assert.match(result.emptyVideo, /HTMLVideoElement has no picture/);
    assert.deepEqual(result.fromImage, [[1, 8, 8, 3], [-0.5, -0.5, 127], [1, 3, 16, 2], 1]);
    assert.deepEqual(result.toImageData, [255, 0, 0, 255]);
  });
}
