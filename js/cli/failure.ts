// What goes wrong at the command line, and the exit code for each kind.
import { LanewiseError } from 'lanewise';

export class UsageError extends Error {}

/** A file that was given as an input, or as labels, cannot serve. */
export function badFile(message: string, cause?: unknown): LanewiseError {
  return new LanewiseError('invalid-input', message, { cause });
}

const EXIT_CODES: Record<string, number> = { usage: 2, unsupported: 3, 'invalid-input': 4 };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function describeFailure(error: unknown): {
  code: string;
  message: string;
  exitCode: number;
} {
  const code =
    error instanceof LanewiseError ? error.code : error instanceof UsageError ? 'usage' : 'failed';
  return { code, message: messageOf(error), exitCode: EXIT_CODES[code] ?? 1 };
}
