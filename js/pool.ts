// The one pool of helper threads. It starts when a run first has work worth sharing.
import { messageOf } from './errors.ts';
import type { Instance } from './instance.ts';
import {
  BOARD_WORDS,
  CLOSED,
  INSTANCE,
  type Introduction,
  MAIL,
  ROUND,
  STARTED,
} from './pool-protocol.ts';
import { spawn, type Thread } from './spawn.ts';

/** As much as the driving thread has: the Makefile's STACK_SIZE. */
const STACK_BYTES = 128 * 1024;

/** How long helpers hold a disposed model's instance, in case another model reuses it. */
const GRACE_MS = 1000;

/** By thread. They are never freed: a helper may use its stack at any time. */
const stackTops = new WeakMap<Instance, number[]>();

function stackTopFor(instance: Instance, thread: number): number {
  const tops = stackTops.get(instance) ?? [];
  stackTops.set(instance, tops);
  if (!tops[thread]) {
    const bottom = instance.exports.allocate(STACK_BYTES);
    tops[thread] = bottom && (bottom + STACK_BYTES) & -16;
  }
  return tops[thread];
}

interface Member {
  id: number;
  /** Helpers numbered below this know the instance. */
  threads: number;
}

class Pool {
  readonly #board = new Int32Array(new SharedArrayBuffer(BOARD_WORDS * 4));
  readonly #helpers: Thread[] = [];
  readonly members = new Map<Instance, Member>();

  get isStarting(): boolean {
    return Atomics.load(this.#board, STARTED) < this.#helpers.length;
  }

  #helper(thread: number): Thread {
    if (!this.#helpers[thread - 1]) {
      const helper = spawn(
        './helper.js',
        () => new Worker(new URL('./helper.js', import.meta.url), { type: 'module' }),
        (reason) => pool === this && giveUp(reason),
      );
      helper.keepAlive(false);
      this.#helpers.push(helper);
    }
    return this.#helpers[thread - 1];
  }

  #introduce(instance: Instance, member: Member, threads: number): void {
    const board = this.#board;
    const { module, heap } = instance;
    for (; member.threads < threads; member.threads++) {
      const thread = member.threads;
      const stackTop = stackTopFor(instance, thread);
      if (!stackTop) return;
      const message = { board, thread, id: member.id, module, memory: heap.memory, stackTop };
      this.#helper(thread).post(message satisfies Introduction);
      Atomics.add(board, MAIL + thread, 1);
    }
  }

  #wake(): void {
    Atomics.add(this.#board, ROUND, 1);
    Atomics.notify(this.#board, ROUND);
  }

  summon(instance: Instance, threads: number): void {
    let member = this.members.get(instance);
    if (!member) {
      member = { id: this.members.size, threads: 1 };
      this.members.set(instance, member);
    }
    if (member.threads < threads) this.#introduce(instance, member, threads);
    Atomics.store(this.#board, INSTANCE, member.id);
    this.#wake();
  }

  /** Helpers end themselves, because one that was terminated might be holding work. */
  close(): void {
    Atomics.store(this.#board, CLOSED, 1);
    this.#wake();
  }
}

let pool: Pool | undefined;
let failure: string | undefined;
let sweeper: ReturnType<typeof setTimeout> | undefined;

function closePool(): void {
  pool?.close();
  pool = undefined;
}

function giveUp(reason: string): void {
  failure = `a worker failed (${reason})`;
  closePool();
}

/** Why there will be no helpers, once that is known. */
export function poolFailure(): string | undefined {
  return failure;
}

/** Chromium starts no worker until the thread that asked for it returns to its event loop. */
export function poolIsStarting(): boolean {
  return pool?.isStarting ?? false;
}

/** Has helpers join the instance's current run. It does not wait for them. */
export function summonHelpers(instance: Instance, threads: number): void {
  if (failure) return;
  try {
    pool ??= new Pool();
    pool.summon(instance, threads);
  } catch (error) {
    giveUp(messageOf(error));
  }
}

/**
 * For an instance whose model was disposed. A memory that a helper has seen lives as long as that
 * helper, so unless the instance is reused soon the pool ends. Other models start a new one.
 */
export function releaseFromPool(instance: Instance): void {
  if (!pool?.members.has(instance) || sweeper !== undefined) return;
  sweeper = setTimeout(() => {
    sweeper = undefined;
    if ([...(pool?.members.keys() ?? [])].some(({ callbacks }) => !callbacks)) closePool();
  }, GRACE_MS);
  sweeper.unref?.();
}
