// PNG and JPEG files as RGBA pixels, the way up that a viewer shows them.
import type { Pixels } from 'lanewise';

const ORIENTATION_TAG = 0x0112;
const IFD_ENTRY_BYTES = 12;
const PNG_SIGNATURE = '\x89PNG\r\n\x1a\n';
const JPEG_SIGNATURE = '\xff\xd8\xff';
const MOST_MEGAPIXELS = 250;

function startsWith(file: Buffer, signature: string): boolean {
  return file.toString('latin1', 0, signature.length) === signature;
}

export function isPicture(file: Buffer): boolean {
  return startsWith(file, PNG_SIGNATURE) || startsWith(file, JPEG_SIGNATURE);
}

/** From 1 (upright) to 8. Like a viewer, it takes damaged EXIF data for none. */
function readOrientation(tiff: Buffer): number {
  if (tiff.length < 8) return 1;
  const read = (offset: number, bytes: number) =>
    tiff[startsWith(tiff, 'II') ? 'readUIntLE' : 'readUIntBE'](offset, bytes);
  const first = read(4, 4) + 2;
  if (first > tiff.length) return 1;
  const end = Math.min(tiff.length, first + read(first - 2, 2) * IFD_ENTRY_BYTES);
  for (let entry = first; entry + IFD_ENTRY_BYTES <= end; entry += IFD_ENTRY_BYTES) {
    if (read(entry, 2) === ORIENTATION_TAG) return read(entry + 8, 2);
  }
  return 1;
}

function turnUpright(pixels: Pixels, exif: Buffer | undefined): Pixels {
  const orientation = exif ? readOrientation(exif) : 1;
  if (orientation < 2 || orientation > 8) return pixels;
  const transposed = orientation >= 5;
  const flipsColumns = [2, 3, 7, 8].includes(orientation);
  const flipsRows = [3, 4, 6, 7].includes(orientation);

  const [width, height] = transposed
    ? [pixels.height, pixels.width]
    : [pixels.width, pixels.height];
  const stored = new Uint32Array(new Uint8Array(pixels.data).buffer);
  const upright = stored.map((_, index) => {
    const [x, y] = [index % width, Math.floor(index / width)];
    const [column, row] = transposed ? [y, x] : [x, y];
    const start = (flipsRows ? pixels.height - 1 - row : row) * pixels.width;
    return stored[start + (flipsColumns ? pixels.width - 1 - column : column)] ?? 0;
  });
  return { data: new Uint8Array(upright.buffer), width, height };
}

async function decodePng(file: Buffer): Promise<Pixels> {
  // pngjs skips the EXIF chunk, and refuses the bytes that some programs leave after the last.
  const chunks = new Map<string, Buffer>();
  let end = PNG_SIGNATURE.length;
  while (!chunks.has('IEND')) {
    if (end + 12 > file.length) throw new Error('the PNG is cut short');
    const length = file.readUInt32BE(end);
    chunks.set(file.toString('latin1', end + 4, end + 8), file.subarray(end + 8, end + 8 + length));
    end += 12 + length;
  }
  const header = chunks.get('IHDR');
  if (header && header.readUInt32BE(0) * header.readUInt32BE(4) > MOST_MEGAPIXELS * 1e6) {
    throw new Error(`the PNG has more than ${MOST_MEGAPIXELS} megapixels`);
  }
  const { PNG } = await import('pngjs');
  return turnUpright(PNG.sync.read(file.subarray(0, end)), chunks.get('eXIf'));
}

async function decodeJpeg(file: Buffer): Promise<Pixels> {
  const { decode } = await import('jpeg-js');
  const limits = { maxResolutionInMP: MOST_MEGAPIXELS, maxMemoryUsageInMB: 4096 };
  const pixels: Pixels & { exifBuffer?: Uint8Array } = decode(file, { useTArray: true, ...limits });
  // jpeg-js leaves the last zero of "Exif\0\0" in place.
  return turnUpright(pixels, pixels.exifBuffer && Buffer.from(pixels.exifBuffer.subarray(1)));
}

export function decodePicture(file: Buffer): Promise<Pixels> {
  return startsWith(file, PNG_SIGNATURE) ? decodePng(file) : decodeJpeg(file);
}
