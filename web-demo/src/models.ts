// Where the page's own models and its sample photo are.
export { default as FACE_DETECTOR_URL } from '@mediapipe/face_detection/face_detection_short_range.tflite?url';
export { default as SEGMENTER_URL } from '@mediapipe/selfie_segmentation/selfie_segmentation.tflite?url';

// `make` copies it into public/.
export const SAMPLE_URL = './portrait.png';

export const MINILM_FOLDER = 'https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main';
export const MINILM_URL = `${MINILM_FOLDER}/onnx/model_quantized.onnx`;

/** A model as its files, so that any runtime can load it. */
export interface ModelFiles {
  model: Blob;
  externalData: Record<string, Blob>;
}

/** The sizes of a model's open dimensions, by name. */
export type Sizes = ReadonlyMap<string, number>;

export async function download(url: string, signal?: AbortSignal): Promise<Blob> {
  const response = await fetch(url, { signal }).catch((cause) => {
    throw new Error(`Could not reach ${new URL(url, location.href).host}. Are you offline?`, {
      cause,
    });
  });
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
  return response.blob();
}

export async function downloadModel(url: string): Promise<ModelFiles> {
  return { model: await download(url), externalData: {} };
}
