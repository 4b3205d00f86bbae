// Reading the files that a user names.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { badFile, messageOf } from './failure.ts';

/** Whatever goes wrong in reading or decoding the file is reported with its path. */
export async function decodeFile<Result>(
  path: string,
  decode: (file: Buffer) => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await decode(await readFile(path));
  } catch (cause) {
    throw badFile(`Cannot use ${path}: ${messageOf(cause)}`, cause);
  }
}

/** Drops a byte-order mark. Zero bytes are valid UTF-8, but mean that the file is not text. */
export function decodeText(file: Buffer, complaint: string): string {
  if (!isUtf8(file) || file.includes(0)) throw new Error(complaint);
  return new TextDecoder().decode(file);
}
