import { type Backend, disposedError } from './backend.ts';
import { invalidInput } from './errors.ts';
import { liveSignal } from './options.ts';
import {
  collectOutputs,
  createEntries,
  type Entries,
  prepareCall,
  type Request,
  snapshot,
} from './request.ts';
import { Turns } from './turns.ts';
import type {
  Description,
  Feeds,
  MemoryUse,
  Model,
  Outputs,
  Port,
  ProfileRow,
  RunOptions,
  Runtime,
  Signature,
} from './types.ts';

/** Disposes of models that their owners dropped. */
const abandoned = new FinalizationRegistry<Backend>((backend) => backend.dispose());

/** Callers fill in open dimensions and sort lists, and that must not change what runs check. */
function copySignature({ inputs, outputs }: Signature): Signature {
  const copy = (port: Port) => ({ ...port, dims: [...port.dims] });
  return { inputs: inputs.map(copy), outputs: outputs.map(copy) };
}

/** The public face of a backend: it checks calls, and queues those that overlap. */
export class LoadedModel implements Model {
  readonly inputs: Description['inputs'];
  readonly outputs: Description['outputs'];
  readonly metadata: Description['metadata'];
  readonly operators: Description['operators'];
  readonly signatures: Description['signatures'];
  readonly #backend: Backend;
  readonly #entries: Entries;
  readonly #turns = new Turns();
  #isDisposed = false;

  constructor(backend: Backend, state?: Readonly<Record<string, string>>) {
    const { declaration } = backend;
    ({ inputs: this.inputs, outputs: this.outputs } = copySignature(declaration));
    this.metadata = declaration.metadata;
    this.operators = declaration.operators;
    this.signatures = Object.fromEntries(
      Object.entries(declaration.signatures).map(([name, each]) => [name, copySignature(each)]),
    );
    this.#backend = backend;
    this.#entries = createEntries(declaration, declaration.signatureNames, state ?? {});
    abandoned.register(this, backend, this);
  }

  get runtime(): Runtime {
    return this.#backend.runtime;
  }

  get memory(): MemoryUse {
    return this.#backend.memory;
  }

  #checkUsable(): void {
    if (this.#isDisposed) throw disposedError();
  }

  async #inTurn<Outcome>(
    request: Request,
    signal: AbortSignal | undefined,
    job: (request: Request) => Promise<Outcome>,
  ): Promise<Outcome> {
    const mustWait = !this.#turns.tryTake();
    const kept = mustWait ? snapshot(request) : request;
    if (mustWait) await this.#turns.wait(signal);
    try {
      return await job(kept);
    } finally {
      this.#turns.release();
    }
  }

  async run(feeds?: Feeds, options?: RunOptions): Promise<Outputs> {
    this.#checkUsable();
    const signal = liveSignal(options);
    const call = prepareCall(this.#entries, feeds, options);
    const job = (request: Request) => this.#backend.run(request, call.targets, signal);
    return collectOutputs(call, await this.#inTurn(call.request, signal, job));
  }

  runSync(feeds?: Feeds, options?: RunOptions): Outputs {
    this.#checkUsable();
    liveSignal(options);
    const call = prepareCall(this.#entries, feeds, options);
    if (!this.#turns.tryTake()) {
      throw invalidInput('runSync cannot start while another run of this model is in flight');
    }
    try {
      return collectOutputs(call, this.#backend.runSync(call.request, call.targets));
    } finally {
      this.#turns.release();
    }
  }

  async profile(feeds?: Feeds, options?: RunOptions): Promise<ProfileRow[]> {
    this.#checkUsable();
    const signal = liveSignal(options);
    const { request } = prepareCall(this.#entries, feeds, options);
    return this.#inTurn(request, signal, (kept) => this.#backend.profile(kept, signal));
  }

  reset(): void {
    this.#checkUsable();
    const resetInTurn = () => {
      this.#backend.reset();
      this.#turns.release();
    };
    if (this.#turns.tryTake()) resetInTurn();
    else this.#turns.wait().then(resetInTurn);
  }

  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    abandoned.unregister(this);
    this.#backend.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
