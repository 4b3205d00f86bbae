// onnxruntime's conversions between tensors and pictures, with its options and defaults.
import { invalidInput } from '../errors.ts';
import { type Drawable, drawPixels, type Pixels, readPixels } from './pixels.ts';

type Format = 'RGB' | 'RGBA' | 'BGR' | 'RBG';
type PerChannel = number | readonly number[];

interface CommonOptions {
  tensorLayout?: 'NCHW' | 'NHWC';
  /** Into a tensor, (pixel + bias) / mean; out of one, (value - bias) * mean. */
  norm?: { bias?: PerChannel; mean?: PerChannel };
}

export interface FromImageOptions extends CommonOptions {
  tensorFormat?: Format;
  resizedWidth?: number;
  resizedHeight?: number;
}

export interface ToImageOptions extends CommonOptions {
  format?: Format;
}

/** An ImageData, or the same members where there are no DOM types. */
export type ImageDataLike = typeof globalThis extends { ImageData: { prototype: infer Native } }
  ? Native
  : Pixels;

function forChannel(given: PerChannel | undefined, channel: number, fallback: number): number {
  return (typeof given === 'number' ? given : given?.[channel]) ?? fallback;
}

/** Visits each element of the tensor, with the index of its byte in the RGBA picture. */
function pairElements(
  area: number,
  format: Format,
  { tensorLayout, norm }: CommonOptions,
  visit: (element: number, byte: number, mean: number, bias: number) => void,
): void {
  for (const [plane, letter] of [...format].entries()) {
    const channel = 'RGBA'.indexOf(letter);
    if (channel < 0) throw invalidInput(`"${format}" is not a picture's format`);
    const [mean, bias] = [forChannel(norm?.mean, channel, 255), forChannel(norm?.bias, channel, 0)];
    const [first, step] = tensorLayout === 'NHWC' ? [plane, format.length] : [plane * area, 1];
    for (let pixel = 0; pixel < area; pixel++)
      visit(first + pixel * step, 4 * pixel + channel, mean, bias);
  }
}

async function resizedPixels(
  image: Pixels | Drawable | string,
  { resizedWidth, resizedHeight }: FromImageOptions,
): Promise<Pixels> {
  const source =
    typeof image === 'string' ? await createImageBitmap(await (await fetch(image)).blob()) : image;
  if (!resizedWidth || !resizedHeight) return readPixels(source);
  const drawable = 'data' in source ? await createImageBitmap(source as ImageData) : source;
  return drawPixels(drawable, [resizedWidth, resizedHeight]);
}

export async function pictureToElements(
  image: Pixels | Drawable | string,
  options: FromImageOptions,
) {
  const { data: bytes, width, height } = await resizedPixels(image, options);
  const format =
    options.tensorFormat ?? (typeof image === 'object' && 'naturalWidth' in image ? 'RGBA' : 'RGB');
  const data = new Float32Array(format.length * width * height);
  pairElements(width * height, format, options, (element, byte, mean, bias) => {
    data[element] = (bytes[byte] + bias) / mean;
  });
  const dims =
    options.tensorLayout === 'NHWC'
      ? [1, height, width, format.length]
      : [1, format.length, height, width];
  return { data, dims };
}

export function elementsToPicture(
  values: Float32Array,
  dims: readonly number[],
  options: ToImageOptions,
): ImageDataLike {
  const [channels, height, width] =
    options.tensorLayout === 'NHWC' ? [dims[3], dims[1], dims[2]] : dims.slice(1);
  const { format = channels === 4 ? 'RGBA' : 'RGB' } = options;
  if (dims.length !== 4 || channels !== format.length) {
    throw invalidInput(`a tensor of [${dims}] is not a picture in ${format}`);
  }
  const picture = new ImageData(width, height);
  picture.data.fill(255);
  pairElements(width * height, format, options, (element, byte, mean, bias) => {
    picture.data[byte] = (values[element] - bias) * mean;
  });
  return picture;
}

export function pictureToDataUrl(picture: ImageDataLike): string {
  const { width, height } = picture;
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  canvas.getContext('2d')?.putImageData(picture, 0, 0);
  return canvas.toDataURL();
}
