// The layers of the picture: the whole of it, a blur, the person cut out, and the face boxes.
import { context2d, create, find } from '../ui/dom.ts';
import { counted } from '../ui/format.ts';
import type { Face } from './faces.ts';

const LONGEST_SIDE = 960;

const stage = find('div', 'stage');
const backdrop = context2d(find('canvas', 'backdrop'));
const person = context2d(find('canvas', 'person'));
const faceBoxes = find('div', 'faces');
const maskLayer = context2d(create('canvas', {}));
const reader = context2d(create('canvas', {}), { willReadFrequently: true });

function paint(layer: CanvasRenderingContext2D, picture: ImageData): void {
  Object.assign(layer.canvas, { width: picture.width, height: picture.height });
  layer.putImageData(picture, 0, 0);
}

/** Takes the pixels once, so that both models and the page see the same moment. */
export function capture(source: CanvasImageSource, width: number, height: number): ImageData {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  const { canvas } = reader;
  Object.assign(canvas, { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  reader.drawImage(source, 0, 0, canvas.width, canvas.height);
  return reader.getImageData(0, 0, canvas.width, canvas.height);
}

function faceBox({ left, top, right, bottom }: Face, { width, height }: ImageData): HTMLElement {
  const box = create('div', { className: 'face' });
  const insets = [top / height, 1 - right / width, 1 - bottom / height, left / width];
  box.style.inset = insets.map((share) => `${100 * share}%`).join(' ');
  return box;
}

export function draw(picture: ImageData, mask: ImageData, faces: Face[], mirrored: boolean): void {
  paint(backdrop, picture);
  paint(person, picture);
  paint(maskLayer, mask);
  person.globalCompositeOperation = 'destination-in';
  person.drawImage(maskLayer.canvas, 0, 0, picture.width, picture.height);

  faceBoxes.replaceChildren(...faces.map((face) => faceBox(face, picture)));
  stage.style.setProperty('--aspect', String(picture.width / picture.height));
  stage.classList.toggle('mirrored', mirrored);
  stage.ariaLabel = `A picture with ${counted(faces.length, 'face')}`;
}
