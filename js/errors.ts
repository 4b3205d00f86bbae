export type ErrorCode =
  | 'invalid-model'
  | 'unsupported'
  | 'invalid-input'
  | 'out-of-memory'
  | 'operator-failed'
  | 'load-failed'
  | 'disposed';

/** Every failure but an abort, which rejects with the signal's reason. */
export class LanewiseError extends Error {
  override readonly name = 'LanewiseError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

export function invalidInput(message: string): LanewiseError {
  return new LanewiseError('invalid-input', message);
}

/** An error that keeps what caused it, and ends with that one's message. */
export function causedBy(code: ErrorCode, message: string, cause: unknown): LanewiseError {
  return new LanewiseError(code, `${message}: ${messageOf(cause)}`, { cause });
}

export function messageOf(thrown: unknown): string {
  if (typeof thrown !== 'object' || thrown === null) return String(thrown);
  return 'message' in thrown ? String(thrown.message) : kindOf(thrown);
}

/** What a value is, for messages: "Float32Array", "Object", "undefined". */
export function kindOf(value: unknown): string {
  if (typeof value !== 'object') return typeof value;
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

export function quoteAll(names: Iterable<string>): string {
  return Array.from(names, (name) => `"${name}"`).join(', ') || 'none';
}
