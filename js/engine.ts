// Drives a model on the calling thread.
import { type Backend, disposedError } from './backend.ts';
import { type Declaration, readDeclaration } from './describe.ts';
import { countOf } from './elements.ts';
import { LanewiseError } from './errors.ts';
import type { ByteFile } from './files.ts';
import type { TensorHeader } from './heap.ts';
import { nextTurn, now } from './host.ts';
import type { Instance } from './instance.ts';
import { recycle } from './instances.ts';
import type { CustomOperators } from './operators.ts';
import { poolFailure, poolIsStarting, releaseFromPool, summonHelpers } from './pool.ts';
import { indexOfPort, type Request, type Result, type Targets } from './request.ts';
import { onOneThread } from './setup.ts';
import type { LoadSyncOptions, MemoryUse, ProfileRow, Runtime, Signature } from './types.ts';

/** What step() returns when the run has more to do. */
const PAUSED = -1;

/** A few milliseconds of work, after which an asynchronous run looks at the clock. */
const STEP_CYCLES = 1e7;

/**
 * How long an asynchronous run may keep the event loop from turning. A timer that aborts may have to
 * wait for two turns.
 */
const SLICE_MS = 40;
const ABORTABLE_SLICE_MS = 10;

/** When a run last let it turn. Short runs in a loop add up, or no abort could ever arrive. */
let lastTurn = 0;

async function yieldToEventLoop(): Promise<void> {
  await nextTurn();
  lastTurn = now();
}

export interface EngineOptions extends LoadSyncOptions {
  /** Stands for `operators`, so that the worker's script, which refuses them, lacks their code. */
  registerOperators?(instance: Instance): CustomOperators;
}

export class Engine implements Backend {
  declaration!: Declaration;
  /** Undefined once it is released. */
  #instance: Instance | undefined;
  readonly #runtime: Runtime;
  readonly #inputShape: number;
  /** The model, then its external files. Only while loading. */
  #files: ByteFile[] = [];
  #signatures: Signature[] = [];
  /** The last list of wanted outputs, which is the same object for all runs that name none. */
  #wanted: readonly number[] | undefined;
  #isRunning = false;
  #isDisposed = false;
  #rows: ProfileRow[] = [];
  #stepStart = 0;

  constructor(instance: Instance, runtime: Runtime) {
    this.#instance = instance;
    this.#runtime = runtime;
    this.#inputShape = instance.exports.inputShape();
  }

  /** Starts the load. */
  import(model: ByteFile, options: EngineOptions): Declaration {
    const instance = this.#usableInstance();
    const { threads } = this.#runtime;
    this.#files = [model];
    instance.callbacks = {
      read: (file, offset, destination) => this.#files[file].read(offset, destination),
      callOperator: (call, isInferring) => operators?.call(call, isInferring),
      observe: (step) => this.#observe(instance, step),
      helpWanted: () => summonHelpers(instance, threads),
    };
    if (!instance.exports.create(threads, options.optimize === false)) {
      throw new LanewiseError('out-of-memory', 'there is no room for a model');
    }
    const operators = options.registerOperators?.(instance);
    instance.check(instance.exports.importModel(model.size));
    this.declaration = readDeclaration(instance);
    this.#linkState(instance, options.state ?? {});
    return this.declaration;
  }

