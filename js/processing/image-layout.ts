// Where a picture goes in a tensor: the axes, the size, and the part of each that is used.
import { invalidInput } from '../errors.ts';
import { describePort } from '../feeds.ts';
import type { Port } from '../types.ts';
import { isPositiveInteger } from './pixels.ts';

export interface Size {
  readonly width: number;
  readonly height: number;
}

export type Layout = 'nchw' | 'nhwc';
export type Fit = 'fill' | 'cover' | 'contain';

export interface ImageShape extends Size {
  dims: number[];
  channels: number;
  planar: boolean;
}

/** The picture's stretch from `from` to `to` becomes `length` pixels of the tensor, after `margin`. */
export interface Placement {
  from: number;
  to: number;
  margin: number;
  length: number;
}

const CHANNEL_COUNTS: unknown[] = [1, 3, 4];

/** A letter for each axis: n for those of length 1 round the picture, such as the batch. */
function nameAxes(input: Port, layout: Layout | undefined): string {
  const { dims } = input;
  // [1, n] is a batch of flat vectors, not a picture one pixel high.
  if (dims.length === 2 && typeof dims[0] === 'number' && dims[0] > 1) return 'hw';
  const candidates = dims.length === 3 ? ['chw', 'hwc', 'nhw'] : ['chw', 'hwc'];
  const possible = candidates
    .map((axes) => axes.padStart(dims.length, 'n'))
    .filter((axes) => !layout || !axes.endsWith(layout === 'nchw' ? 'hwc' : 'chw'))
    .filter((axes) =>
      dims.every(
        (dim, i) =>
          typeof dim === 'string' ||
          (axes[i] === 'n' ? dim === 1 : axes[i] !== 'c' || CHANNEL_COUNTS.includes(dim)),
      ),
    );
  if (dims.length < 3 || possible.length === 0) {
    throw invalidInput(
      `input ${describePort(input)} is not one picture of 1, 3 or 4 channels${layout ? ` in ${layout}` : ''}`,
    );
  }

  // A stated number of channels, or an axis that is named for them, outweighs a merely open axis.
  const likely = possible.filter((axes) => /^\d$|^c$|chan/i.test(String(dims[axes.indexOf('c')])));
  const grey = possible.filter((axes) => !axes.includes('c') && typeof dims[2] === 'number');
  const [axes, rival] = [likely, grey].find((list) => list.length > 0) ?? possible;
  if (rival)
    throw invalidInput(
      `input ${describePort(input)} could have its channels first or last: give the layout option`,
    );
  return axes;
}

/** An open size that the caller does not give keeps the picture's size, or else its proportions. */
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
  const axes = nameAxes(port, layout);
  const fixed = (axis: string) => {
    const dim = port.dims[axes.indexOf(axis)];
    return typeof dim === 'number' ? dim : 0;
  };
  const scale = fixed('h') / picture.height || fixed('w') / picture.width || 1;
  const [width, height] = asked
    ? [asked.width, asked.height]
    : [picture.width, picture.height].map((side) => Math.max(1, Math.round(side * scale)));
  const whereOpen: Record<string, number> = { n: 1, c: 3, h: height, w: width };
  const dims = port.dims.map((dim, i) => (typeof dim === 'number' ? dim : whereOpen[axes[i]]));
  const [c = 1, h, w] = [...'chw'].map((axis) => dims[axes.indexOf(axis)]);
  if (!h || !w || (asked && (w !== width || h !== height))) {
    throw invalidInput(`input ${describePort(input)} cannot take a size of ${width} x ${height}`);
  }
  return { dims, channels: c, planar: axes.endsWith('chw'), width: w, height: h };
}

/** Along x and along y. Both crops and margins are centred. */
export function place(picture: Size, tensor: Size, fit: Fit): Placement[] {
  const scales = [tensor.width / picture.width, tensor.height / picture.height];
  return (['width', 'height'] as const).map((axis) => {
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
