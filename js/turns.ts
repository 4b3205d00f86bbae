/** Gives callers turns at a model, one at a time and in order. */
export class Turns {
  #isTaken = false;
  readonly #waiting = new Set<() => void>();

  /** Takes the turn if it is free. */
  tryTake(): boolean {
    if (this.#isTaken) return false;
    this.#isTaken = true;
    return true;
  }

  /** For when `tryTake` has failed. An abort gives up the place in the queue. */
  wait(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const grant = () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      };
      const abort = () => {
        this.#waiting.delete(grant);
        reject(signal?.reason);
      };
      this.#waiting.add(grant);
      signal?.addEventListener('abort', abort, { once: true });
    });
  }

  release(): void {
    this.#isTaken = this.#waiting.size > 0;
    if (!this.#isTaken) return;
    const [grant] = this.#waiting;
    this.#waiting.delete(grant);
    grant();
  }
}
