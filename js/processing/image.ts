// From a picture to a model's input.
import { convertElements } from '../convert.ts';
import { ARRAY_CLASSES, countOf, isFloat, type TensorType, TYPES } from '../elements.ts';
import { invalidInput, quoteAll } from '../errors.ts';
import { checkPort, describePort } from '../feeds.ts';
import { optionsFrom } from '../options.ts';
import { adoptTensor, type Tensor } from '../tensor.ts';
import type { Port } from '../types.ts';
import {
  type Fit,
  type Layout,
  type Placement,
  place,
  SIDES,
  type Size,
  shapeFor,
} from './image-layout.ts';
import { type Drawable, type Pixels, readPixels } from './pixels.ts';
import { withWorkspace } from './workspace.ts';

export interface ImageOptions {
  /** Values are (pixel / 255 - mean) / std: one number each, or one for each channel in `order`. */
  mean?: number | ArrayLike<number>;
  std?: number | ArrayLike<number>;
  order?: 'rgb' | 'bgr';
  /** Stretch the picture (the default), crop it to cover the input, or put it whole on black. */
  fit?: Fit;
  /** For a model that leaves these open. */
  size?: number | Size;
  layout?: Layout;
}

export interface ImageTensor extends Tensor {
  /** Maps a point from the tensor's pixels to the picture's. */
  toImage(x: number, y: number): { x: number; y: number };
}

/** The stored value is pixel * scale + bias. */
type ChannelMap = [scale: number, bias: number];

const CHOICES = {
  order: ['rgb', 'bgr'],
  fit: ['fill', 'cover', 'contain'],
  layout: ['nchw', 'nhwc'],
};

function checkChoices(options: ImageOptions): void {
  for (const [name, choices] of Object.entries(CHOICES)) {
    const given = options[name as keyof typeof CHOICES];
    if (given !== undefined && !choices.includes(given)) {
      throw invalidInput(`${name} is one of ${quoteAll(choices)}, not "${given}"`);
    }
  }
}

function perChannel(name: string, given: number | ArrayLike<number>, channels: number): number[] {
  const values = typeof given === 'number' ? [given] : Array.from(given);
  if (!values.every(Number.isFinite) || (values.length !== 1 && values.length !== channels)) {
    throw invalidInput(
      `${name} is one number, or one for each of ${channels} channels, not ${given}`,
    );
  }
  return Array.from({ length: channels }, (_, channel) => values[channel % values.length]);
}

function mapChannels(input: Port, channels: number, { mean, std }: ImageOptions): ChannelMap[] {
  const { type, quantization } = input;
  const means = perChannel('mean', mean ?? 0, channels);
  const deviations = perChannel('std', std ?? 1, channels);
  if (means.some((value) => value > 1)) {
    throw invalidInput(`mean is on a scale of 0 to 1, not ${mean}: divide it and std by 255`);
  }
  if (deviations.includes(0)) throw invalidInput('std cannot be 0');

  const isNormalized = mean !== undefined || std !== undefined;
  if (!isFloat(type)) {
    if (!isNormalized && (type.endsWith('int8') || !quantization)) {
      return means.map(() => [1, type === 'int8' ? -128 : 0]);
    }
    if (!quantization || quantization.axis !== undefined) {
      throw invalidInput(
        `input ${describePort(input)} is not quantized by one scale, so it takes no mean or std`,
      );
    }
  }
  const stored = isFloat(type) ? undefined : quantization;
  return means.map((channelMean, channel) => {
    const unit = deviations[channel] * (stored?.scale ?? 1);
    const zero = stored?.zeroPoint ?? 0;
    return [1 / (255 * unit), zero - channelMean / unit];
  });
}

function toPicture({ from, to, margin, length }: Placement, position: number): number {
  return from + ((position - margin) * (to - from)) / length;
}

/** Resizes a picture, with antialiasing, into the layout and type of one of a model's inputs. */
export function imageToTensor(
  image: Pixels | Drawable,
  input: Port,
  options?: ImageOptions,
): ImageTensor {
  checkPort(input);
  if (input.type === 'bool') throw invalidInput(`input ${describePort(input)} is not numeric`);
  options = optionsFrom(options);
  checkChoices(options);
  const pixels = readPixels(image);
  const { dims, channels, planar, ...size } = shapeFor(input, pixels, options.layout, options.size);
  const placements = place(pixels, size, options.fit ?? 'fill');
  const channelMaps = mapChannels(input, channels, options);

  // The kernels round to integers of up to 16 bits, which hold any pixel.
  const isWide = !isFloat(input.type) && ARRAY_CLASSES[input.type].BYTES_PER_ELEMENT > 2;
  const type: TensorType = isWide ? 'int16' : input.type;
  const count = countOf(dims);
  const regions = [pixels.data.length, count * ARRAY_CLASSES[type].BYTES_PER_ELEMENT];

  const data = withWorkspace('imageToTensor', regions, (exports, heap, [source, output]) => {
    heap.bytes(source, pixels.data.length).set(pixels.data);
    for (const [i, side] of SIDES.entries()) {
      const { from, to, margin, length } = placements[i];
      exports.setImageAxis(side === 'height', pixels[side], from, to, size[side], margin, length);
    }
    for (const [channel, map] of channelMaps.entries()) exports.setImageChannel(channel, ...map);
    const blueFirst = options.order === 'bgr';
    const converted = exports.convertImage(
      output,
      TYPES.indexOf(type),
      source,
      channels,
      planar,
      blueFirst,
    );
    return converted ? heap.read(type, output, count) : undefined;
  });

  const elements = isWide ? convertElements(data, type, input.type, 'the picture') : data;
  const [alongX, alongY] = placements;
  const toImage = (x: number, y: number) => ({ x: toPicture(alongX, x), y: toPicture(alongY, y) });
  // Not enumerable, so that the tensor can still be posted to a worker.
  const tensor = adoptTensor(input.type, elements, dims, input.quantization);
  return Object.defineProperty(tensor, 'toImage', { value: toImage }) as ImageTensor;
}