  #linkState(instance: Instance, state: Readonly<Record<string, string>>): void {
    const { inputs, outputs } = this.declaration;
    for (const [outputName, inputName] of Object.entries(state)) {
      const output = indexOfPort(outputs, outputName, 'output');
      instance.check(instance.exports.linkState(output, indexOfPort(inputs, inputName, 'input')));
    }
  }

  /** Finishes the load, given the external files that the declaration names. */
  compile(externalFiles: readonly ByteFile[]): void {
    const instance = this.#usableInstance();
    this.#files = this.#files.concat(externalFiles);
    for (const [i, file] of externalFiles.entries()) instance.exports.setExternal(i, file.size);
    instance.check(instance.exports.compile());
    this.#files = [];
    const { declaration } = this;
    const named = declaration.signatureNames.map((name) => declaration.signatures[name]);
    this.#signatures = [declaration, ...named];
  }

  get runtime(): Runtime {
    const runtime = this.#runtime;
    const failure = runtime.threads > 1 && poolFailure();
    return failure ? onOneThread(runtime, failure) : runtime;
  }

  get memory(): MemoryUse {
    if (!this.#instance) return { weights: 0, arena: 0, total: 0 };
    const { exports, heap } = this.#instance;
    return {
      weights: exports.weightBytes() >>> 0,
      arena: exports.arenaBytes() >>> 0,
      total: heap.size,
    };
  }

  #usableInstance(): Instance {
    const instance = this.#instance;
    if (this.#isDisposed || !instance) throw disposedError();
    if (instance.crash) throw instance.crash;
    return instance;
  }

  #start(instance: Instance, { signature, values, outputs }: Request): void {
    const { exports, heap } = instance;
    const ports = this.#signatures[signature];
    this.#isRunning = true;
    exports.select(signature);
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (!value) continue;
      heap.writeShape(this.#inputShape, value.dims);
      const address = exports.setInput(i);
      if (!address) instance.check(exports.status());
      heap.write(ports.inputs[i].type, address, value.data);
    }
    if (outputs !== this.#wanted) {
      const wanted = new Set(outputs);
      for (let i = 0; i < ports.outputs.length; i++) exports.wantOutput(i, wanted.has(i));
      this.#wanted = outputs;
    }
    exports.start();
  }

  /** Returns whether the run is done. */
  #step(instance: Instance, budget: number): boolean {
    const status = instance.exports.step(budget);
    // A custom operator may have disposed of the model.
    if (this.#isDisposed) throw disposedError();
    if (status === PAUSED) return false;
    instance.check(status);
    return true;
  }

  #results({ exports, heap }: Instance, request: Request, targets?: Targets): Result[] {
    return request.outputs.map((index, i) => {
      const { type, dims, address } = heap.readHeader(exports.output(index)) as TensorHeader;
      return { type, dims, data: heap.read(type, address, countOf(dims), targets?.[i]) };
    });
  }

  #finish(): void {
    this.#isRunning = false;
    if (this.#isDisposed) this.dispose();
  }

  runSync(request: Request, targets?: Targets): Result[] {
    const instance = this.#usableInstance();
    try {
      this.#start(instance, request);
      while (!this.#step(instance, Number.POSITIVE_INFINITY));
      return this.#results(instance, request, targets);
    } finally {
      this.#finish();
    }
  }

  async run(request: Request, targets?: Targets, signal?: AbortSignal): Promise<Result[]> {
    const instance = this.#usableInstance();
    try {
      this.#start(instance, request);
      const slice = signal ? ABORTABLE_SLICE_MS : SLICE_MS;
      const isOverdue = poolIsStarting() || (signal && now() - lastTurn > slice);
      // Even with no turn, the caller's next statements come first: they may abort or dispose.
      await (isOverdue ? yieldToEventLoop() : undefined);
      for (let sliceStart = now(); ; ) {
        this.#usableInstance();
        signal?.throwIfAborted();
        if (this.#step(instance, STEP_CYCLES)) return this.#results(instance, request, targets);
        if (now() - sliceStart > slice || poolIsStarting()) {
          await yieldToEventLoop();
          sliceStart = lastTurn;
        }
      }
    } finally {
      this.#finish();
    }
  }

  #observe(instance: Instance, step: number): void {
    const time = now();
    if (!step) {
      this.#stepStart = time;
      return;
    }
    const describe = () => instance.exports.describeStep(step);
    const { name, op, flops, dims } = instance.ask<ProfileRow>(describe);
    this.#rows.push({ name, op, ms: time - this.#stepStart, flops, dims });
  }

  async profile(request: Request, signal?: AbortSignal): Promise<ProfileRow[]> {
    this.#usableInstance().exports.observe(true);
    try {
      await this.run(request, undefined, signal);
      return this.#rows;
    } finally {
      this.#rows = [];
      this.#instance?.exports.observe(false);
    }
  }

  reset(): void {
    if (!this.#instance?.crash) this.#instance?.exports.reset();
  }

  dispose(): void {
    this.#isDisposed = true;
    const instance = this.#instance;
    // A run in flight releases the instance as it ends.
    if (this.#isRunning || !instance) return;
    this.#instance = undefined;
    recycle(instance);
    releaseFromPool(instance);
  }
}
