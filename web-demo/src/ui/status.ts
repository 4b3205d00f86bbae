import { find } from './dom.ts';

/** A panel's line of news. It follows one task at a time: starting another aborts the last. */
export class Status {
  readonly #element: HTMLElement;
  #task = new AbortController();

  constructor(id: string) {
    this.#element = find('p', id);
  }

  show(state: 'busy' | 'done' | 'error', message: string): void {
    this.#element.dataset.state = state;
    this.#element.textContent = message;
  }

  /** Shows `message`, then what the task returns or throws, unless it was aborted. */
  async follow(message: string, task: (signal: AbortSignal) => Promise<string>): Promise<void> {
    this.#task.abort();
    this.#task = new AbortController();
    const { signal } = this.#task;
    this.show('busy', message);
    try {
      const result = await task(signal);
      if (!signal.aborted) this.show('done', result);
    } catch (error) {
      if (!signal.aborted)
        this.show('error', error instanceof Error ? error.message : String(error));
    }
  }

  cancel(message: string): void {
    this.#task.abort();
    this.show('done', message);
  }
}
