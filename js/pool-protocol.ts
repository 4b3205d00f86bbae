// How the pool and its helpers talk. A helper sleeps in Atomics.wait() on a shared board, which
// costs nothing while idle and wakes far sooner than a message would. It returns to its event loop
// only when the board says that it has mail.

/** Indices into the board. */
export const ROUND = 0; // Counts calls for help. Helpers wait on it.
export const INSTANCE = 1; // The id of the instance that last called.
export const STARTED = 2; // How many helpers are running.
export const CLOSED = 3; // Set when the helpers are to end.
export const MAIL = 4; // MAIL + thread: how many messages that helper has been sent.

export const MAX_THREADS = 32;
export const BOARD_WORDS = MAIL + MAX_THREADS;

/** Introduces an instance to a helper. */
export interface Introduction {
  board: Int32Array;
  thread: number;
  id: number;
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  stackTop: number;
}
