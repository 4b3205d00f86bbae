// The script of a helper thread. It runs kernels over other threads' memories, and nothing else.
import { CLOSED, INSTANCE, type Introduction, MAIL, ROUND, STARTED } from './pool-protocol.ts';
import { parentChannel } from './spawn.ts';

interface HelperExports {
  _emscripten_stack_restore(top: number): void;
  help(thread: number): void;
  abandon(): void;
}

/** The next run often follows at once, and watching for it is quicker than being woken. */
const LINGER_MS = 2;

const parent = parentChannel();
const instances = new Map<number, HelperExports>();
let messagesRead = 0;

function refuseCall(): never {
  throw new Error('only the driving thread may call into JavaScript');
}

function instantiate({ module, memory, stackTop }: Introduction): HelperExports {
  const host = new Proxy({}, { get: () => refuseCall });
  const instance = new WebAssembly.Instance(module, { env: { memory }, host });
  const exports = instance.exports as unknown as HelperExports;
  // Every instance starts out with the driving thread's stack.
  exports._emscripten_stack_restore(stackTop);
  return exports;
}

function help(id: number, thread: number): void {
  const exports = instances.get(id);
  try {
    exports?.help(thread);
  } catch {
    // The driving thread is spinning, and would hear no error event.
    exports?.abandon();
    instances.delete(id);
  }
}

function awaitNextRound(board: Int32Array, round: number): void {
  const deadline = performance.now() + LINGER_MS;
  while (Atomics.load(board, ROUND) === round && performance.now() < deadline);
  Atomics.wait(board, ROUND, round);
}

/** Returns when there is mail, or the pool has closed. */
function serve(board: Int32Array, thread: number): void {
  for (;;) {
    const round = Atomics.load(board, ROUND);
    if (Atomics.load(board, CLOSED)) {
      parent.close();
      return;
    }
    if (Atomics.load(board, MAIL + thread) > messagesRead) return;
    help(Atomics.load(board, INSTANCE), thread);
    awaitNextRound(board, round);
  }
}

parent.listen((introduction: Introduction) => {
  const { board, thread, id } = introduction;
  instances.set(id, instantiate(introduction));
  if (messagesRead++ === 0) Atomics.add(board, STARTED, 1);
  serve(board, thread);
});
