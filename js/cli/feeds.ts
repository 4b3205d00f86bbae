// From the files on the command line to a model's feeds.
import { existsSync } from 'node:fs';
import { type Feed, imageToTensor, openDimensions, type Port, sampleFeeds } from 'lanewise';
import { UsageError } from './failure.ts';
import { decodeFile } from './files.ts';
import { decodeJson } from './json-input.ts';
import { decodeNpy, isNpy } from './npy.ts';
import { decodePicture, isPicture } from './picture.ts';
import type { Session } from './session.ts';

function listNames(inputs: readonly Port[]): string {
  return inputs.map(({ name }) => name).join(', ') || 'none';
}

/** Pairs each file with its input: NAME=FILE as named, and the others in the model's order. */
function assignFiles({ request, inputs }: Session): [Port, string][] {
  const named = request.inputs.map((argument) =>
    inputs.find(({ name }) => argument.startsWith(`${name}=`)),
  );
  const unnamed = inputs.filter((input) => !named.includes(input));
  return request.inputs.map((argument, index) => {
    const input = named[index];
    if (input) {
      if (named.indexOf(input) < index)
        throw new UsageError(`Input "${input.name}" is given twice.`);
      return [input, argument.slice(input.name.length + 1)];
    }
    const next = unnamed.shift();
    if (next && (!argument.includes('=') || existsSync(argument))) return [next, argument];
    throw new UsageError(
      `No input of the model takes "${argument}". Its inputs are: ${listNames(inputs)}.`,
    );
  });
}

export async function readFeeds(session: Session): Promise<Record<string, Feed>> {
  const feeds: [string, Feed][] = [];
  for (const [input, path] of assignFiles(session)) {
    const value = await decodeFile<Feed | Map<string, Feed>>(path, async (file) => {
      if (isPicture(file))
        return imageToTensor(await decodePicture(file), input, session.request.image);
      return isNpy(file) ? decodeNpy(file) : decodeJson(file);
    });
    if (value instanceof Map) feeds.push(...value);
    else feeds.push([input.name, value]);
  }
  return Object.fromEntries(feeds);
}

/** The given feeds, and made-up ones for the other inputs, with the sizes that those were given. */
export async function completeFeeds(session: Session) {
  const given = await readFeeds(session);
  const missing = session.inputs.filter(({ name }) => !Object.hasOwn(given, name));
  const sizes = openDimensions(missing);
  for (const [name, size] of session.request.sizes) {
    if (!sizes.has(name)) {
      throw new UsageError(
        `No made-up input has the open dimension "${name}". They have: ${[...sizes.keys()].join(', ') || 'none'}.`,
      );
    }
    sizes.set(name, size);
  }
  return { feeds: { ...sampleFeeds(missing, sizes), ...given }, sizes };
}

/** Such as " (batch=1, length=64)". */
export function describeSizes(sizes: ReadonlyMap<string, number>): string {
  return sizes.size > 0 ? ` (${[...sizes].map((pair) => pair.join('=')).join(', ')})` : '';
}
