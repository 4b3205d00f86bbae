// The models that can be raced, and what each is fed.
import { imageToTensor, type Model, sampleFeeds, type Tensor } from 'lanewise';
import {
  download,
  downloadModel,
  FACE_DETECTOR_URL,
  MINILM_URL,
  type ModelFiles,
  SAMPLE_URL,
  SEGMENTER_URL,
} from '../models.ts';

type Feeds = Record<string, Tensor>;

export interface Course {
  label: string;
  read(): Promise<ModelFiles>;
  feeds(model: Model): Feeds | Promise<Feeds>;
}

/** On noise a vision model answers close to zero, and agreeing on that would prove little. */
async function samplePhoto({ inputs: [input] }: Model): Promise<Feeds> {
  const photo = await createImageBitmap(await download(SAMPLE_URL));
  return { [input.name]: imageToTensor(photo, input) };
}

export const courses = new Map<string, Course>(
  Object.entries({
    segmenter: {
      label: 'Selfie segmentation, against LiteRT.js',
      read: () => downloadModel(SEGMENTER_URL),
      feeds: samplePhoto,
    },
    detector: {
      label: 'Face detection, against LiteRT.js',
      read: () => downloadModel(FACE_DETECTOR_URL),
      feeds: samplePhoto,
    },
    minilm: {
      label: 'MiniLM (23 MB), against onnxruntime-web',
      read: () => downloadModel(MINILM_URL),
      feeds: ({ inputs }: Model) => sampleFeeds(inputs),
    },
  }),
);
