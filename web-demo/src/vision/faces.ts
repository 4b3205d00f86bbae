// MediaPipe's short-range BlazeFace.
import { imageToTensor, type Model, nonMaxSuppression } from 'lanewise';

/** In the picture's pixels. */
export interface Face {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

const INPUT_SIDE = 128;
const VALUES_PER_ANCHOR = 16; // A box's centre and size, then six landmarks.

function gridOfAnchors(side: number, perCell: number): { x: number; y: number }[] {
  return Array.from({ length: side * side * perCell }, (_, index) => {
    const cell = Math.floor(index / perCell);
    const stride = INPUT_SIDE / side;
    return { x: ((cell % side) + 0.5) * stride, y: (Math.floor(cell / side) + 0.5) * stride };
  });
}

const ANCHORS = [...gridOfAnchors(16, 2), ...gridOfAnchors(8, 6)];

export async function findFaces(detector: Model, picture: ImageData): Promise<Face[]> {
  const input = imageToTensor(picture, detector.inputs[0], { mean: 0.5, std: 0.5, fit: 'contain' });
  const { regressors, classificators } = await detector.run(input);
  const offsets = regressors.toFloat32();

  const boxes = new Float32Array(4 * ANCHORS.length);
  ANCHORS.forEach((anchor, index) => {
    const [dx, dy, width, height] = offsets.subarray(index * VALUES_PER_ANCHOR);
    const [x, y] = [anchor.x + dx, anchor.y + dy];
    boxes.set([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 4 * index);
  });

  // The scores are logits: 0 is an even chance.
  const kept = nonMaxSuppression(boxes, classificators, { iouThreshold: 0.3, scoreThreshold: 0 });
  return kept.map((index) => {
    const [left, top, right, bottom] = boxes.subarray(4 * index);
    const [from, to] = [input.toImage(left, top), input.toImage(right, bottom)];
    return { left: from.x, top: from.y, right: to.x, bottom: to.y };
  });
}
