// Drives a model that lives in a worker of its own.
import { type Backend, disposedError } from './backend.ts';
import type { Declaration } from './describe.ts';
import { LanewiseError, messageOf } from './errors.ts';
import type { LoadPlan } from './open.ts';
import { type FromWorker, packSource, type Status, type ToWorker } from './remote-protocol.ts';
import { type Request, type Result, snapshot, type Targets } from './request.ts';
import { checkSource } from './sources.ts';
import { spawn, type Thread } from './spawn.ts';
import type { MemoryUse, ProfileRow, Runtime, Source } from './types.ts';

/** No worker could be started. Nothing has been read from the source yet. */
export class WorkerUnavailable extends Error {}

interface Job {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
  signal?: AbortSignal;
}

class Remote implements Backend {
  declaration!: Declaration;
  readonly #thread: Thread;
  #status!: Status;
  #job: Job | undefined;
  /** Serves the worker's requests during the load. */
  #loader: ((message: FromWorker) => Promise<void>) | undefined;
  #isReady = false;
  /** Why no more jobs can be done. */
  #end: { reason: unknown } | undefined;

  constructor() {
    try {
      this.#thread = spawn(
        './worker.js',
        () => new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }),
        (reason) => this.#close(this.#failure(reason)),
      );
    } catch (error) {
      throw this.#failure(messageOf(error));
    }
    this.#thread.listen((message: FromWorker) => this.#receive(message));
  }

  #failure(reason: string): Error {
    if (!this.#isReady) return new WorkerUnavailable(`no worker could be started (${reason})`);
    const code = this.declaration ? 'operator-failed' : 'load-failed';
    return new LanewiseError(code, `the model's worker stopped: ${reason}`);
  }

  #close(reason: unknown): void {
    this.#end ??= { reason };
    this.#job?.reject(this.#end.reason);
    this.#thread.close();
  }

  #receive(message: FromWorker): void {
    const job = this.#job;
    switch (message.kind) {
      case 'ready':
        this.#isReady = true;
        job?.resolve(undefined);
        break;
      case 'done':
        this.#status = message.status;
        job?.resolve(message.value);
        break;
      case 'failed':
        job?.reject(new LanewiseError(message.code, message.message));
        break;
      case 'aborted':
        job?.reject(job.signal?.reason);
        break;
      default:
        this.#loader?.(message).catch((error) => this.#close(error));
    }
  }

  #post(message: ToWorker, buffers?: ArrayBuffer[]): void {
    this.#thread.post(message, buffers);
  }

  /** Waits for the worker's answer to what `send` posts. */
  async #ask<Answer>(send: () => void, signal?: AbortSignal): Promise<Answer> {
    if (this.#end) throw this.#end.reason;
    signal?.throwIfAborted();
    // The worker has the last word, so that a run which advanced the state is never rejected.
    const abort = () => this.#post({ kind: 'abort' });
    signal?.addEventListener('abort', abort);
    this.#thread.keepAlive(true);
    try {
      return (await new Promise((resolve, reject) => {
        this.#job = { resolve, reject, signal };
        send();
      })) as Answer;
    } finally {
      this.#job = undefined;
      this.#thread.keepAlive(false);
      signal?.removeEventListener('abort', abort);
    }
  }

  async load(source: Source, { options, moduleFor, transfer }: LoadPlan) {
    await this.#ask(() => {});
    const buffers: ArrayBuffer[] = [];
    const model = await packSource(source, buffers, transfer);
    const externalData: Extract<ToWorker, { kind: 'load' }>['externalData'] = [];
    for (const [name, each] of Object.entries(options.externalData ?? {})) {
      externalData.push([name, await packSource(each, buffers, transfer)]);
    }
    const report = transfer.track();
    this.#loader = async (message) => {
      if (message.kind === 'progress') report(message.progress.loaded, message.progress.total);
      if (message.kind !== 'compile') return;
      this.#post({ kind: 'module', module: await moduleFor(message.runtime) });
    };
    const { threads, state, relaxedSimd, maxMemory, optimize } = options;
    // The worker needs to know only that a build was handed over: it will ask for the module.
    const wasm = options.wasm && 'given';
    const plain = { threads, state, relaxedSimd, maxMemory, optimize, wasm };
    const send = () => this.#post({ kind: 'load', model, externalData, options: plain }, buffers);
    this.declaration = await this.#ask(send);
    this.#loader = undefined;
  }

  get runtime(): Runtime {
    return this.#status.runtime;
  }

  get memory(): MemoryUse {
    return this.#end ? { weights: 0, arena: 0, total: 0 } : this.#status.memory;
  }

  async #execute<Answer>(kind: 'run' | 'profile', given: Request, signal?: AbortSignal) {
    const request = snapshot(given);
    const buffers = request.values.flatMap((value) => (value?.data.buffer as ArrayBuffer) ?? []);
    // As on the calling thread, the caller's next statements may still abort the run.
    if (signal) await undefined;
    const send = () => this.#post({ kind, request, isAbortable: Boolean(signal) }, buffers);
    return this.#ask<Answer>(send, signal);
  }

  run(request: Request, _targets?: Targets, signal?: AbortSignal): Promise<Result[]> {
    return this.#execute('run', request, signal);
  }

  runSync(): never {
    throw new LanewiseError('unsupported', 'runSync cannot wait for a worker: use run');
  }

  profile(request: Request, signal?: AbortSignal): Promise<ProfileRow[]> {
    return this.#execute('profile', request, signal);
  }

  reset(): void {
    if (!this.#end) this.#post({ kind: 'reset' });
  }

  dispose(): void {
    this.#close(disposedError());
  }
}

export async function openRemote(source: Source, plan: LoadPlan): Promise<Backend> {
  const { options, runtime, moduleFor, transfer } = plan;
  if (Object.keys(options.operators ?? {}).length > 0) {
    throw new LanewiseError(
      'unsupported',
      'the functions in operators cannot cross to a worker: call loadModel in a worker of your own',
    );
  }
  for (const each of [source, ...Object.values(options.externalData ?? {})]) checkSource(each);
  // This is a head start. The worker's own request reports any failure.
  moduleFor(runtime).catch(() => {});
  const remote = new Remote();
  try {
    await transfer.unlessAborted(remote.load(source, plan));
    return remote;
  } catch (error) {
    remote.dispose();
    throw error;
  }
}
