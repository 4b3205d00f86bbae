// Finds a model's files of weights. Their names come from the model, and so from a stranger: none
// may lead out of the model's folder.
import { causedBy, LanewiseError } from './errors.ts';
import type { ByteFile } from './files.ts';
import { builtin } from './host.ts';
import { openSource, openSourceSync, type Transfer } from './sources.ts';
import type { LoadOptions, Source } from './types.ts';

type ExternalData = LoadOptions['externalData'];

function outside(name: string): LanewiseError {
  return new LanewiseError(
    'invalid-model',
    `the external data "${name}" is outside the model's folder`,
  );
}

function segmentsOf(name: string): string[] {
  return name.split(/[/\\]/).filter((segment) => segment !== '.');
}

/** The caller's source for this name, where "./weights.bin" is the same as "weights.bin". */
function givenSource(name: string, given: ExternalData): Source | undefined {
  const wanted = segmentsOf(name).join('/');
  return Object.entries(given ?? {}).find(([key]) => segmentsOf(key).join('/') === wanted)?.[1];
}

function pathBeside(modelPath: string, name: string, segments: string[]): string {
  const { realpathSync } = builtin('fs');
  const { dirname, join, sep } = builtin('path');
  try {
    const path = realpathSync(join(dirname(modelPath), ...segments));
    // Caches such as Hugging Face's link both the model and its data into one other folder.
    const isBesideTarget = dirname(path) === dirname(realpathSync(modelPath));
    if (isBesideTarget || path.startsWith(join(realpathSync(dirname(modelPath)), sep))) return path;
  } catch (cause) {
    throw causedBy('load-failed', `could not load the external data "${name}"`, cause);
  }
  throw outside(name);
}

function locateBeside({ location }: ByteFile, name: string): URL | string {
  const segments = segmentsOf(name);
  const isAbsolute = segments[0] === '' || /^[a-z][a-z0-9+.-]*:/i.test(name);
  if (isAbsolute || segments.includes('..')) throw outside(name);
  if (typeof location === 'string') return pathBeside(location, name, segments);
  if (!location?.pathname.startsWith('/')) {
    throw new LanewiseError(
      'load-failed',
      `the model keeps weights in "${name}": pass that file in the externalData option`,
    );
  }
  // Escaping keeps "%2e%2e", "?" and "#" as parts of a file's name.
  return new URL(`./${segments.map(encodeURIComponent).join('/')}`, location);
}

export function openExternal(
  name: string,
  model: ByteFile,
  given: ExternalData,
  transfer: Transfer,
): Promise<ByteFile> {
  return openSource(givenSource(name, given) ?? locateBeside(model, name), transfer);
}

export function openExternalSync(name: string, model: ByteFile, given: ExternalData): ByteFile {
  return openSourceSync(givenSource(name, given) ?? locateBeside(model, name));
}
