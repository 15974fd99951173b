import { Waiters } from '../waiters.ts';
import type { Driver } from './driver.ts';
import { readHead } from './schema.ts';

/** A follower waits again as soon as it has read, so watching goes on for a moment after the last waiter has left. */
const LINGER_MS = 500;

/** Tells those who wait of new records. However many they are, the database is watched once. */
export class Watcher {
  readonly waiters = new Waiters();
  #stopWatching: (() => void) | undefined;
  #linger: ReturnType<typeof setTimeout> | undefined;
  #looking = false;
  #lookAgain = false;
  #closed = false;

  async wait(driver: Driver, after: number, signal: AbortSignal | undefined): Promise<number> {
    try {
      this.waiters.announce((await readHead(driver.query)).seq);
    } catch (error) {
      if (!this.#closed) throw error;
    }
    if (this.waiters.last > after || signal?.aborted || this.#closed) return this.waiters.last;

    const waiting = this.waiters.wait(after, signal);
    clearTimeout(this.#linger);
    this.#stopWatching ??= driver.watch(() => this.#look(driver));
    // A record may have come since we read.
    this.#look(driver);
    const last = await waiting;
    if (this.waiters.size === 0 && !this.#closed) {
      clearTimeout(this.#linger);
      this.#linger = setTimeout(() => this.#stop(), LINGER_MS);
    }
    return last;
  }

  close(): void {
    this.#closed = true;
    this.#stop();
    this.waiters.wakeAll();
  }

  #stop(): void {
    clearTimeout(this.#linger);
    this.#stopWatching?.();
    this.#stopWatching = undefined;
  }

  async #look(driver: Driver): Promise<void> {
    this.#lookAgain = true;
    if (this.#looking) return;
    this.#looking = true;
    while (this.#lookAgain && this.waiters.size > 0) {
      this.#lookAgain = false;
      // If the store is down, the waiters go on waiting, and the next look tries again.
      const head = await readHead(driver.query).catch(() => undefined);
      if (head) this.waiters.announce(head.seq);
    }
    this.#looking = false;
  }
}
