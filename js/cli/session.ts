// What every command starts from, and ends with.
import { type Description, loadModel, type Model, type Port } from 'lanewise';
import type { Request } from './arguments.ts';
import { UsageError } from './failure.ts';
import { downloadMeter } from './terminal.ts';

export interface Session {
  request: Request;
  model: Model;
  loadMs: number;
  /** Of the chosen signature. */
  inputs: readonly Port[];
  outputs: readonly Port[];
  runOptions: { signature?: string };
}

export interface Report {
  json?: object;
  lines: string[];
  /** Why the command failed, though it has this much to show. */
  failure?: unknown;
}

export function choosePorts(model: Description, signature: string | undefined) {
  if (signature === undefined) return model;
  if (Object.hasOwn(model.signatures, signature)) return model.signatures[signature];
  const names = Object.keys(model.signatures).join(', ') || 'none';
  throw new UsageError(`The model has no signature "${signature}". It has: ${names}.`);
}

export async function openSession(request: Request): Promise<Session> {
  const { threads, signature } = request;
  const meter = /^https?:/i.test(request.model) ? downloadMeter() : undefined;
  const start = performance.now();
  const model = await loadModel(request.model, { threads, onProgress: meter?.update }).finally(
    meter?.clear,
  );
  const loadMs = performance.now() - start;
  const { inputs, outputs } = choosePorts(model, signature);
  return { request, model, loadMs, inputs, outputs, runOptions: { signature } };
}
