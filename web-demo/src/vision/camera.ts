import { create } from '../ui/dom.ts';
import { capture } from './stage.ts';

const REFUSALS: Record<string, string> = {
  NotAllowedError: 'The camera was refused. Allow it in the address bar, or choose a photo.',
  NotFoundError: 'No camera was found. Choose a photo instead.',
  NotReadableError: 'The camera is in use by another program.',
};

/** The camera's frames until `signal` aborts or the camera ends, when it is switched off. */
export async function* cameraFrames(signal: AbortSignal): AsyncGenerator<ImageData> {
  if (!isSecureContext) throw new Error('Browsers offer the camera only to HTTPS pages.');
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { facingMode: 'user' } })
    .catch((cause: Error) => {
      throw new Error(REFUSALS[cause.name] ?? `The camera failed: ${cause.message}`, { cause });
    });
  try {
    const video = create('video', { srcObject: stream, muted: true, playsInline: true });
    await video.play();
    while (stream.active && !signal.aborted) {
      yield capture(video, video.videoWidth, video.videoHeight);
      await new Promise(requestAnimationFrame);
    }
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
