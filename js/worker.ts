// The script of the worker that holds a model which has `worker: true`.
import type { Engine } from './engine.ts';
import { LanewiseError, messageOf } from './errors.ts';
import { openEngine } from './open.ts';
import { type FromWorker, type ToWorker, unpackSource } from './remote-protocol.ts';
import { chooseRuntime } from './setup.ts';
import { Transfer } from './sources.ts';
import { parentChannel } from './spawn.ts';
import type { Runtime } from './types.ts';

const parent = parentChannel();
let engine: Engine;
let receiveModule: (module: WebAssembly.Module) => void;
let running: AbortController | undefined;

function post(message: FromWorker, buffers?: ArrayBuffer[]): void {
  parent.post(message, buffers);
}

function finish(value: unknown, buffers?: ArrayBuffer[]): void {
  post(
    { kind: 'done', value, status: { runtime: engine.runtime, memory: engine.memory } },
    buffers,
  );
}

/** The calling thread compiles, so that all its models share one module. */
function moduleFor(runtime: Runtime): Promise<WebAssembly.Module> {
  post({ kind: 'compile', runtime });
  return new Promise((resolve) => {
    receiveModule = resolve;
  });
}

async function load(message: Extract<ToWorker, { kind: 'load' }>): Promise<void> {
  const externals = message.externalData.map(([name, posted]) => [name, unpackSource(posted)]);
  const options = { ...message.options, externalData: Object.fromEntries(externals) };
  const transfer = new Transfer({ onProgress: (progress) => post({ kind: 'progress', progress }) });
  const source = unpackSource(message.model);
  engine = await openEngine(source, {
    options,
    runtime: chooseRuntime(options),
    moduleFor,
    transfer,
  });
  finish(engine.declaration);
}

async function handle(message: ToWorker): Promise<void> {
  switch (message.kind) {
    case 'load':
      return load(message);
    case 'module':
      return receiveModule(message.module);
    case 'abort':
      return running?.abort();
    case 'reset':
      return engine.reset();
  }
  running = message.isAbortable ? new AbortController() : undefined;
  if (message.kind === 'profile')
    return finish(await engine.profile(message.request, running?.signal));
  const results = await engine.run(message.request, undefined, running?.signal);
  finish(
    results,
    results.map(({ data }) => data.buffer as ArrayBuffer),
  );
}

function report(error: unknown): void {
  if (running?.signal.aborted && error === running.signal.reason) post({ kind: 'aborted' });
  else {
    const code = error instanceof LanewiseError ? error.code : 'operator-failed';
    post({ kind: 'failed', code, message: messageOf(error) });
  }
}

parent.listen((message: ToWorker) => handle(message).catch(report));
post({ kind: 'ready' });
