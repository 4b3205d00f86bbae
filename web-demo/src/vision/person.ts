// MediaPipe's selfie segmentation.
import { imageToTensor, type Model } from 'lanewise';

/** A small picture that is opaque where there is a person. */
export async function findPerson(segmenter: Model, picture: ImageData): Promise<ImageData> {
  const [output] = Object.values(await segmenter.run(imageToTensor(picture, segmenter.inputs[0])));
  const [, height, width] = output.dims;
  const chances = output.toFloat32();
  const mask = new ImageData(width, height);
  for (let pixel = 0; pixel < chances.length; pixel++)
    mask.data[4 * pixel + 3] = 255 * chances[pixel];
  return mask;
}
