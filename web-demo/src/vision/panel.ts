import { loadModel, type Model } from 'lanewise';
import { download, FACE_DETECTOR_URL, SAMPLE_URL, SEGMENTER_URL } from '../models.ts';
import { median, timeInTurns } from '../timing.ts';
import { acceptFiles, find } from '../ui/dom.ts';
import { formatNumber } from '../ui/format.ts';
import { Status } from '../ui/status.ts';
import { cameraFrames } from './camera.ts';
import { findFaces } from './faces.ts';
import { findPerson } from './person.ts';
import { capture, draw } from './stage.ts';

const SAMPLE_CREDIT = 'Eileen Collins, by NASA (public domain). Drop a photo here to try your own.';
const FRAMES_AVERAGED = 30;

const status = new Status('vision-status');
const caption = find('figcaption', 'picture-caption');
const frameTime = find('dd', 'frame-time');
const cameraButton = find('button', 'use-camera');

let models: [segmenter: Model, detector: Model] | undefined;
let cameraIsOn = false;

async function loadModels(signal: AbortSignal): Promise<[Model, Model]> {
  models ??= await Promise.all([
    loadModel(SEGMENTER_URL, { signal }),
    loadModel(FACE_DETECTOR_URL, { signal }),
  ]);
  const { threads, relaxedSimd, notes } = models[0].runtime;
  find('dd', 'threads').textContent = String(threads);
  find('dd', 'build').textContent = relaxedSimd ? 'Relaxed SIMD' : 'SIMD128';
  find('p', 'runtime-notes').textContent = notes.join(' ');
  return models;
}

async function analyse([segmenter, detector]: [Model, Model], picture: ImageData) {
  return { mask: await findPerson(segmenter, picture), faces: await findFaces(detector, picture) };
}

function showPhoto(read: () => Promise<Blob>, credit: string): Promise<void> {
  return status.follow('Looking at the photo…', async (signal) => {
    const [loaded, file] = await Promise.all([loadModels(signal), read()]);
    const bitmap = await createImageBitmap(file).catch((cause) => {
      throw new Error(`${credit} is not a picture that this browser can read.`, { cause });
    });
    const picture = capture(bitmap, bitmap.width, bitmap.height);
    bitmap.close();

    const { mask, faces } = await analyse(loaded, picture);
    signal.throwIfAborted();
    draw(picture, mask, faces, false);
    caption.textContent = credit;

    // The figure falls as the engine optimizes the code, so an early one is soon replaced.
    for (const budget of [200, 400, 600]) {
      const [ms] = await timeInTurns([() => analyse(loaded, picture)], budget);
      signal.throwIfAborted();
      frameTime.textContent = formatNumber(ms);
    }
    return '';
  });
}

function showSample(): Promise<void> {
  return showPhoto(() => download(SAMPLE_URL), SAMPLE_CREDIT);
}

function markCamera(on: boolean): void {
  cameraIsOn = on;
  cameraButton.textContent = on ? 'Stop the camera' : 'Use my camera';
}

function showCamera(): Promise<void> {
  return status.follow('Waiting for the camera…', async (signal) => {
    const loaded = await loadModels(signal);
    let times: number[] = [];
    try {
      for await (const picture of cameraFrames(signal)) {
        const start = performance.now();
        const { mask, faces } = await analyse(loaded, picture);
        times = [...times, performance.now() - start].slice(-FRAMES_AVERAGED);
        signal.throwIfAborted();
        draw(picture, mask, faces, true);
        frameTime.textContent = formatNumber(median(times));
        if (cameraIsOn) continue;
        markCamera(true);
        caption.textContent = 'Your camera. The picture stays on this device.';
        status.show('done', '');
      }
    } finally {
      markCamera(false);
    }
    return 'The camera has stopped.';
  });
}

export function startVision(): void {
  cameraButton.addEventListener('click', () => (cameraIsOn ? showSample() : showCamera()));
  find('button', 'use-sample').addEventListener('click', showSample);
  acceptFiles(find('input', 'photo-file'), find('div', 'stage'), ([file]) =>
    showPhoto(async () => file, file.name),
  );
  void showSample();
}
