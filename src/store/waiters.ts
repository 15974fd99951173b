/** Those who wait for a record after some `seq`. */
export class Waiters {
  readonly #waiting = new Set<{ after: number; wake(): void }>();
  #last = 0;

  /** The last `seq` that was announced. */
  get last(): number {
    return this.#last;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** Gives `last` at the first announcement above `after`, or when the signal aborts. */
  wait(after: number, signal: AbortSignal | undefined): Promise<number> {
    return new Promise((resolve) => {
      const wake = () => {
        this.#waiting.delete(waiter);
        signal?.removeEventListener('abort', wake);
        resolve(this.#last);
      };
      const waiter = { after, wake };
      this.#waiting.add(waiter);
      signal?.addEventListener('abort', wake);
      if (signal?.aborted) wake();
    });
  }

  announce(last: number): void {
    this.#last = last;
    for (const { after, wake } of this.#waiting) if (last > after) wake();
  }

  wakeAll(): void {
    for (const { wake } of this.#waiting) wake();
  }
}
