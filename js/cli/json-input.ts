// Inputs written as JSON.
import type { Feed, TensorLike } from 'lanewise';
import { messageOf } from './failure.ts';
import { decodeText } from './files.ts';

type Element = number | boolean;

function isElement(value: unknown): value is Element {
  return typeof value === 'number' || typeof value === 'boolean';
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function flatten(nested: unknown): { data: Element[]; dims: number[] } {
  const dims: number[] = [];
  let level = [nested];
  for (let [first] = level; Array.isArray(first); [first] = level) {
    const { length } = first;
    if (!level.every((row) => Array.isArray(row) && row.length === length)) {
      throw new Error(`its arrays at depth ${dims.length + 1} do not all have ${length} items`);
    }
    dims.push(length);
    level = level.flat();
  }
  if (level.every(isElement)) return { data: level, dims };
  throw new Error(
    `${JSON.stringify(level.find((item) => !isElement(item))).slice(0, 40)} is not a number`,
  );
}

/** Nesting gives the shape; that of a flat list is left to the model. */
function toFeed(value: unknown): Feed {
  if (isTensor(value)) return { ...value, data: flatten(value.data).data };
  const { data, dims } = flatten(value);
  return dims.length > 1 ? { data, dims } : data;
}

function isTensor(value: unknown): value is TensorLike {
  return isRecord(value) && Array.isArray(value.data) && Array.isArray(value.dims);
}

/** One input, or several by name. */
export function decodeJson(file: Buffer): Feed | Map<string, Feed> {
  const complaint = 'it is not .npy, PNG, JPEG or UTF-8 JSON';
  const text = decodeText(file, complaint);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new Error(`${complaint} (${messageOf(cause)})`, { cause });
  }
  if (!isRecord(value) || isTensor(value)) return toFeed(value);
  return new Map(Object.entries(value).map(([name, item]) => [name, toFeed(item)]));
}
