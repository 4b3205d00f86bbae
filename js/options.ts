// Checks that options have the right form, for callers that have no type checker.
import { invalidInput, kindOf } from './errors.ts';

/** A list, a Map or a Set would pass for a record that has none of its entries. */
export function isRecord(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !(Symbol.iterator in value);
}

/** Null and undefined pass, since both stand for an absent value. */
export function checkKind(name: string, value: unknown, isRight: boolean, kind: string): void {
  if (isRight || value === undefined || value === null) return;
  throw invalidInput(`${name} must be ${kind}, not ${kindOf(value)}`);
}

export function checkRecord(name: string, value: unknown): void {
  checkKind(name, value, isRecord(value), 'a plain object');
}

/** The options, or an empty set of them where they are absent. */
export function optionsFrom<Options extends object>(given: Options | undefined): Partial<Options> {
  checkRecord('options', given);
  return given ?? {};
}

/** The options' signal, which has not been aborted yet. */
export function liveSignal(options?: { signal?: AbortSignal }): AbortSignal | undefined {
  const { signal } = optionsFrom(options);
  // By shape, because a signal from another realm is not an instance of our class.
  checkKind('signal', signal, typeof signal?.throwIfAborted === 'function', 'an AbortSignal');
  signal?.throwIfAborted();
  return signal;
}
