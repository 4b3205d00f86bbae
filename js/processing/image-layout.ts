// Where a picture goes in a tensor: the axes, the size, and the part of each that is used.
import { invalidInput } from '../errors.ts';
import { describePort } from '../feeds.ts';
import type { Port } from '../types.ts';
import { isPositiveInteger } from './pixels.ts';

export interface Size {
  readonly width: number;
  readonly height: number;
}

export const SIDES = ['width', 'height'] as const;

export type Layout = 'nchw' | 'nhwc';
export type Fit = 'fill' | 'cover' | 'contain';

export interface ImageShape extends Size {
  dims: number[];
  channels: number;
  planar: boolean;
}

/** The picture between `from` and `to` becomes `length` pixels of the tensor, after `margin`. */
export interface Placement {
  from: number;
  to: number;
  margin: number;
  length: number;
}

/**
 * A reading of an input's shape has a letter for each axis, such as "nhwc". Every axis before the
 * picture is an n, of length 1. A reading with no c is of a grey picture.
 */
function possibleReadings(dims: Port['dims']): string[] {
  // [1, n] is a batch of flat vectors, not a picture one pixel high.
  if (dims.length < 3) return dims.length === 2 && Number(dims[0]) > 1 ? ['hw'] : [];
  const suits = (letter: string, dim: number) =>
    letter === 'n' ? dim === 1 : letter !== 'c' || [1, 3, 4].includes(dim);
  return (dims.length === 3 ? ['chw', 'hwc', 'nhw'] : ['chw', 'hwc'])
    .map((axes) => axes.padStart(dims.length, 'n'))
    .filter((axes) => dims.every((dim, i) => typeof dim === 'string' || suits(axes[i], dim)));
}

function chooseReading(input: Port, layout: Layout | undefined): string {
  const { dims } = input;
  const isRuledOut = (axes: string) => layout && axes.endsWith(layout === 'nchw' ? 'hwc' : 'chw');
  const possible = possibleReadings(dims).filter((axes) => !isRuledOut(axes));
  // A stated number of channels, or an axis that is named for them, outweighs a merely open axis.
  const likely = possible.filter((axes) => /^\d$|^c$|chan/i.test(String(dims[axes.indexOf('c')])));
  const grey = possible.filter((axes) => axes === 'nhw' && typeof dims[2] === 'number');
  const [axes, rival] = [likely, grey].find((list) => list.length > 0) ?? possible;
  if (axes && !rival) return axes;
  const problem = rival
    ? 'could have its channels first or last: give the layout option'
    : `is not one picture of 1, 3 or 4 channels in ${layout ?? 'any layout'}`;
  throw invalidInput(`input ${describePort(input)} ${problem}`);
}

/** The picture's size, scaled to meet a side that the model fixes. An open side is given as 0. */
function scaledSize({ width, height }: Size, fixedWidth: number, fixedHeight: number): Size {
  const scale = fixedHeight / height || fixedWidth / width || 1;
  const scaled = (side: number) => Math.max(1, Math.round(side * scale));
  return { width: scaled(width), height: scaled(height) };
}

export function shapeFor(
  input: Port,
  picture: Size,
  layout?: Layout,
  size?: number | Size,
): ImageShape {
  const asked = typeof size === 'number' ? { width: size, height: size } : size;
  if (asked && !(isPositiveInteger(asked.width) && isPositiveInteger(asked.height))) {
    throw invalidInput('size is a whole number above 0, or { width, height }');
  }
  const port = input.unknownRank ? { ...input, dims: ['?', '?', '?', '?'] } : input;
  const axes = chooseReading(port, layout);
  const [x, y] = [axes.indexOf('w'), axes.indexOf('h')];
  const fixed = port.dims.map((dim) => (typeof dim === 'number' ? dim : 0));
  const { width, height } = asked ?? scaledSize(picture, fixed[x], fixed[y]);
  const whereOpen: Record<string, number> = { n: 1, c: 3, h: height, w: width };
  const dims = fixed.map((dim, i) => dim || whereOpen[axes[i]]);
  if (asked && (dims[x] !== width || dims[y] !== height)) {
    throw invalidInput(`input ${describePort(input)} cannot take a size of ${width} x ${height}`);
  }
  const channels = dims[axes.indexOf('c')] ?? 1;
  return { dims, channels, planar: axes.endsWith('chw'), width: dims[x], height: dims[y] };
}

/** Along x and along y. Both crops and margins are centred. */
export function place(picture: Size, tensor: Size, fit: Fit): Placement[] {
  const scales = [tensor.width / picture.width, tensor.height / picture.height];
  return SIDES.map((axis) => {
    const [whole, room] = [picture[axis], tensor[axis]];
    const used = fit === 'cover' ? Math.min(whole, room / Math.max(...scales)) : whole;
    const length = fit === 'contain' ? Math.max(1, Math.round(whole * Math.min(...scales))) : room;
    return {
      from: (whole - used) / 2,
      to: (whole + used) / 2,
      margin: (room - length) >> 1,
      length,
    };
  });
}
