import type { Declaration } from './describe.ts';
import { LanewiseError } from './errors.ts';
import type { Request, Result, Targets } from './request.ts';
import type { MemoryUse, ProfileRow, Runtime } from './types.ts';

/**
 * A loaded model, on this thread or in a worker. It is given one job at a time, and has taken what
 * it needs from a request's arrays by the time that a method returns.
 */
export interface Backend {
  readonly declaration: Declaration;
  readonly runtime: Runtime;
  readonly memory: MemoryUse;
  run(request: Request, targets?: Targets, signal?: AbortSignal): Promise<Result[]>;
  runSync(request: Request, targets?: Targets): Result[];
  profile(request: Request, signal?: AbortSignal): Promise<ProfileRow[]>;
  /** Never fails: a model that cannot run has no state to clear. */
  reset(): void;
  /** May be called during a job, which then fails. */
  dispose(): void;
}

export function disposedError(): LanewiseError {
  return new LanewiseError('disposed', 'the model has been disposed');
}
