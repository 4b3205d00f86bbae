// Usage: find-person.js MODEL PHOTO. What `make run` shows: MediaPipe's selfie segmentation.
import { readFile } from 'node:fs/promises';
import { imageToTensor, loadModel } from 'lanewise';
import { decodePicture, isPicture } from '../js/cli/picture.ts';

const TIMED_RUNS = 100;
const COLUMNS = 56;
const SHADES = ' .+#';

function drawMask({ data, dims: [, height, width] }, photo) {
  // Characters are about twice as tall as they are wide.
  const rows = Math.ceil((COLUMNS * photo.height) / photo.width / 2);
  for (let row = 0; row < rows; row++) {
    const y = Math.floor(((row + 0.5) * height) / rows);
    const shades = Array.from({ length: COLUMNS }, (_, column) => {
      const x = Math.floor(((column + 0.5) * width) / COLUMNS);
      return SHADES[Math.round(data[y * width + x] * (SHADES.length - 1))];
    });
    console.log(`|${shades.join('')}|`);
  }
}

async function findPerson(modelPath, photoPath) {
  const file = await readFile(photoPath);
  if (!isPicture(file)) throw new Error(`${photoPath} is not a PNG or JPEG file`);
  const photo = await decodePicture(file);
  const model = await loadModel(modelPath);
  const input = imageToTensor(photo, model.inputs[0]);

  const times = [];
  let outputs;
  while (times.length < TIMED_RUNS) {
    const start = performance.now();
    outputs = await model.run(input);
    times.push(performance.now() - start);
  }
  const median = times.sort((a, b) => a - b)[TIMED_RUNS / 2];

  const mask = outputs[model.outputs[0].name];
  const share = mask.data.filter((probability) => probability > 0.5).length / mask.data.length;
  const { threads, relaxedSimd } = model.runtime;
  drawMask(mask, photo);
  console.log(`People cover ${Math.round(share * 100)}% of ${photoPath}.`);
  console.log(
    `MediaPipe's selfie segmentation took ${median.toFixed(2)} ms a run (median of ${TIMED_RUNS}; ` +
      `threads: ${threads}; ${relaxedSimd ? 'relaxed SIMD' : 'SIMD128'}).`,
  );
  model.dispose();
}

findPerson(...process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
