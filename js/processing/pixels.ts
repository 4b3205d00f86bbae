// Any kind of picture, as RGBA bytes.
import { causedBy, invalidInput, kindOf } from '../errors.ts';

/** Rows of RGBA bytes from the top, as in an `ImageData`. */
export interface Pixels {
  readonly data: Uint8Array | Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
}

/** An image, video, canvas, bitmap or video frame. Spelled out, so as to need no DOM types. */
export type Drawable =
  | { readonly videoWidth: number; readonly videoHeight: number }
  | { readonly naturalWidth: number; readonly naturalHeight: number }
  | { readonly displayWidth: number; readonly displayHeight: number }
  | { readonly width: number; readonly height: number };

let canvas: OffscreenCanvas | undefined;

export function isPositiveInteger(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) > 0;
}

function checkPixels(pixels: Pixels): Pixels {
  const { data, width, height } = pixels;
  if (!/^Uint8(Clamped)?Array$/.test(kindOf(data))) {
    throw invalidInput(
      `a picture's data is a Uint8Array or Uint8ClampedArray, not ${kindOf(data)}`,
    );
  }
  if (
    !isPositiveInteger(width) ||
    !isPositiveInteger(height) ||
    data.length !== 4 * width * height
  ) {
    throw invalidInput(
      `a picture of ${width} x ${height} RGBA pixels cannot have ${data.length} bytes`,
    );
  }
  return pixels;
}

/** An element's `width` and `height` are its size on the page, not that of its picture. */
function naturalSize(image: Drawable): [number, number] {
  if ('videoWidth' in image) return [image.videoWidth, image.videoHeight];
  if ('naturalWidth' in image) return [image.naturalWidth, image.naturalHeight];
  if ('displayWidth' in image) return [image.displayWidth, image.displayHeight];
  return [image.width, image.height];
}

export function drawPixels(image: Drawable, [width, height] = naturalSize(image)): Pixels {
  // A video has no frame before readyState 2, and would be drawn as black.
  if (!width || !height || ('readyState' in image && Number(image.readyState) < 2)) {
    throw invalidInput(`the ${kindOf(image)} has no picture: wait until it has loaded`);
  }
  try {
    canvas ??= new OffscreenCanvas(width, height);
    // Setting the size also clears it.
    Object.assign(canvas, { width, height });
    const context = canvas.getContext('2d', {
      willReadFrequently: true,
    }) as OffscreenCanvasRenderingContext2D;
    context.drawImage(image as CanvasImageSource, 0, 0, width, height);
    return context.getImageData(0, 0, width, height);
  } catch (cause) {
    // A picture from another origin taints a canvas for good.
    canvas = undefined;
    throw causedBy('invalid-input', `could not read the ${kindOf(image)}`, cause);
  }
}

export function readPixels(image: Pixels | Drawable): Pixels {
  if (typeof image === 'object' && image !== null) {
    if ('data' in image) return checkPixels(image);
    if (naturalSize(image)[0] !== undefined) return drawPixels(image);
  }
  throw invalidInput(
    `a picture is { data, width, height } or an image, video, canvas or bitmap, not ${kindOf(image)}`,
  );
}
