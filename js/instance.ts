// An instance of the wasm module with its memory: the JavaScript half of wasm/.
import { causedBy, type ErrorCode, LanewiseError } from './errors.ts';
import { gainsFromPairs, needsShortTiles } from './features.ts';
import { Heap } from './heap.ts';

/** Pointers and statuses are numbers; a C bool goes in as either and comes out as 0 or 1. */
export interface Exports {
  __wasm_call_ctors(): void;
  call(body: number, argument: number): void;
  allocate(bytes: number): number;
  useShortTiles(): void;
  hasVnni(): number;
  runChain(multiplies: boolean, length: number): number;
  usePairs(): void;

  create(threads: number, skipRewrites: boolean): number;
  destroy(): number;
  allocateName(length: number): number;
  addOperator(domain: number, name: number, types: number, operator: number): number;
  importModel(size: number): number;
  setExternal(index: number, size: number): void;
  linkState(output: number, input: number): number;
  compile(): number;
  weightBytes(): number;
  arenaBytes(): number;

  inputShape(): number;
  select(signature: number): void;
  setInput(index: number): number;
  status(): number;
  wantOutput(index: number, wanted: boolean): void;
  start(): void;
  step(budget: number): number;
  output(index: number): number;
  reset(): void;
  observe(isOn: boolean): void;

  describeModel(): void;
  describeError(): void;
  describeStep(step: number): void;
  describeAttributes(attributes: number, count: number): void;
}

/** What the model inside an instance calls back to. */
export interface Callbacks {
  read(file: number, offset: number, destination: Uint8Array): void;
  callOperator(call: number, isInferring: boolean): void;
  observe(step: number): void;
  helpWanted(): void;
}

/** In the order of lw_status, after LW_OK. */
const FAILURES: ErrorCode[] = [
  'invalid-model',
  'unsupported',
  'invalid-input',
  'out-of-memory',
  'operator-failed',
  'load-failed',
];

/** Thrown through wasm frames by a C function that fails. */
const UNWINDING = Symbol('unwinding');

/** The Outcome of wasm/unwind.c. */
const [RETURNED, UNWOUND, TRAPPED] = [0, 1, 2];

export class Instance {
  readonly module: WebAssembly.Module;
  readonly heap: Heap;
  readonly exports: Exports;
  callbacks: Callbacks | undefined;
  /** Set once wasm has trapped, after which nothing in its memory can be trusted. */
  crash: LanewiseError | undefined;
  #hasTrapped = false;
  #json = '';
  /** What a callback threw, until the failure that follows from it is reported. */
  #thrown: { cause: unknown } | undefined;

  constructor(module: WebAssembly.Module, memory: WebAssembly.Memory) {
    const heap = new Heap(memory);
    this.module = module;
    this.heap = heap;
    const host = {
      tryCall: (body: number, argument: number) => this.#tryCall(body, argument),
      unwind: () => {
        throw UNWINDING;
      },
      grow: (bytes: number) => heap.grow(bytes),
      write: (address: number, size: number) => {
        this.#json += heap.readAscii(address, size);
      },
      read: (file: number, offset: number, address: number, size: number) =>
        this.#succeeds(() => this.callbacks?.read(file, offset, heap.bytes(address, size))),
      callOperator: (call: number, isInferring: number) =>
        this.#succeeds(() => this.callbacks?.callOperator(call, isInferring !== 0)),
      observe: (_context: number, step: number) => this.callbacks?.observe(step),
      helpWanted: () => this.callbacks?.helpWanted(),
    };
    const { exports } = new WebAssembly.Instance(module, { env: { memory }, host });
    this.exports = exports as unknown as Exports;
    this.exports.__wasm_call_ctors();
    if (needsShortTiles()) this.exports.useShortTiles();
    if (gainsFromPairs(this.exports)) this.exports.usePairs();
  }

  #tryCall(body: number, argument: number): number {
    try {
      this.exports.call(body, argument);
      return RETURNED;
    } catch (cause) {
      if (cause === UNWINDING) return UNWOUND;
      this.#hasTrapped = true;
      this.#thrown = { cause };
      return TRAPPED;
    }
  }

  /** An exception must not pass through C, which has to clean up after a failure. */
  #succeeds(callback: () => void): boolean {
    try {
      callback();
      return true;
    } catch (cause) {
      this.#thrown = { cause };
      return false;
    }
  }

  /** Calls an export that answers in JSON. */
  ask<Answer>(describe: () => void): Answer {
    describe();
    const json = this.#json;
    this.#json = '';
    return JSON.parse(json);
  }

  /** Throws the failure that an export's status stands for, if any. */
  check(status: number): void {
    if (status === 0) return;
    const code = FAILURES[status - 1];
    const message = this.ask<string>(this.exports.describeError);
    const thrown = this.#thrown;
    this.#thrown = undefined;
    const error = thrown ? causedBy(code, message, thrown.cause) : new LanewiseError(code, message);
    if (this.#hasTrapped) this.crash = error;
    throw error;
  }
}
